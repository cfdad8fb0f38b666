"""Writing files into the index, and taking them out."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct

from taikit.core.clock import now
from taikit.docs.folding import index_terms
from taikit.docs.passage import Passage
from taikit.docs.reading import File
from taikit.docs.roots import Root
from taikit.docs.roots import stored as stored_roots
from taikit.docs.stamps import FORGOTTEN, UNKNOWN
from taikit.store.database import Database
from taikit.store.text_index import TextIndex

TEXTS = TextIndex("doc_text_index")
NAMES = TextIndex("doc_name_index")

DOCS = ("text", "large")
NAMED = (*DOCS, "link")
"""The states whose names are searched. Any other row only remembers why something was skipped."""


class Prepared(Struct):
    """A file with the slow work done, so that the transaction that stores it is short."""

    file: File
    title: str
    secrets: str
    terms: str


def prepare(file: File) -> Prepared:
    passage = Passage(file.text, file.path)
    return Prepared(
        file, passage.title(), msgspec.json.encode(passage.secrets).decode(), index_terms(file.text)
    )


def stamps(db: Database, root: Root) -> dict[str, int]:
    return dict(db.each("SELECT path, stamp FROM docs WHERE root_id = ?", root.id))


def states(db: Database, root: Root) -> dict[str, str]:
    return dict(db.each("SELECT path, state FROM docs WHERE root_id = ?", root.id))


def count_docs(db: Database, root: Root) -> int:
    return int(db.value(f"SELECT count(*) FROM docs WHERE state IN {DOCS} AND root_id = ?", root.id))


def stamp_of(db: Database, root: Root, path: str) -> int | None:
    stamp: int | None = db.value("SELECT stamp FROM docs WHERE root_id = ? AND path = ?", root.id, path)
    return stamp


def put(db: Database, root: Root, prepared: Prepared) -> bool:
    """Store a file under the id that its path already has. Gives whether more than its stamp changed."""
    file = prepared.file
    content = (file.state, file.lane, file.link, file.size, file.text)
    before = db.row(
        "SELECT id, state, lane, link, size, COALESCE(text, '') FROM docs LEFT JOIN doc_texts ON doc_id = id"
        " WHERE root_id = ? AND path = ?",
        root.id,
        file.path,
    )
    if before and before[1:] == content:
        db.run("UPDATE docs SET stamp = ? WHERE id = ?", file.stamp, before[0])
        return file.state == "large"
    if before:
        _drop_text(db, before[0])
    doc_id = db.value(
        "INSERT INTO docs (root_id, path, stamp, state, lane, title, link, size, notice, updated_at)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (root_id, path) DO UPDATE SET"
        " stamp = excluded.stamp, state = excluded.state, lane = excluded.lane, title = excluded.title,"
        " link = excluded.link, size = excluded.size, notice = excluded.notice, updated_at = excluded.updated_at"
        " RETURNING id",
        *(root.id, file.path, file.stamp, file.state, file.lane, prepared.title, file.link, file.size),
        *(file.notice, now()),
    )
    if file.state == "text":
        db.run("INSERT INTO doc_texts VALUES (?, ?, ?)", doc_id, prepared.secrets, file.text)
        TEXTS.put(db, doc_id, prepared.terms)
    if file.state in NAMED:
        NAMES.put(db, doc_id, name_terms(root, file.path, file.link))
    return True


def name_terms(root: Root, path: str, link: str | None) -> str:
    return index_terms(f"{root.folder}{path} {link or ''}")


def remove(db: Database, root: Root, paths: Iterable[str]) -> None:
    for path in paths:
        if doc_id := db.value("SELECT id FROM docs WHERE root_id = ? AND path = ?", root.id, path):
            _drop_text(db, doc_id)
            db.run("DELETE FROM docs WHERE id = ?", doc_id)


def leave_out(db: Database, root: Root, path: str) -> None:
    """Drop a file, or keep a folder out, until its root is next ingested."""
    put(db, root, prepare(File(path=path, state="forgotten", stamp=FORGOTTEN)))


def drop_root(db: Database, root: Root) -> int:
    """Gives the number of docs that it had."""
    docs = count_docs(db, root)
    remove(db, root, stamps(db, root))
    db.run("DELETE FROM roots WHERE id = ?", root.id)
    return docs


def inconsistent(db: Database) -> set[int]:
    """The ids for which a doc, its text and its index entries do not all agree on being there."""
    texts = {row[0] for row in db.each("SELECT id FROM docs WHERE state = 'text'")}
    named = {row[0] for row in db.each(f"SELECT id FROM docs WHERE state IN {NAMED}")}
    stored = {row[0] for row in db.each("SELECT doc_id FROM doc_texts")}
    return (texts ^ stored) | (texts ^ TEXTS.ids(db)) | (named ^ NAMES.ids(db))


def mend(db: Database) -> None:
    """Index inconsistent docs again from their text. One that has none is marked to be read again."""
    with db.transaction():
        by_id = {root.id: root for root in stored_roots(db)}
        for doc_id in inconsistent(db):
            row = db.row("SELECT root_id, path, link, state FROM docs WHERE id = ?", doc_id)
            text = db.value("SELECT text FROM doc_texts WHERE doc_id = ?", doc_id)
            if row and row[3] == "text" and text is not None:
                TEXTS.put(db, doc_id, index_terms(text))
                NAMES.put(db, doc_id, name_terms(by_id[row[0]], row[1], row[2]))
            else:
                _drop_text(db, doc_id)
                db.run("UPDATE docs SET state = 'unreadable', stamp = ? WHERE id = ?", UNKNOWN, doc_id)


def purge(db: Database) -> None:
    """Leave nothing of removed text in the database's files."""
    with db.transaction():
        TEXTS.purge(db)
        NAMES.purge(db)
    db.erase_log()


def _drop_text(db: Database, doc_id: int) -> None:
    db.run("DELETE FROM doc_texts WHERE doc_id = ?", doc_id)
    TEXTS.remove(db, doc_id)
    NAMES.remove(db, doc_id)
