"""What is kept of an installed pack."""

from typing import Any

import msgspec
from msgspec import Struct

from taikit.core.errors import NotFound
from taikit.packs.manifest import Kind
from taikit.store.database import Database, as_text


class Installed(Struct):
    """A part, as the record that it became."""

    kind: Kind
    name: str
    id: str
    spec: str
    """A digest of what the pack said."""
    state: str
    """A digest of the record as it then was, which tells whether anyone has changed it."""

    @property
    def key(self) -> str:
        return f"{self.kind} {self.name}"


class StoredPack(Struct):
    name: str
    version: str
    description: str
    sha256: str
    origin: str
    settings: dict[str, Any]
    """Those that were given. A secret one is there as null."""
    parts: list[Installed]
    updated_at: float


def every(db: Database) -> list[StoredPack]:
    return [msgspec.json.decode(row[0], type=StoredPack) for row in db.rows("SELECT body FROM packs ORDER BY name")]


def get(db: Database, name: str) -> StoredPack | None:
    body = db.value("SELECT body FROM packs WHERE name = ?", name)
    return msgspec.json.decode(body, type=StoredPack) if body else None


def find(db: Database, name: str) -> StoredPack:
    if found := get(db, name):
        return found
    raise NotFound("no installed pack has that name: see `taikit packs list`")


def save(db: Database, pack: StoredPack) -> None:
    db.put("packs", {"name": pack.name, "body": as_text(pack)}, "name")


def delete(db: Database, name: str) -> None:
    db.run("DELETE FROM packs WHERE name = ?", name)
