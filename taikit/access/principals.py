"""Principals as they are stored. They own keys, and everything that keys create."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec
from msgspec import Struct

from taikit.core.clock import now
from taikit.core.errors import Conflict, NotFound
from taikit.core.ids import new_id
from taikit.core.page import PageMeta, PageRequest
from taikit.store.database import Database, Row, as_text

Kind = Literal["human", "service"]

COLUMNS = "p.lanes, p.id, p.name, p.kind, p.created_at, p.role, p.host_id, p.subject, p.expires_at, p.disabled_at"

read_lanes = msgspec.json.Decoder(list[str]).decode


class StoredPrincipal(Struct):
    lanes: list[str]
    id: str
    name: str
    kind: Kind
    created_at: float
    role: str | None = None
    """With its lanes, the most that its keys and tokens can do. None leaves each as it is."""
    host_id: str | None = None
    """The principal of the host product that knows it as `subject`."""
    subject: str | None = None
    expires_at: float | None = None
    """Set for an ephemeral one."""
    disabled_at: float | None = None

    @property
    def is_ephemeral(self) -> bool:
        return self.expires_at is not None

    @property
    def facts(self) -> dict[str, Any]:
        """What a condition sees."""
        return {"id": self.id, "name": self.name, "kind": self.kind}


def new(name: str, kind: Kind, role: str | None = None, lanes: Sequence[str] = ()) -> StoredPrincipal:
    return StoredPrincipal(list(lanes), new_id("prn"), name, kind, now(), role)


def find(db: Database, reference: str) -> StoredPrincipal:
    if found := get(db, reference):
        return found
    raise NotFound("no principal has that id or name: see `taikit principals list`")


def get(db: Database, reference: str) -> StoredPrincipal | None:
    found = _select(db, "p.id = ?", reference) or _select(db, "p.name = ?", reference)
    if len(found) > 1:
        raise Conflict(f"several principals have that name: use one of {', '.join(each.id for each in found)}")
    return next(iter(found), None)


def get_or_add(
    db: Database, reference: str, kind: Kind, role: str | None = None, lanes: Sequence[str] = ()
) -> StoredPrincipal:
    """The one with this id or name, as it is; or else a new one of that name."""
    if (found := get(db, reference)) is None:
        save(db, found := new(reference, kind, role, lanes))
    return found


def name_of(db: Database, principal_id: str) -> str:
    """A deleted one's too."""
    return str(db.value("SELECT name FROM principals WHERE id = ?", principal_id) or principal_id)


def of_host(db: Database, host_id: str, subject: str) -> StoredPrincipal | None:
    return next(iter(_select(db, "p.host_id = ? AND p.subject = ?", host_id, subject)), None)


def with_role(db: Database, role: str) -> list[StoredPrincipal]:
    return _select(db, "p.role = ?", role)


def is_taken(db: Database, name: str) -> bool:
    return db.row("SELECT 1 FROM principals WHERE name = ? OR id = ?", name, name) is not None


def page(db: Database, request: PageRequest, kind: Kind | None) -> tuple[list[StoredPrincipal], PageMeta]:
    source = "principals p WHERE p.deleted_at IS NULL AND p.expires_at IS NULL AND p.kind = coalesce(?, p.kind)"
    rows, meta = db.page(request, f"p.position, {COLUMNS}", source, [kind])
    return [from_row(row[1:]) for row in rows], meta


def save(db: Database, principal: StoredPrincipal) -> None:
    values = msgspec.structs.asdict(principal) | {"lanes": as_text(principal.lanes)}
    before = db.value("SELECT name FROM principals WHERE id = ?", principal.id)
    if principal.name != before and is_taken(db, principal.name):
        raise Conflict("a principal already has that name: choose another")
    if before is None:
        db.insert("principals", values | {"position": db.value("SELECT max(position) + 1 FROM principals")})
    else:
        db.update("principals", values, id=principal.id)


def delete(db: Database, principal: StoredPrincipal) -> None:
    """Its row stays, so that records still name their author, but its name is free again."""
    gone = {"name": f"{principal.name} ({principal.id})", "subject": None, "disabled_at": now(), "deleted_at": now()}
    db.update("principals", gone, id=principal.id)


def from_row(row: Row) -> StoredPrincipal:
    return StoredPrincipal(read_lanes(row[0]), *row[1:])


def _select(db: Database, where: str, *parameters: Any) -> list[StoredPrincipal]:
    sql = f"SELECT {COLUMNS} FROM principals p WHERE {where} AND p.deleted_at IS NULL ORDER BY p.position"
    return list(map(from_row, db.rows(sql, *parameters)))
