"""Docs as a search reads them: from the index, or straight from the disk."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from taikit.context import Context
from taikit.core.folding import fold, unescaped_part
from taikit.core.settings import MIB
from taikit.docs import index, roots, sync
from taikit.docs.passage import Passage
from taikit.docs.reading import read, stream_passages
from taikit.docs.roots import Root
from taikit.docs.spans import span_terms, terms_around
from taikit.docs.walk import Absence, Entry, survey
from taikit.store.database import Database, Row, among
from taikit.store.text_index import NAMES, TEXTS

UNSEARCHABLE = ("unreadable", "undecodable")

# The text that one search keeps at hand. Beyond this it reads a file again.
KEPT_CHARACTERS = 256 * MIB
# In a folder with fewer docs, looking at each beats asking the whole index.
SMALL_FOLDER = 300

_COLUMNS = "id, root_id, path, state, lane, link, title"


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
    def holding(self, needle: str, folder: str = "/") -> list[Doc]:
        """The docs under an absolute folder whose text may hold a needle."""

    @abstractmethod
    def named(self, needle: str) -> list[Doc]:
        """The docs whose path or link may hold a needle."""

    @abstractmethod
    def spanning(self, port: int) -> list[Doc]:
        """The docs that may hold a range, such as 5000-6000, around a port."""

    @abstractmethod
    def _load(self, doc: Doc) -> Passage | None: ...

    def passage(self, doc: Doc) -> Passage | None:
        """All the text of a doc that is not large."""
        found = self._kept.get(doc)
        if found is None and doc.state == "text" and (found := self._load(doc)):
            self._keep(doc, found)
        return found

    def passages(self, doc: Doc) -> Iterable[Passage]:
        """Raises OSError if a large file cannot be read."""
        if doc.state == "large" and not doc.root.is_copy:
            return stream_passages(doc.location, doc.path)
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
        self._docs: dict[int, Doc | None] = {}

    @cached_property
    def count(self) -> int:
        return sum(index.count_docs(self._db, root) for root in self._roots.values())

    @cached_property
    def unstored(self) -> list[Doc]:
        rows = self._db.rows(f"SELECT id FROM docs WHERE state IN {('large', *UNSEARCHABLE)}")
        return self._by_id({row[0] for row in rows})

    def holding(self, needle: str, folder: str = "/") -> list[Doc]:
        found = self._by_id(TEXTS.holding(self._db, needle.split(), self._few_under(folder)))
        return found if folder == "/" else [doc for doc in found if doc.location.startswith(folder)]

    def named(self, needle: str) -> list[Doc]:
        return self._by_id(NAMES.holding(self._db, needle.split()))

    def spanning(self, port: int) -> list[Doc]:
        return self._by_id(TEXTS.marked(self._db, terms_around(port)))

    def _load(self, doc: Doc) -> Passage | None:
        return index.passage(self._db, doc.id or 0, doc.path)

    def _few_under(self, folder: str) -> list[int] | None:
        """The ids under a folder, if they are few."""
        ids: list[int] = []
        for root in self._roots.values():
            if folder.startswith(root.folder) or root.folder.startswith(folder):
                prefix = folder[len(root.folder) :]
                sql = "SELECT id FROM docs WHERE root_id = ? AND path >= ? AND path < ? LIMIT ?"
                ids += [row[0] for row in self._db.each(sql, root.id, prefix, prefix + "\U0010ffff", SMALL_FOLDER)]
        return ids if len(ids) < SMALL_FOLDER else None

    def _by_id(self, ids: set[int]) -> list[Doc]:
        if new := ids - self._docs.keys():
            rows = self._db.each(f"SELECT {_COLUMNS} FROM laned_docs WHERE id IN ?", among(new))
            self._docs.update((row[0], self._doc(row)) for row in rows)
        return [doc for doc_id in sorted(ids) if (doc := self._docs.get(doc_id))]

    def _doc(self, row: Row) -> Doc | None:
        doc_id, root_id, path, state, lane, link, title = row
        root = self._roots.get(root_id)
        return Doc(doc_id, root, path, state, lane, link, title, root.folder + path) if root else None


class OnDisk(Corpus):
    """The files under some paths, with the lanes and skips that ingesting them would give. Nothing is stored."""

    def __init__(self, ctx: Context, paths: Sequence[str]) -> None:
        found = roots.at_paths(paths, [], ctx.settings.home)
        surroundings = roots.surroundings(ctx.settings.home, found)
        surveys = [(root, survey(root.path, {}, surroundings)) for root in found]
        super().__init__([(root, surveyed.absence) for root, surveyed in surveys])
        self._entries: dict[Doc, Entry] = {}
        self._folded: dict[Doc, str] = {}
        room = KEPT_CHARACTERS
        for root, surveyed in surveys:
            entries = {entry.path: entry for entry in surveyed.changed}
            for file in sync.read_each(surveyed.changed, root.source, ctx.progress):
                if file.state in (*index.NAMED, *UNSEARCHABLE):
                    lane = file.lane or root.lane
                    doc = Doc(None, root, file.path, file.state, lane, file.link, None, root.folder + file.path)
                    self._entries[doc] = entries[file.path]
                    if (room := room - len(file.text)) >= 0:
                        self._folded[doc] = fold(file.text)

    @cached_property
    def count(self) -> int:
        return sum(doc.state in index.DOCS for doc in self._entries)

    @property
    def unstored(self) -> list[Doc]:
        return [doc for doc in self._entries if doc.state in ("large", *UNSEARCHABLE)]

    def holding(self, needle: str, folder: str = "/") -> list[Doc]:
        piece = unescaped_part(needle)
        return list(self._passing(lambda folded: piece in folded, folder))

    def named(self, needle: str) -> list[Doc]:
        piece = unescaped_part(needle)
        named = (doc for doc in self._entries if doc.state in index.NAMED)
        return [doc for doc in named if piece in fold(f"{doc.location} {doc.link or ''}")]

    def spanning(self, port: int) -> list[Doc]:
        return [doc for doc, terms in self._span_terms.items() if not terms.isdisjoint(terms_around(port))]

    @cached_property
    def _span_terms(self) -> dict[Doc, set[str]]:
        return {doc: span_terms(self._text_of(doc)) for doc in self._entries if doc.state == "text"}

    def _passing(self, test: Callable[[str], bool], folder: str) -> Iterator[Doc]:
        for doc in list(self._entries):
            if doc.state == "text" and doc.location.startswith(folder) and test(self._text_of(doc)):
                yield doc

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
