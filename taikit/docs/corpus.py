"""Docs as a search reads them: from the index, or straight from the disk."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from msgspec import Struct

from taikit.context import Context
from taikit.core.folding import fold, holds, sieve, unescaped_part
from taikit.core.settings import MIB
from taikit.docs import index, roots, sync
from taikit.docs.marks import Mark, term
from taikit.docs.passage import Passage
from taikit.docs.reading import lacks, read, stream_passages
from taikit.docs.roots import Root
from taikit.docs.walk import Absence, Entry, survey
from taikit.store.database import Database, Row, among
from taikit.store.text_index import NAMES, TEXTS

UNSEARCHABLE = ("unreadable", "undecodable")

# The text that one search keeps at hand. Beyond this it reads a file again.
KEPT_CHARACTERS = 256 * MIB

_COLUMNS = "id, root_id, path, state, lane, link, title"
_counts: dict[int, tuple[int, int]] = {}
"""By id, a root's revision and its number of docs. No two databases have a revision in common by chance."""


class Doc(Struct, eq=False):
    id: int | None
    """None for a file that is read on the spot."""
    root: Root
    path: str
    state: str
    lane: str
    link: str | None
    title: str | None
    """None if only its text can tell."""
    location: str
    """Its absolute path on its root's machine."""

    @property
    def order(self) -> tuple[str, int, str]:
        return self.root.source, self.root.id, self.path

    @property
    def is_blind_spot(self) -> bool:
        return self.state in UNSEARCHABLE or (self.state == "large" and self.root.is_copy)


Wanted = Callable[[Doc], bool]


def _any(doc: Doc) -> bool:
    return True


class Corpus(ABC):
    """What there is to search. One file is always the same Doc object. Needles are folded."""

    def __init__(self, seen: list[tuple[Root, Absence | None]]) -> None:
        self.roots = seen
        self._kept: dict[Doc, Passage] = {}
        self._room = KEPT_CHARACTERS

    @property
    @abstractmethod
    def count(self) -> int:
        """How many docs there are."""

    @property
    @abstractmethod
    def unstored(self) -> list[Doc]:
        """The files whose text no lookup covers: the large ones, and those that could not be read."""

    @abstractmethod
    def holding(self, needle: str, folder: str = "/", wanted: Wanted = _any) -> list[Doc]:
        """The wanted docs under an absolute folder whose text may hold a needle."""

    @abstractmethod
    def named(self, needle: str) -> list[Doc]:
        """The docs whose path or link may hold a needle."""

    @abstractmethod
    def marked(self, marks: Sequence[Mark], wanted: Wanted) -> list[Doc]:
        """The wanted docs that may have one of these marks."""

    @abstractmethod
    def _load(self, doc: Doc) -> Passage | None: ...

    def passage(self, doc: Doc) -> Passage | None:
        """All the text of a doc that is not large."""
        found = self._kept.get(doc)
        if found is None and doc.state == "text" and (found := self._load(doc)):
            self._keep(doc, found)
        return found

    def passages(self, doc: Doc, needles: Sequence[str]) -> Iterable[Passage]:
        """Perhaps none, if it holds none of the needles. Raises OSError if a large file cannot be read."""
        if doc.state == "large" and not doc.root.is_copy:
            return () if lacks(doc.location, needles) else stream_passages(doc.location, doc.path)
        return filter(None, [self.passage(doc)])

    def _keep(self, doc: Doc, passage: Passage) -> None:
        # Its folded text and its lines come to be kept with it.
        if (needed := 3 * len(passage.text)) <= self._room:
            self._kept[doc] = passage
            self._room -= needed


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

    def holding(self, needle: str, folder: str = "/", wanted: Wanted = _any) -> list[Doc]:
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
        return index.passage(self._db, doc.id or 0, doc.path)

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
        known = _counts[root.id] = revision, index.count_docs(db, root)
    return known[1]


class OnDisk(Corpus):
    """The files under some paths, with the lanes and skips that ingesting them would give. Nothing is stored."""

    def __init__(self, ctx: Context, paths: Sequence[str]) -> None:
        found = roots.at_paths(paths, [], ctx.settings.home)
        surroundings = roots.surroundings(ctx.settings.home, found)
        surveys = [(root, survey(root.path, {}, surroundings)) for root in found]
        super().__init__([(root, surveyed.absence) for root, surveyed in surveys])
        self._entries: dict[Doc, Entry] = {}
        self._folded: dict[Doc, str] = {}
        self._with_piece: dict[tuple[str, Wanted], list[Doc]] = {}
        self._known_keys: dict[tuple[Doc, object], set[str]] = {}
        room = KEPT_CHARACTERS
        for root, surveyed in surveys:
            entries, folder = {entry.path: entry for entry in surveyed.changed}, root.folder
            for file in sync.read_each(surveyed.changed, root.source, ctx.progress):
                if file.state in (*index.NAMED, *UNSEARCHABLE):
                    lane = file.lane or root.lane
                    doc = Doc(None, root, file.path, file.state, lane, file.link, None, folder + file.path)
                    self._entries[doc] = entries[file.path]
                    if (room := room - len(file.text)) >= 0:
                        self._folded[doc] = fold(file.text)

    @cached_property
    def count(self) -> int:
        return sum(doc.state in index.DOCS for doc in self._entries)

    @property
    def unstored(self) -> list[Doc]:
        return [doc for doc in self._entries if doc.state in ("large", *UNSEARCHABLE)]

    def holding(self, needle: str, folder: str = "/", wanted: Wanted = _any) -> list[Doc]:
        piece, may_hold = unescaped_part(needle), sieve(needle)
        # The rules ask for `postgres`, and then for `postgres://` and `postgresql`.
        docs = min(
            (docs for (part, among), docs in self._with_piece.items() if among is wanted and part in piece),
            key=len,
            default=None,
        )
        if docs is None:
            docs = self._with_piece["", wanted] = [doc for doc in self._entries if doc.state == "text" and wanted(doc)]
        if folder != "/":
            docs = [doc for doc in docs if doc.location.startswith(folder)]
        docs = [doc for doc in docs if holds(self._text_of(doc), piece)]
        if folder == "/":
            self._with_piece[piece, wanted] = docs
        return [doc for doc in docs if may_hold(self._text_of(doc))]

    def named(self, needle: str) -> list[Doc]:
        piece = unescaped_part(needle)
        return [doc for doc, name in self._names.items() if piece in name]

    def marked(self, marks: Sequence[Mark], wanted: Wanted) -> list[Doc]:
        found = (
            doc
            for mark in marks
            for doc in self.holding(mark.needle, wanted=wanted)
            if mark.key in self._keys(doc, mark)
        )
        return list(dict.fromkeys(found))

    @cached_property
    def _names(self) -> dict[Doc, str]:
        return {doc: fold(f"{doc.location} {doc.link or ''}") for doc in self._entries if doc.state in index.NAMED}

    def _keys(self, doc: Doc, mark: Mark) -> set[str]:
        if (doc, mark.keys_of) not in self._known_keys:
            self._known_keys[doc, mark.keys_of] = mark.keys_of(self._text_of(doc))
        return self._known_keys[doc, mark.keys_of]

    def _text_of(self, doc: Doc) -> str:
        if doc in self._folded:
            return self._folded[doc]
        passage = self._load(doc)
        return passage.folded if passage else ""

    def _load(self, doc: Doc) -> Passage | None:
        file = read(self._entries[doc])
        if file.state != "text":
            # It has changed since it was first read.
            doc.state = "unreadable"
            return None
        return Passage(file.text, file.path)
