"""Roles as they are stored. The built-in ones live here, so that they gain each new feature's permissions."""

import functools

import msgspec
from msgspec import Struct

from taikit.core.caller import ADMIN
from taikit.core.clock import now
from taikit.core.errors import NotFound
from taikit.core.power import ALL, Permission, Power, particular
from taikit.store import mentions
from taikit.store.database import Database, Row, as_text
from taikit.store.mentions import Mention
from taikit.store.versions import History


class Definition(Struct, frozen=True, kw_only=True):
    description: str = ""
    permissions: list[Permission] = []
    lanes: list[str] = []
    tools: list[str] = []
    condition: str | None = None


class StoredRole(Struct, frozen=True):
    name: str
    definition: Definition
    power: Power
    version: int = 1
    updated_at: float | None = None

    @classmethod
    def of(cls, name: str, definition: Definition, version: int = 1, updated_at: float | None = None) -> "StoredRole":
        power = ALL if name == ADMIN else Power.of(definition.permissions, definition.lanes, definition.tools)
        return cls(name, definition, power, version, updated_at)

    @property
    def mention(self) -> Mention:
        tools = particular(self.definition.tools)
        text = f"{tools} {self.definition.condition or ''}".strip()
        return Mention(f"role:{self.name}", "role", text, "roles:read", None, self.updated_at or 0, tools=tools)


class RoleDeleted(Struct):
    """What the job `role-deleted` is told."""

    name: str


def _built_in(name: str, description: str, *permissions: Permission) -> StoredRole:
    definition = Definition(description=description, permissions=sorted(permissions), tools=["*"])
    return StoredRole.of(name, definition)


_READING: tuple[Permission, ...] = (
    *("activity:read", "automations:read", "docs:read", "memory:read", "resources:read", "tools:read"),
    *("apps:read", "files:read", "threads:read"),
)
_WRITING: tuple[Permission, ...] = (
    *("automations:write", "connections:write", "docs:write", "events:write", "inbox:write", "memory:write"),
    *("apps:write", "files:write", "resources:write", "threads:write", "tools:call"),
)

BUILT_IN = {
    role.name: role
    for role in (
        _built_in(ADMIN, "Everything, in every lane.", *ALL.permissions),
        _built_in("editor", "Reads and changes content, and calls any tool.", *_READING, *_WRITING),
        _built_in("viewer", "Reads content, and calls the tools that read.", *_READING),
    )
}
HISTORY = History("role", Definition)

_SELECT = "SELECT name, body, version, updated_at FROM roles"


def get(db: Database, name: str) -> StoredRole | None:
    if name in BUILT_IN:
        return BUILT_IN[name]
    row = db.row(f"{_SELECT} WHERE name = ?", name)
    return _from_row(row) if row else None


def get_or_empty(db: Database, name: str) -> StoredRole:
    """A role that has been deleted holds nothing."""
    return get(db, name) or StoredRole.of(name, Definition())


def find(db: Database, name: str) -> StoredRole:
    if role := get(db, name):
        return role
    raise NotFound("no role has that name: see `taikit roles list`")


def every(db: Database) -> list[StoredRole]:
    return [*BUILT_IN.values(), *map(_from_row, db.rows(f"{_SELECT} ORDER BY name"))]


def save(db: Database, name: str, definition: Definition, note: str, author: str | None) -> StoredRole:
    version = HISTORY.add(db, name, definition, note, author)
    db.run("DELETE FROM roles WHERE name = ?", name)
    db.insert("roles", {"name": name, "version": version, "body": as_text(definition), "updated_at": now()})
    saved = find(db, name)
    mentions.write(db, saved.mention)
    return saved


def delete(db: Database, name: str) -> None:
    db.run("DELETE FROM roles WHERE name = ?", name)
    HISTORY.erase(db, name)
    mentions.erase(db, f"role:{name}")


@functools.lru_cache(maxsize=256)
def _from_row(row: Row) -> StoredRole:
    return StoredRole.of(row[0], msgspec.json.decode(row[1], type=Definition), *row[2:])
