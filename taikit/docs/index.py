"""Writing files into the index, and taking them out."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import msgspec
from msgspec import Struct

from taikit.context import Progress
from taikit.core.clock import now
from taikit.core.folding import index_terms
from taikit.docs import marks, register
from taikit.docs.passage import Passage
from taikit.docs.reading import File
from taikit.docs.register import NAMED
from taikit.docs.roots import Root, revise
from taikit.docs.roots import stored as stored_roots
from taikit.docs.stamps import FORGOTTEN, STALE
from taikit.store.database import Database, Row, among
from taikit.store.text_index import MENTIONS, NAMES, TEXTS
from taikit.store.word_index import WORDS

MEND_BATCH = 100

_CONTENT = ("stamp", "state", "lane", "title", "link", "size", "notice", "updated_at")


class Prepared(Struct):
    """A file with the slow work done, so that the transaction that stores it is short."""

    file: File
    title: str
    secrets: str
    terms: str
    words: str


def prepare(file: File) -> Prepared:
    text = Passage(file.text, file.path)
    secrets = msgspec.json.encode(text.secrets).decode()
    return Prepared(file, text.title(), secrets, _terms(file.text), _words(text))


def _terms(text: str) -> str:
    terms = index_terms(text)
    return " ".join([terms, *sorted(marks.terms_of(text, terms))])


def _words(text: Passage) -> str:
    """Of the masked text, so that `recall` confirms no guess at a secret. Its name comes first, as a title does."""
    from taikit.core.words import terms

    folder, _, name = text.path.rpartition("/")
    return terms(f"{name.rpartition('.')[0] or name}\n{text.masked_text}\n{folder}") if text.text else ""


def catch_up(db: Database, progress: Progress) -> None:
    """Index again, from their stored text, the docs that a migration left waiting. No lookup gives them before."""
    total, done = db.value("SELECT count(*) FROM word_backlog"), 0
    sql = "SELECT id, path, text FROM word_backlog JOIN doc_texts USING (doc_id) JOIN docs ON id = doc_id"
    while db.row(f"{sql} LIMIT 1"):
        with db.transaction(durable=False):
            rows = db.rows(f"{sql} ORDER BY doc_id LIMIT {MEND_BATCH}")
            waiting = {doc_id: prepare(File(path=path, text=text)) for doc_id, path, text in rows}
            db.run_many("UPDATE docs SET title = ? WHERE id = ?", [(by.title, at) for at, by in waiting.items()])
            db.run_many(
                "UPDATE doc_texts SET secrets = ? WHERE doc_id = ? AND secrets <> ?",
                [(by.secrets, at, by.secrets) for at, by in waiting.items()],
            )
            db.run("DELETE FROM word_backlog WHERE doc_id IN ?", among(waiting))
            TEXTS.remove(db, waiting)
            WORDS["doc"].remove(db, waiting)
            _index_texts(db, waiting)
        progress("upgrading the index", done := done + len(waiting), total)


def put(db: Database, root: Root, batch: Sequence[Prepared]) -> set[str]:
    """Store files, each under the id that its path already has. Gives the paths whose content changed."""
    if not batch:
        return set()
    revise(db, root)
    changed = _save_rows(db, root, batch)
    # The index is written last and in one go, because each statement between two of its rows would flush it.
    _drop_texts(db, changed)
    texts = {doc_id: each for doc_id, each in changed.items() if each.file.state == "text"}
    db.run_many("INSERT INTO doc_texts VALUES (?, ?, ?)", [(at, by.secrets, by.file.text) for at, by in texts.items()])
    _index_texts(db, texts)
    named = {doc_id: each.file for doc_id, each in changed.items() if each.file.state in NAMED}
    NAMES.add(db, {doc_id: name_terms(root, file.path, file.link) for doc_id, file in named.items()})
    return {each.file.path for each in changed.values()}


def _index_texts(db: Database, texts: Mapping[int, Prepared]) -> None:
    TEXTS.add(db, {doc_id: each.terms for doc_id, each in texts.items()})
    WORDS["doc"].add(db, {doc_id: each.words for doc_id, each in texts.items()})


def _save_rows(db: Database, root: Root, batch: Sequence[Prepared]) -> dict[int, Prepared]:
    """Gives each file by its doc's id, unless only its stamp is new."""
    chosen = "WHERE root_id = ? AND path IN ?"
    by_path = {each.file.path: each for each in batch}
    known = set()
    for path, doc_id, *content in db.rows(
        f"SELECT path, id, state, lane, link, size, COALESCE(text, '')"
        f" FROM docs LEFT JOIN doc_texts ON doc_id = id {chosen}",
        *(root.id, among(by_path)),
    ):
        file = by_path[path].file
        known.add(path)
        if content == [file.state, file.lane, file.link, file.size, file.text] and file.state != "large":
            db.update("docs", {"stamp": file.stamp}, id=doc_id)
            del by_path[path]
        else:
            db.update("docs", dict(zip(_CONTENT, _content(by_path[path]), strict=True)), id=doc_id)
    db.run_many(
        f"INSERT INTO docs (root_id, path, {', '.join(_CONTENT)}) VALUES (?, ?{', ?' * len(_CONTENT)})",
        [(root.id, path, *_content(each)) for path, each in by_path.items() if path not in known],
    )
    return {at: by_path[path] for at, path in db.each(f"SELECT id, path FROM docs {chosen}", root.id, among(by_path))}


