"""Files that are searched on the spot."""

from collections.abc import Sequence
from functools import cached_property

from taikit.context import Context
from taikit.core.folding import fold, holds, sieve, unescaped_part
from taikit.docs import register, roots, storing
from taikit.docs.corpus import KEPT_CHARACTERS, UNSEARCHABLE, Corpus, Doc, Wanted, any_doc
from taikit.docs.marks import Mark
from taikit.docs.passage import Passage
from taikit.docs.reading import read
from taikit.docs.walk import Entry, survey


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
            for file in storing.read_each(surveyed.changed, root.source, ctx.progress):
                if file.state in (*register.NAMED, *UNSEARCHABLE):
                    lane = file.lane or root.lane
                    doc = Doc(None, root, file.path, file.state, lane, file.link, None, folder + file.path)
                    self._entries[doc] = entries[file.path]
                    if (room := room - len(file.text)) >= 0:
                        self._folded[doc] = fold(file.text)

    @cached_property
    def count(self) -> int:
        return sum(doc.state in register.DOCS for doc in self._entries)

    @property
    def unstored(self) -> list[Doc]:
        return [doc for doc in self._entries if doc.state in ("large", *UNSEARCHABLE)]

    def holding(self, needle: str, folder: str = "/", wanted: Wanted = any_doc) -> list[Doc]:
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
        return {doc: fold(f"{doc.location} {doc.link or ''}") for doc in self._entries if doc.state in register.NAMED}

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
