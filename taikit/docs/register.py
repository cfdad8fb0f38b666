"""What is stored of each doc: its id, stamp, state and text."""

from collections.abc import Iterable

from taikit.core.errors import Conflict, NotFound
from taikit.docs.passage import Passage
from taikit.docs.roots import Root
from taikit.store.database import Database, among

DOCS = ("text", "large")
NAMED = (*DOCS, "link", "dangling-link")
"""The states whose names are searched. Any other row only remembers why something was skipped."""


def passage(db: Database, doc_id: int, path: str) -> Passage | None:
    row = db.row("SELECT text, secrets FROM doc_texts WHERE doc_id = ?", doc_id)
    return Passage(row[0], path, stored_secrets=row[1]) if row else None


def find(db: Database, reference: str) -> int:
    """The id of the doc that `doc:3`, `3` or `source/path` names."""
    name = reference.removeprefix("doc:")
    if name.isascii() and name.isdigit() and len(name) < 19:
        ids = db.rows(f"SELECT id FROM docs WHERE id = ? AND state IN {NAMED}", int(name))
    else:
        sql = f"SELECT id FROM laned_docs WHERE source = ? AND path = ? AND state IN {NAMED}"
        ids = db.rows(sql, *name.partition("/")[::2])
    if not ids:
        raise NotFound("no doc has that id or path: see `taikit docs list`")
    if len(ids) > 1:
        choices = " or ".join(f"doc:{row[0]}" for row in ids)
        raise Conflict(f"several roots of that source have that path: use {choices}")
    return int(ids[0][0])


def stamps(db: Database, root: Root, paths: Iterable[str] | None = None) -> dict[str, int]:
    sql = "SELECT path, stamp FROM docs WHERE root_id = ?"
    return dict(db.each(sql, root.id) if paths is None else db.each(f"{sql} AND path IN ?", root.id, among(paths)))


def stamps_under(db: Database, root: Root, prefix: str) -> dict[str, int]:
    sql = "SELECT path, stamp FROM docs WHERE root_id = ? AND path >= ? AND path < ?"
    return dict(db.each(sql, root.id, prefix, prefix + "\U0010ffff"))


def states(db: Database, root: Root) -> dict[str, str]:
    return dict(db.each("SELECT path, state FROM docs WHERE root_id = ?", root.id))


def count_docs(db: Database, root: Root) -> int:
    return int(db.value(f"SELECT count(*) FROM docs WHERE state IN {DOCS} AND root_id = ?", root.id))
