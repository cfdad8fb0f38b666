"""The part of a line that a hit shows."""

from collections.abc import Sequence

from taikit.docs.passage import Span, mask, masked_column

MAX_SNIPPET = 199
ELLIPSIS = "…"


def snippet(line: str, start: int, end: int, secrets: Sequence[Span] = ()) -> tuple[str, list[int]]:
    """The masked text around line[start:end], and where the match lies in it."""
    if secrets:
        line = mask(line, secrets)
        start, end = masked_column(start, secrets, is_end=False), masked_column(end, secrets, is_end=True)
    indent = len(line) - len(line.lstrip())
    line, start, end = line.strip(), max(0, start - indent), end - indent
    if len(line) <= MAX_SNIPPET:
        return line, [start, min(end, len(line))]
    room = MAX_SNIPPET - 2 * len(ELLIPSIS)
    left = max(0, min(start - max(0, room - (end - start)) // 2, len(line) - room))
    opening, closing = ELLIPSIS if left else "", ELLIPSIS if left + room < len(line) else ""
    shift = len(opening) - left
    return opening + line[left : left + room] + closing, [start + shift, min(end, left + room) + shift]
