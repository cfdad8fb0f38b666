"""The part of a text that a card shows."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice

from taikit.core import words
from taikit.core.folding import fold
from taikit.core.words import Phrase

MAX_SNIPPET = 199
ELLIPSIS = "…"
LEAD = 60
# Each phrase's first occurrences are tried, the rarest phrase first.
PLACES_EACH, PLACES, TRIES = 25, 60, 10_000

_REST_OF_WORD = re.compile(r"\S{0,64}")


class _Folded(dict[int, str]):
    """A character in the form that its term begins with, and always as one, so that offsets hold."""

    def __missing__(self, code: int) -> str:
        self[code] = found = fold(chr(code))[:1] or " "
        return found


_FOLDED = _Folded()


def best_place(text: str, rarity: Mapping[Phrase, float]) -> int | None:
    """The offset of the match around which most of the query is found."""
    folded = text.lower() if text.isascii() else text.translate(_FOLDED)
    phrases = sorted(rarity, key=lambda phrase: -rarity[phrase])
    places = (at for phrase in phrases for at in islice(_occurrences(text, folded, phrase), PLACES_EACH))
    scores = {}
    for at in islice(places, PLACES):
        start = _start(text, at)
        window, line = text[start : start + MAX_SNIPPET], text[start : at + MAX_SNIPPET].partition("\n")[0]
        found = [f" {words.terms(each)} " for each in (window, line)]
        scores[at] = sum(weight for phrase, weight in rarity.items() for terms in found if f" {phrase} " in terms)
    return max(scores, key=scores.__getitem__, default=None)


def around(text: str, at: int) -> tuple[str, int]:
    """The snippet for an offset, on one line, and the number of the line that the offset is in."""
    start = _start(text, at)
    opening = ELLIPSIS if start and text[start - 1] != "\n" else ""
    shown = opening + " ".join(text[start : start + 8 * MAX_SNIPPET].split())
    if len(shown) > MAX_SNIPPET:
        cut = shown.rfind(" ", MAX_SNIPPET - 30, MAX_SNIPPET)
        shown = shown[: cut if cut > 0 else MAX_SNIPPET - 1] + ELLIPSIS
    return shown, text.count("\n", 0, at) + 1


def start_of_line(text: str, line: int) -> int:
    return sum(len(each) + 1 for each in text.split("\n", line - 1)[: line - 1])


def _start(text: str, at: int) -> int:
    """The start of the offset's line if that is near, or else of a word a little before it."""
    line = text.rfind("\n", max(0, at - 2 * LEAD), at) + 1
    if at - line <= 2 * LEAD:
        return line
    return text.find(" ", at - LEAD, at) + 1 or at - LEAD


def _occurrences(text: str, folded: str, phrase: Phrase) -> Iterator[int]:
    parts = [part.translate(_FOLDED) for part in phrase.split()]
    # A stem may end otherwise than its word, as `polici` does. A ligature leaves only its first letter to go by.
    beginnings = [part[: max(2, len(part) - 1)] if part.isalpha() else part for part in parts]
    pattern = r"[^\W\d_]{0,12}[\W_]{0,8}".join(map(re.escape, beginnings))
    for found in islice(re.finditer(pattern if re.search(pattern, folded) else re.escape(parts[0][0]), folded), TRIES):
        at = found.start()
        begins = not at or not text[at - 1].isalnum() or not text[at].islower() or not text[at].isascii()
        rest = _REST_OF_WORD.match(text, found.end())
        if begins and rest and f" {phrase} " in f" {words.terms(text[at : rest.end()])} ":
            yield at
