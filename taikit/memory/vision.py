"""Vision as it is stored: one text for each scope."""

from collections.abc import Sequence

from msgspec import Struct

from taikit.core.clock import now
from taikit.core.errors import NotFound
from taikit.core.page import PageMeta, PageRequest
from taikit.memory.fields import AUTHOR, named_by, number_of, project_of
from taikit.store import mentions
from taikit.store.database import Database
from taikit.store.mentions import Mention

_COLUMNS = f"id, scope, text, author, {AUTHOR}, created_at, updated_at"


class StoredVision(Struct):
    id: int
    scope: str
    text: str
    author: str
    author_name: str
    created_at: float
    updated_at: float


def id_in(reference: int | str) -> int | None:
    """Of `3` or `vision:3`. Anything else is a scope."""
    digits = str(reference).removeprefix("vision:")
    return number_of(digits) if digits.isascii() and digits.isdigit() and len(digits) < 19 else None


def get(db: Database, reference: int | str) -> StoredVision | None:
    number = id_in(reference)
    row = db.row(f"SELECT {_COLUMNS} FROM visions WHERE id = ? OR scope = ?", number, str(reference))
    return StoredVision(*row) if row else None


def find(db: Database, reference: int | str) -> StoredVision:
    if found := get(db, reference):
        return found
    raise NotFound("no vision has that id or scope: see `taikit vision list`")


def of_scopes(db: Database, scopes: Sequence[str]) -> list[StoredVision]:
    return [found for scope in scopes if (found := get(db, scope))]


def page(db: Database, request: PageRequest, scope: str | None) -> tuple[list[StoredVision], PageMeta]:
    rows, meta = db.page(request, _COLUMNS, "visions WHERE scope = coalesce(?, scope)", [scope])
    return [StoredVision(*row) for row in rows], meta


def save(db: Database, before: StoredVision | None, scope: str, text: str, author: str) -> StoredVision:
    values = {"scope": scope, "text": text, "author": author, "updated_at": now()}
    if before:
        db.update("visions", values, id=before.id)
    saved = find(db, before.id if before else db.insert("visions", values | {"created_at": now()}, returning="id"))
    index(db, saved)
    return saved


def index(db: Database, vision: StoredVision) -> None:
    project, about = project_of(vision.scope), named_by(vision.scope)
    mention = Mention(
        f"vision:{vision.id}", "vision", vision.text, "memory:read", project, vision.updated_at, about=about
    )
    mentions.write(db, mention, project or "")


def delete(db: Database, vision: StoredVision) -> None:
    mentions.erase(db, f"vision:{vision.id}")
    db.run("DELETE FROM visions WHERE id = ?", vision.id)