def _content(prepared: Prepared) -> Row:
    file = prepared.file
    return file.stamp, file.state, file.lane, prepared.title, file.link, file.size, file.notice, now()


def name_terms(root: Root, path: str, link: str | None) -> str:
    return index_terms(f"{root.folder}{path} {link or ''}")


def remove(db: Database, root: Root, paths: Iterable[str]) -> None:
    where, names = "docs WHERE root_id = ? AND path IN ?", among(paths)
    if names:
        revise(db, root)
    _drop_texts(db, [row[0] for row in db.each(f"SELECT id FROM {where}", root.id, names)])
    db.run(f"DELETE FROM {where}", root.id, names)


def leave_out(db: Database, root: Root, path: str) -> None:
    """Drop a file, or keep a folder out, until its root is next ingested."""
    put(db, root, [prepare(File(path=path, state="forgotten", stamp=FORGOTTEN))])


def drop_root(db: Database, root: Root) -> int:
    """Gives the number of docs that it had."""
    docs = register.count_docs(db, root)
    remove(db, root, register.stamps(db, root))
    db.run("DELETE FROM roots WHERE id = ?", root.id)
    return docs


def inconsistent(db: Database) -> set[int]:
    """The ids for which a doc, its text and its index entries do not all agree on being there."""
    texts = {row[0] for row in db.each("SELECT id FROM docs WHERE state = 'text'")}
    named = {row[0] for row in db.each(f"SELECT id FROM docs WHERE state IN {NAMED}")}
    stored = {row[0] for row in db.each("SELECT doc_id FROM doc_texts")}
    waiting = {row[0] for row in db.each("SELECT doc_id FROM word_backlog")}
    indexed = (texts ^ (each.ids(db) | waiting) for each in (TEXTS, WORDS["doc"]))
    return (texts ^ stored).union(*indexed, named ^ NAMES.ids(db))


def mend(db: Database) -> None:
    """Index inconsistent docs again from their text. One that has none is marked to be read again."""
    with db.transaction():
        by_id = {root.id: root for root in stored_roots(db)}
        for root in by_id.values():
            revise(db, root)
        broken = sorted(inconsistent(db))
        for start in range(0, len(broken), MEND_BATCH):
            ids = among(broken[start : start + MEND_BATCH])
            rows = db.rows(
                "SELECT root_id, path, stamp, lane, link, size, notice, text"
                " FROM docs JOIN doc_texts ON doc_id = id WHERE id IN ? AND state = 'text'",
                ids,
            )
            _drop_texts(db, broken[start : start + MEND_BATCH])
            db.run("UPDATE docs SET state = 'unreadable', stamp = ? WHERE id IN ?", STALE, ids)
            by_root: dict[int, list[Prepared]] = {}
            for root_id, path, stamp, lane, link, size, notice, text in rows:
                file = File(path=path, stamp=stamp, lane=lane, link=link, size=size, notice=notice, text=text)
                by_root.setdefault(root_id, []).append(prepare(file))
            for root_id, batch in by_root.items():
                put(db, by_id[root_id], batch)


def purge(db: Database) -> None:
    """Leave nothing of removed text, a record's too, in the database's files."""
    indexes = (TEXTS, NAMES, MENTIONS, *WORDS.values())
    with db.transaction():
        for each in indexes:
            each.purge(db)
    db.erase_deleted(["docs", "doc_texts", "vectors", *(each.table for each in indexes)])


def _drop_texts(db: Database, doc_ids: Collection[int]) -> None:
    db.run("DELETE FROM doc_texts WHERE doc_id IN ?", among(doc_ids))
    TEXTS.remove(db, doc_ids)
    NAMES.remove(db, doc_ids)
    WORDS["doc"].remove(db, doc_ids)
