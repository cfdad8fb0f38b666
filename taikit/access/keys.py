"""Keys as they are stored."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from taikit.access import tokens
from taikit.core.caller import Caller, Condition, Door, Role
from taikit.core.clock import now
from taikit.core.errors import Conflict, NotFound
from taikit.core.page import PageMeta, PageRequest
from taikit.store.database import Database, Row

Status = Literal["active", "expired", "revoked"]

_COLUMNS = (
    "k.position, k.lanes, k.inherited, k.id, k.name, k.role, k.principal_id, p.name, p.kind, k.minted_by,"
    " k.condition, k.hint, k.created_at, k.expires_at, k.last_used_at, k.revoked_at"
)
_SOURCE = "keys k JOIN principals p ON p.id = k.principal_id"
_read_lanes = msgspec.json.Decoder(list[str]).decode
_read_conditions = msgspec.json.Decoder(list[Condition]).decode


class StoredKey(Struct):
    lanes: list[str]
    inherited: list[Condition]
    """The conditions of the key that minted this one, as they were then."""
    id: str
    name: str
    role: Role
    principal_id: str
    principal_name: str
    principal_kind: Literal["human", "service"]
    minted_by: str | None
    condition: str | None
    hint: str
    created_at: float
    expires_at: float | None = None
    last_used_at: float | None = None
    revoked_at: float | None = None

    @property
    def status(self) -> Status:
        if self.revoked_at is not None:
            return "revoked"
        return "expired" if self.expires_at is not None and self.expires_at <= now() else "active"

    @property
    def conditions(self) -> list[Condition]:
        return self.inherited if self.condition is None else [*self.inherited, self.under(self.condition)]

    def under(self, expression: str) -> Condition:
        key = {"id": self.id, "name": self.name, "role": self.role, "lanes": self.lanes}
        principal = {"id": self.principal_id, "name": self.principal_name, "kind": self.principal_kind}
        return Condition(expression, key, principal)

    def as_caller(self, door: Door) -> Caller:
        return Caller(
            door=door,
            principal=self.principal_id,
            role=self.role,
            key=self.id,
            lanes=self.lanes,
            conditions=self.conditions,
            expires_at=self.expires_at,
        )


def find(db: Database, reference: str) -> StoredKey:
    """The key with this id or name. Among keys of one name, a revoked one gives way to one that is not."""
    named = _select(db, "k.id = ?", reference) or _select(db, "k.name = ?", reference)
    found = [key for key in named if key.revoked_at is None] or named[-1:]
    if not found:
        raise NotFound("no key has that id or name: see `taikit keys list`")
    if len(found) > 1:
        raise Conflict(f"several keys have that name: use one of {', '.join(key.id for key in found[:10])}")
    return found[0]


def by_secret(db: Database, secret: str) -> StoredKey | None:
    family, parameters = tokens.valid("key", secret)
    return next(iter(_select(db, f"k.id = ({family})", *parameters)), None)


def unrevoked(db: Database) -> list[StoredKey]:
    return _select(db, "k.revoked_at IS NULL")


def page(db: Database, request: PageRequest, *, revoked_too: bool) -> tuple[list[StoredKey], PageMeta]:
    where = "1 = 1" if revoked_too else "k.revoked_at IS NULL"
    rows, meta = db.page(request, _COLUMNS, f"{_SOURCE} WHERE {where}")
    return [_from_row(row) for row in rows], meta


def save(db: Database, key: StoredKey) -> None:
    changing = {
        "name": key.name,
        "role": key.role,
        "lanes": msgspec.json.encode(key.lanes).decode(),
        "condition": key.condition,
        "hint": key.hint,
        "expires_at": key.expires_at,
        "revoked_at": key.revoked_at,
    }
    values = changing | {
        "id": key.id,
        "principal_id": key.principal_id,
        "minted_by": key.minted_by,
        "inherited": msgspec.json.encode(key.inherited).decode(),
        "created_at": key.created_at,
    }
    db.run(
        f"INSERT INTO keys ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
        f" ON CONFLICT (id) DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in changing)}",
        *values.values(),
    )


def mark_used(db: Database, key_id: str) -> None:
    with db.transaction(durable=False):
        db.run("UPDATE keys SET last_used_at = ? WHERE id = ?", now(), key_id)


def _select(db: Database, where: str, *parameters: Any) -> list[StoredKey]:
    rows = db.rows(f"SELECT {_COLUMNS} FROM {_SOURCE} WHERE {where} ORDER BY k.position", *parameters)
    return [_from_row(row) for row in rows]


def _from_row(row: Row) -> StoredKey:
    return StoredKey(_read_lanes(row[1]), _read_conditions(row[2]), *row[3:])
