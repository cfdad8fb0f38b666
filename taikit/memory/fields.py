"""What facts, sessions and vision share."""

from typing import Annotated, Any

from msgspec import UNSET, Meta
from msgspec.structs import asdict

from taikit.core.fields import PRINTABLE, VISIBLE, About, Option, Record, Request, Shaped
from taikit.core.power import GLOBAL

SCOPE = f"{GLOBAL}|(?!vision:)[a-z][a-z-]{{0,31}}:{VISIBLE}(?:{PRINTABLE}{{0,126}}{VISIBLE})?"
NUMBER = "[0-9]{1,18}"
AUTHOR = "(SELECT name FROM principals WHERE principals.id = author)"

_NOT_BLANK = Shaped(r"\s*\S[\s\S]*", "text that is not blank")

Scope = Annotated[str, Shaped(SCOPE, "global, or such as project:x, agent:x or machine:x")]
SCOPE_OPTION = Option("Where it applies: global, or such as project:x, agent:x or machine:x.")
Statement = Annotated[str, Meta(max_length=10_000), _NOT_BLANK]
Prose = Annotated[str, Meta(max_length=100_000)]
LongStatement = Annotated[Prose, _NOT_BLANK]
Number = Annotated[int, Meta(ge=0, le=2**53)]


class DeletedMemory(Record, kw_only=True):
    deleted: Annotated[bool, About("False if there was none.")]
    id: int | None


def number_of(reference: int | str) -> int:
    """Of `7` or `fact:7`."""
    return int(str(reference).rpartition(":")[2])


def project_of(scope: str) -> str | None:
    kind, _, name = scope.partition(":")
    return name if kind == "project" else None


def named_by(scope: str) -> str:
    """A machine or an agent, which a record need not name again. A project is only where it belongs."""
    return "" if scope == GLOBAL or project_of(scope) else scope


def given(request: Request) -> dict[str, Any]:
    """The fields that a request sets, with text as it would be had it been typed on any system."""
    return {
        name: value.replace("\r\n", "\n").strip() or None if isinstance(value, str) else value
        for name, value in asdict(request).items()
        if value is not UNSET and name != "id"
    }
