"""Sub-servers as they are stored: each serves some of the tools at an address of its own."""

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from taikit.core.caller import Caller
from taikit.core.errors import NotFound
from taikit.core.power import particular
from taikit.store import mentions
from taikit.store.database import Database, Row, as_text
from taikit.store.mentions import Mention

_SELECT = "SELECT slug, description, tools, created_at FROM mcp_servers"


class StoredServer(Struct):
    slug: str
    description: str | None
    tools: list[str]
    created_at: float

    @property
    def mention(self) -> Mention:
        tools = particular(self.tools)
        return Mention(f"server:{self.slug}", "server", tools, "tools:read", None, self.created_at, tools=tools)

    def confine(self, caller: Caller) -> Caller:
        return replace(caller, power=caller.power.with_only(self.tools))


def get(db: Database, slug: str) -> StoredServer | None:
    row = db.row(f"{_SELECT} WHERE slug = ?", slug)
    return _from_row(row) if row else None


def find(db: Database, slug: str) -> StoredServer:
    if found := get(db, slug):
        return found
    raise NotFound("no MCP server has that slug: see `taikit mcp servers list`")


def every(db: Database) -> list[StoredServer]:
    return list(map(_from_row, db.rows(f"{_SELECT} ORDER BY slug")))


def save(db: Database, server: StoredServer) -> None:
    delete(db, server.slug)
    db.insert("mcp_servers", asdict(server) | {"tools": as_text(server.tools)})
    mentions.write(db, server.mention)


def delete(db: Database, slug: str) -> None:
    db.run("DELETE FROM mcp_servers WHERE slug = ?", slug)
    mentions.erase(db, f"server:{slug}")


def _from_row(row: Row) -> StoredServer:
    return StoredServer(row[0], row[1], msgspec.json.decode(row[2]), row[3])
