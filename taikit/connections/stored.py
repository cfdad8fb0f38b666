"""Connections as they are stored. A source has one for each principal, and one that is shared."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from taikit.connections import cipher
from taikit.connections.connectors import Kind
from taikit.core.clock import now
from taikit.core.errors import Invalid
from taikit.core.ids import new_id
from taikit.core.page import PageMeta, PageRequest
from taikit.core.settings import Settings
from taikit.store import mentions
from taikit.store.database import Database, Row, as_text
from taikit.store.mentions import Mention
from taikit.tools.sources import Source

Status = Literal["initiated", "active", "expired", "failed"]


class Secrets(Struct, omit_defaults=True):
    access: str
    refresh: str | None = None
    expires_at: float | None = None
    scopes: list[str] = []


class StoredConnection(Struct):
    sub_services: list[str]
    id: str
    source: str
    owner: str | None
    """None for the shared one."""
    kind: Kind
    status: Status
    recipient: str
    sealed: str
    created_at: float
    updated_at: float

    def secrets(self, settings: Settings) -> Secrets:
        return msgspec.json.decode(cipher.unseal(settings, self.id, self.sealed), type=Secrets)

    def activate(self, settings: Settings, source: Source, kind: Kind, secrets: Secrets) -> None:
        self.kind, self.status, self.recipient = kind, "active", source.recipient
        self.sealed = cipher.seal(settings, self.id, msgspec.json.encode(secrets))

    @property
    def mention(self) -> Mention:
        return Mention(f"connection:{self.id}", "connection", self.source, "tools:write", None, now(), owner=self.owner)


_PLAIN = StoredConnection.__struct_fields__[1:]
_COLUMNS = f"position, sub_services, {', '.join(_PLAIN)}"


def select(db: Database, where: str = "true", *parameters: Any) -> list[StoredConnection]:
    return list(
        map(_from_row, db.rows(f"SELECT {_COLUMNS} FROM connections WHERE {where} ORDER BY position", *parameters))
    )


def usable_by(db: Database, source: str, principal: str) -> StoredConnection | None:
    """A principal's own goes before the shared one, even when it has expired, so a call is never in another's name."""
    found = select(db, "source = ? AND (owner = ? OR owner IS NULL)", source, principal)
    return max((each for each in found if each.sealed), key=lambda each: each.owner is not None, default=None)


def of(db: Database, source: Source, owner: str | None, kind: Kind) -> StoredConnection:
    """The one that there is, or a new one that is not saved yet."""
    found = select(db, "source = ? AND coalesce(owner, '') = ?", source.name, owner or "")
    if found:
        return found[0]
    return StoredConnection([], new_id("con"), source.name, owner, kind, "initiated", "", "", now(), 0)


def page(db: Database, request: PageRequest, visible_to: str | None) -> tuple[list[StoredConnection], PageMeta]:
    rows, meta = db.page(request, _COLUMNS, "connections WHERE coalesce(owner = ?, true)", [visible_to])
    return list(map(_from_row, rows)), meta


def save(db: Database, connection: StoredConnection) -> None:
    connection.updated_at = now()
    values = {name: getattr(connection, name) for name in _PLAIN} | {"sub_services": as_text(connection.sub_services)}
    values["refreshing_until"] = 0
    if not db.update("connections", values, id=connection.id):
        db.insert("connections", values)
        mentions.write(db, connection.mention)


def delete(db: Database, connection: StoredConnection) -> None:
    db.run("DELETE FROM connections WHERE id = ?", connection.id)
    db.run("DELETE FROM tokens WHERE family = ?", connection.id)
    mentions.erase(db, connection.mention.typed_id)


def api_key(given: str) -> Secrets:
    key = given.strip()
    if not key or not key.isascii() or not key.isprintable():
        raise Invalid.field("apiKey", "must be one line of ASCII text")
    return Secrets(key)


def _from_row(row: Row) -> StoredConnection:
    return StoredConnection(msgspec.json.decode(row[1]), *row[2:])
