"""Resources as they are stored."""

from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from taikit.core.errors import NotFound
from taikit.store import mentions
from taikit.store.database import Database
from taikit.store.mentions import Mention


class StoredResource(Struct):
    id: str
    text: str
    description: str | None
    owner: str
    created_at: float
    updated_at: float

    @property
    def mention(self) -> Mention:
        return Mention(typed_id(self.id), "resource", self.text, "resources:read", None, self.updated_at)


class Edited(Struct):
    """What the job `resource-edited` is told."""

    id: str


def typed_id(resource_id: str) -> str:
    return f"resource:{resource_id}"


def select(db: Database, where: str = "true", *parameters: Any) -> list[StoredResource]:
    sql = f"SELECT {', '.join(StoredResource.__struct_fields__)} FROM resources WHERE {where} ORDER BY id"
    return [StoredResource(*row) for row in db.rows(sql, *parameters)]


def get(db: Database, resource_id: str) -> StoredResource | None:
    return next(iter(select(db, "id = ?", resource_id)), None)


def find(db: Database, resource_id: str) -> StoredResource:
    if found := get(db, resource_id):
        return found
    raise NotFound("no resource has that id: see `taikit resources list`")


def save(db: Database, resource: StoredResource) -> None:
    db.put("resources", asdict(resource))
    mentions.write(db, resource.mention)


def delete(db: Database, resource_id: str) -> None:
    db.run("DELETE FROM resources WHERE id = ?", resource_id)
    mentions.erase(db, typed_id(resource_id))
