"""The shape of `operations.json`: what a door has to know of an operation before it loads the feature."""

import functools
import os
from typing import Any, Literal

import msgspec
from msgspec import Raw, Struct

from taikit.core.operation import Route

INDEX_PATH = os.path.join(os.path.dirname(os.path.dirname(__file__)), "operations.json")
PLUGIN_ROUTES = "/api/plugins/"
# Those of taikit itself, which no plugin may take.
CHANNEL_KINDS = ("webhook", "slack", "ntfy", "smtp")

Kind = Literal["string", "integer", "number", "boolean", "json"]


class Field(Struct, kw_only=True, omit_defaults=True):
    """A field of a request, as a command line or a query string has to know it."""

    name: str
    kind: Kind
    help: str
    flags: list[str] = []
    """Empty for a positional argument."""
    metavar: str | None = None
    choices: list[str] = []
    suggestions: list[str] = []
    default: Any = None
    required: bool = False
    repeats: bool = False
    clearable: bool = False
    """Null, or for a flag false, means something other than leaving it out."""
    secret: bool = False


class Entry(Struct, kw_only=True, omit_defaults=True):
    name: str
    module: str
    route: Route
    summary: str
    description: str
    example: str
    stored_fields: Raw
    """Left as JSON until they are needed, because a command needs only its own."""
    columns: list[str] = []
    reply: Literal["value", "page", "content"] = "value"
    needs: str | None = None
    local_only: bool = False
    http_only: bool = False
    development: bool = False
    mutates: bool = False
    destructive: bool = False
    mcp: bool = False
    member_action: str | None = None

    @property
    def tool(self) -> str:
        """Its name as a tool."""
        return self.name.replace(".", "_")

    @property
    def fields(self) -> list[Field]:
        return msgspec.json.decode(self.stored_fields, type=list[Field])


class Index(Struct, omit_defaults=True):
    groups: dict[str, str]
    entries: dict[str, Entry]
    jobs: dict[str, str]
    """The module of each kind of job."""
    queued: dict[str, tuple[str, bool]] = {}
    """The pool of each that is not inline, and whether it recurs."""
    reserved: list[str] = []
    """Names that no plugin may take, beside the first word of each operation and job."""

    def uses(self, noun: str) -> bool:
        return noun in self.reserved or any(name.partition(".")[0] == noun for name in (*self.entries, *self.jobs))


@functools.cache
def core_index() -> Index:
    with open(INDEX_PATH, "rb") as file:
        return msgspec.json.decode(file.read(), type=Index)
