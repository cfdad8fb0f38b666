"""Docs as a search reads them, whether from the index or straight from the disk."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from taikit.core.settings import MIB
from taikit.docs.marks import Mark
from taikit.docs.passage import Passage
from taikit.docs.roots import Root
from taikit.docs.walk import Absence

UNSEARCHABLE = ("unreadable", "undecodable")

# The text that one search keeps at hand. Beyond this it reads a file again.
KEPT_CHARACTERS = 256 * MIB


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


def any_doc(doc: Doc) -> bool:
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
    def holding(self, needle: str, folder: str = "/", wanted: Wanted = any_doc) -> list[Doc]:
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
            from taikit.docs.reading import lacks, stream_passages

            return () if lacks(doc.location, needles) else stream_passages(doc.location, doc.path)
        return filter(None, [self.passage(doc)])

    def _keep(self, doc: Doc, passage: Passage) -> None:
        # Its folded text and its lines come to be kept with it.
        if (needed := 3 * len(passage.text)) <= self._room:
            self._kept[doc] = passage
            self._room -= needed
