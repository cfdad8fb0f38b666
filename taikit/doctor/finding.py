"""What a check finds."""

from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Literal

from msgspec import Struct

from taikit.core.fields import About, Record

Status = Literal["ok", "warn", "fail"]


class Finding(Record, kw_only=True):
    code: Annotated[str, About("Stable. docs/doctor.md lists them.")]
    status: Status
    message: str
    fix: Annotated[str | None, About("What to do, unless the status is ok.")]
    repairable: Annotated[bool, About("Whether `doctor --fix` does it.")]


class Diagnosis(Record, kw_only=True):
    status: Annotated[Status, About("That of the worst finding.")]
    findings: list[Finding]
    repaired: Annotated[list[str], About("The code of each finding that was repaired.")]

    @classmethod
    def of(cls, findings: Iterable[Finding], repaired: Sequence[str] = ()) -> "Diagnosis":
        listed = list(findings)
        order: tuple[Status, ...] = ("ok", "warn", "fail")
        worst = max((finding.status for finding in listed), key=order.index, default=order[0])
        return cls(status=worst, findings=listed, repaired=list(repaired))


class Result(Struct):
    """A finding, and the safe way to put it right, if there is one."""

    finding: Finding
    repair: Callable[[], object] | None = None


def ok(code: str, message: str) -> Result:
    return Result(Finding(code=code, status="ok", message=message, fix=None, repairable=False))


def problem(status: Status, code: str, message: str, fix: str, repair: Callable[[], object] | None = None) -> Result:
    return Result(Finding(code=code, status=status, message=message, fix=fix, repairable=repair is not None), repair)
