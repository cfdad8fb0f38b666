"""Sources as they are stored: an OpenAPI document, an MCP server, or one command."""

import functools
from typing import TYPE_CHECKING, Literal

import msgspec
from msgspec import Struct

from taikit.core.clock import now
from taikit.core.errors import NotFound
from taikit.core.settings import MIB
from taikit.store.database import Database, as_text

# `tools list` loads this module, so what only changes and calls need is imported where it is used.
if TYPE_CHECKING:
    from taikit.store.mentions import Mention

Kind = Literal["openapi", "mcp", "command", "built-in"]


class Declared(Struct, frozen=True, omit_defaults=True):
    """What a document says of credentials."""

    placement: str | None = None
    authorize_url: str | None = None
    token_url: str | None = None
    scopes: list[str] = []


class Source(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    kind: Kind
    location: str | None = None
    """The document's path or address. None if it was uploaded."""
    url: str | None = None
    """Where calls go."""
    url_is_given: bool = False
    command: list[str] = []
    cwd: str | None = None
    trusted: bool = False
    public_only: bool = False
    timeout: float = 30
    max_bytes: int = 4 * MIB
    declared: Declared = msgspec.field(default_factory=Declared)
    removed: list[str] = []
    """The keys of the tools that were removed one by one, which a reload leaves out."""

    @property
    def recipient(self) -> str:
        """Who gets its credentials. A connection is good for this one alone."""
        from taikit.core.outbound import origin_of

        return origin_of(self.url) if self.url else self.command_line

    @property
    def command_line(self) -> str:
        import shlex

        return shlex.join(self.command)

    @property
    def mention(self) -> "Mention":
        from taikit.store.mentions import Mention

        text = "\n".join(filter(None, [self.url, self.command_line, self.cwd, self.location]))
        return Mention(f"source:{self.name}", "source", text, "tools:write", None, now())


@functools.lru_cache(maxsize=256)
def decoded(body: str) -> Source:
    return msgspec.json.decode(body, type=Source)


def get(db: Database, name: str) -> Source | None:
    body = db.value("SELECT body FROM sources WHERE name = ?", name)
    return decoded(body) if body else None


def find(db: Database, name: str) -> Source:
    if found := get(db, name):
        return found
    raise NotFound("no source has that name: see `taikit tools sources`")


def every(db: Database) -> list[Source]:
    return [decoded(row[0]) for row in db.rows("SELECT body FROM sources ORDER BY name")]


def save(db: Database, source: Source) -> None:
    from taikit.store import mentions

    db.put("sources", {"name": source.name, "body": as_text(source)}, "name")
    mentions.write(db, source.mention)


def delete(db: Database, name: str) -> None:
    from taikit.store import mentions

    db.run("DELETE FROM sources WHERE name = ?", name)
    mentions.erase(db, f"source:{name}")
