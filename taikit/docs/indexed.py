"""The stored docs, as a search reads them."""

from collections.abc import Sequence
from functools import cached_property

from taikit.docs import register
from taikit.docs.corpus import UNSEARCHABLE, Corpus, Doc, Wanted, any_doc
from taikit.docs.marks import Mark, term
from taikit.docs.passage import Passage
from taikit.docs.roots import Root
from taikit.docs.walk import Absence
from taikit.store.database import Database, Row, among
from taikit.store.text_index import NAMES, TEXTS

_COLUMNS = "id, root_id, path, state, lane, link, title"
_counts: dict[int, tuple[int, int]] = {}
"""By id, a root's revision and its number of docs. No two databases have a revision in common by chance."""


class Indexed(Corpus):
    """Use it inside one snapshot of the database."""

    def __init__(self, db: Database, seen: list[tuple[Root, Absence | None]]) -> None:
        super().__init__(seen)
        self._db = db
        self._roots = {root.id: root for root, _ in seen}
        self._folders = {root.id: root.folder for root, _ in seen}
        self._docs: dict[int, Doc | None] = {}
        self._holding: dict[tuple[str, str], list[Doc]] = {}

    @cached_property
    def count(self) -> int:
        revisions = self._db.rows("SELECT id, revision FROM roots")
        return sum(_count(self._db, self._roots[at], revision) for at, revision in revisions if at in self._roots)

    @cached_property
    def unstored(self) -> list[Doc]:
        rows = self._db.rows(f"SELECT id FROM docs WHERE state IN {('large', *UNSEARCHABLE)}")
        return self._by_id({row[0] for row in rows})

    def holding(self, needle: str, folder: str = "/", wanted: Wanted = any_doc) -> list[Doc]:
        if (needle, folder) not in self._holding:
            found = self._by_id(TEXTS.holding(self._db, needle.split(), self._ids_under(folder)))
            self._holding[needle, folder] = (
                found if folder == "/" else [doc for doc in found if doc.location.startswith(folder)]
            )
        return list(filter(wanted, self._holding[needle, folder]))

    def named(self, needle: str) -> list[Doc]:
        return self._by_id(NAMES.holding(self._db, needle.split()))

    def marked(self, marks: Sequence[Mark], wanted: Wanted) -> list[Doc]:
        return list(filter(wanted, self._by_id(TEXTS.marked(self._db, [term(mark.key) for mark in marks]))))

    def _load(self, doc: Doc) -> Passage | None:
        return register.passage(self._db, doc.id or 0, doc.path)

    def _ids_under(self, folder: str) -> range | None:
        """Files are stored in the order of their paths, so a folder's ids mostly lie close together. None is any."""
        if any(root.folder.startswith(folder) for root in self._roots.values()):
            return None
        sql = "SELECT min(id), max(id) FROM docs WHERE root_id = ? AND path >= ? AND path < ?"
        ends: list[int] = []
        for root in self._roots.values():
            if folder.startswith(root.folder):
                prefix = folder[len(root.folder) :]
                ends += filter(None, self._db.rows(sql, root.id, prefix, prefix + "\U0010ffff")[0])
        return range(min(ends, default=0), max(ends, default=0) + 1)

    def _by_id(self, ids: set[int]) -> list[Doc]:
        if new := ids - self._docs.keys():
            rows = self._db.each(f"SELECT {_COLUMNS} FROM laned_docs WHERE id IN ?", among(new))
            self._docs.update((row[0], self._doc(row)) for row in rows)
        return [doc for doc_id in sorted(ids) if (doc := self._docs.get(doc_id))]

    def _doc(self, row: Row) -> Doc | None:
        doc_id, root_id, path, state, lane, link, title = row
        root = self._roots.get(root_id)
        return Doc(doc_id, root, path, state, lane, link, title, self._folders[root_id] + path) if root else None


def _count(db: Database, root: Root, revision: int) -> int:
    """Counting a large root would take a good part of a quick question."""
    known = _counts.get(root.id)
    if known is None or known[0] != revision or not revision:
        known = _counts[root.id] = revision, register.count_docs(db, root)
    return known[1]
