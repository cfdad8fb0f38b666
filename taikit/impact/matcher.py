"""Finding the lines of a text that hold a subject.

Whole texts are folded and searched at the speed of `str.find`. Only a line that holds the subject is looked
at closely, in its own characters, because folding loses the letter case that its boundaries depend on.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence

from taikit.core.folding import ESCAPE, fold, lines_holding, signs_in, spelled, unescape
from taikit.core.regex import regex
from taikit.docs.passage import Passage, Span
from taikit.impact.boundaries import Match, is_mark, judge
from taikit.impact.subject import Subject

Occurrence = tuple[Match, int, int]
"""How it counts, and its first and past-the-end columns."""

NOTHING: Occurrence = (Match.NONE, 0, 0)

_BEYOND_ASCII = regex(r"[\x00-\x7f]?[^\x00-\x7f]+")


def search(subject: Subject, passage: Passage, *, inside_secrets: bool) -> Iterator[tuple[int, str, Occurrence]]:
    """The index, text and best occurrence of each line that has one, in order."""
    found = lines_holding(passage.folded, subject.needles)
    escaped = _with_escapes(subject, passage)
    for index, extent in sorted((found | escaped).items()) if escaped or len(subject.needles) > 1 else found.items():
        line = passage.line(index, extent)
        hidden = () if inside_secrets else passage.secrets.get(index, ())
        best = best_occurrence(subject, line, hidden, escaped=index in escaped)
        if best[0]:
            yield index, line, best


def _with_escapes(subject: Subject, passage: Passage) -> dict[int, slice]:
    """The lines in which an escape may spell a part of the subject."""
    if not (signs := signs_in(passage.folded, subject.escape_signs)):
        return {}
    signed = list(lines_holding(passage.folded, signs).items())
    plain = fold(unescape("\n".join([passage.line(*each) for each in signed])))
    return dict(signed[at] for at in lines_holding(plain, subject.needles))


def best_occurrence(subject: Subject, line: str, hidden: Sequence[Span] = (), *, escaped: bool = True) -> Occurrence:
    """The first of the strongest occurrences that touch no `hidden` span."""
    # Most lines are settled by their first occurrence.
    start = line.lower().find(subject.needles[0]) if line.isascii() and not hidden else -1
    if start >= 0 and judge(line, start, end := start + len(subject.needles[0])) is Match.EXACT:
        return Match.EXACT, start, end
    best = NOTHING
    for occurrence in occurrences(subject, line, escaped=escaped):
        if occurrence[0] > best[0] and not (hidden and _touches(hidden, *occurrence[1:])):
            best = occurrence
            if best[0] is Match.EXACT:
                break
    return best


def occurrences(subject: Subject, line: str, *, escaped: bool = True) -> Iterator[Occurrence]:
    for start, end in _spans(subject.needles, line):
        yield judge(line, start, end), start, end
    if escaped and subject.escape_signs:
        plain = _Rewritten(line, ((escape.span(), spelled(escape[0])) for escape in ESCAPE.finditer(line)))
        for start, end in _spans(subject.needles, plain.text) if plain.text != line else ():
            written = plain.original(start, end)
            # With no escape inside it, an occurrence has been judged above, as it is written.
            if written and written[1] - written[0] != end - start:
                yield judge(plain.text, start, end), *written


def _spans(needles: Sequence[str], line: str) -> Iterator[Span]:
    """Where the line's own characters spell a needle."""
    rewritten = None if line.isascii() else _Rewritten(line, _folded_clusters(line), str.lower)
    haystack = rewritten.text if rewritten else line.lower()
    for needle in needles:
        at = haystack.find(needle)
        while at >= 0:
            span = rewritten.original(at, at + len(needle)) if rewritten else (at, at + len(needle))
            if span:
                yield span
            at = haystack.find(needle, at + 1)


class _Rewritten:
    """A line with some spans replaced, and the way back to its own columns."""

    def __init__(self, line: str, changes: Iterable[tuple[Span, str]], rest: Callable[[str], str] = str) -> None:
        pieces = []
        self._starts = [0]
        self._changes = [(0, 0, 0)]
        at = length = 0
        for (start, end), replacement in changes:
            pieces += [rest(line[at:start]), replacement]
            length += start - at
            self._starts.append(length)
            length += len(replacement)
            self._changes.append((length, start, end))
            at = end
        self.text = "".join(pieces) + rest(line[at:])

    def original(self, start: int, end: int) -> Span | None:
        """None if the span cuts a replacement in two, as `e` does `é`."""
        first, last = self._column(start), self._column(end)
        return None if first is None or last is None else (first, last)

    def _column(self, column: int) -> int | None:
        index = bisect_right(self._starts, column) - 1
        new_end, start, end = self._changes[index]
        if column >= new_end:
            return end + column - new_end
        return start if column == self._starts[index] else None


def _folded_clusters(line: str) -> Iterator[tuple[Span, str]]:
    """Each character beyond ASCII, with the accents or Hangul parts that compose with it, folded."""
    for run in _BEYOND_ASCII.finditer(line):
        starts = [at for at in range(*run.span()) if at == run.start() or not _composes(line[at])]
        for start, end in zip(starts, [*starts[1:], run.end()], strict=True):
            yield (start, end), fold(line[start:end])


def _composes(character: str) -> bool:
    return is_mark(character) or "\u1160" <= character <= "\u11ff" or character in "\uff9e\uff9f"


def _touches(spans: Sequence[Span], start: int, end: int) -> bool:
    before = bisect_right(spans, (end, 0)) - 1
    return before >= 0 and spans[before][1] > start
