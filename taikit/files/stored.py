"""Files as they are stored: in the database, so that every server has them."""

from msgspec import Struct

from taikit.context import Context
from taikit.core.errors import NotFound
from taikit.store.database import Database


class StoredFile(Struct):
    id: str
    name: str
    media_type: str
    size: int
    created_at: float

    @property
    def url(self) -> str:
        return f"/api/files/{self.id}/content"


COLUMNS = "position, " + ", ".join(StoredFile.__struct_fields__)


def get(db: Database, owner: str, reference: str) -> StoredFile | None:
    """By id, or the newest of that name."""
    sql = f"SELECT {COLUMNS} FROM files WHERE owner = ? AND ? IN (id, name) ORDER BY id = ? DESC, position DESC LIMIT 1"
    row = db.row(sql, owner, reference, reference)
    return StoredFile(*row[1:]) if row else None


def find(ctx: Context, reference: str) -> StoredFile:
    if found := get(ctx.db, ctx.principal, reference):
        ctx.target = found.id
        return found
    raise NotFound("no file of yours has that id or name: see `taikit files list`")


def contents(db: Database, file: StoredFile) -> bytes:
    if (data := db.value("SELECT data FROM files WHERE id = ?", file.id)) is None:
        raise NotFound("that file has just been deleted")
    return bytes(data)
