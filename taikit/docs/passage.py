"""Whole lines of a doc, with their secrets. Text leaves the index only through here, masked."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

import msgspec

from taikit.core.folding import fold, lines_holding

MASK = "********"
CHUNK_LINES = 40
MARKDOWN = (".md", ".markdown", ".mdx")

Span = tuple[int, int]
Secrets = dict[int, list[Span]]
"""By index of the line in the passage, the columns that are secret."""

_read_secrets = msgspec.json.Decoder(Secrets).decode


class Passage:
    def __init__(
        self, text: str, path: str, *, first_line: int = 1, preceding: str = "", stored_secrets: str | None = None
    ) -> None:
        """`preceding` is the text just before this passage, in which a secret may have begun."""
        self.text = text
        self.path = path
        self.first_line = first_line
        self._preceding = preceding
        self._stored_secrets = stored_secrets

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def folded(self) -> str:
        return fold(self.text)

    def line(self, index: int, extent: slice) -> str:
        """The line that has this index, and this extent in the folded text."""
        # Where folding has moved nothing, the whole text need not be split for the sake of a few lines.
        return self.text[extent] if self.text.isascii() else self.lines[index]

    def masked_lines_holding(self, needle: str) -> Iterator[tuple[int, str]]:
        """The index and text of each line whose folded text holds a needle."""
        for index, extent in lines_holding(self.folded, [needle]).items():
            line = self.line(index, extent)
            yield index, mask(line, self.secrets[index]) if index in self.secrets else line

    @cached_property
    def secrets(self) -> Secrets:
        if self._stored_secrets is not None:
            return _read_secrets(self._stored_secrets)
        from taikit.docs.secret_values import find_secrets

        shift = len(self._preceding)
        spans = find_secrets(self._preceding + self.text, self.path)
        return _by_line(self.text, [(max(start - shift, 0), end - shift) for start, end in spans if end > shift])

    def masked_lines(self, start: int = 0, stop: int | None = None) -> list[str]:
        lines = self.lines[start:stop]
        for index, secrets in self.secrets.items():
            if 0 <= index - start < len(lines):
                lines[index - start] = mask(lines[index - start], secrets)
        return lines

    @property
    def masked_text(self) -> str:
        return "\n".join(self.masked_lines()) if self.secrets else self.text

    def title(self) -> str:
        """A Markdown file's title or first heading, and otherwise the file's name."""
        if self.path.lower().endswith(MARKDOWN) and self.first_line == 1:
            top = "\n".join(self.masked_lines(0, 20)).partition("```")[0]
            if heading := re.search(r"^(?:#|title:)[ \t]+(\S.{0,118})", top, re.MULTILINE):
                return heading[1].strip("\"' \t")
        return self.path.rpartition("/")[2]


def mask(line: str, secrets: Sequence[Span]) -> str:
    """Every secret becomes the same mask, which does not give its length away."""
    pieces, at = [], 0
    for start, end in secrets:
        pieces += [line[at:start], MASK]
        at = end
    return "".join(pieces) + line[at:]


def masked_column(column: int, secrets: Sequence[Span], *, is_end: bool) -> int:
    """Where a column of a line is after masking. One inside a secret moves to the edge of the mask."""
    shift = 0
    for start, end in secrets:
        if column <= start:
            break
        if column < end:
            return start + shift + (len(MASK) if is_end else 0)
        shift += len(MASK) - (end - start)
    return column + shift


def chunk_of(line: int | None) -> int:
    return (line - 1) // CHUNK_LINES if line else 0


def citation(source: str, path: str, chunk: int) -> str:
    return f"doc:{source}/{path}#chunk{chunk}"


def _by_line(text: str, spans: Sequence[Span]) -> Secrets:
    secrets: Secrets = {}
    index = line_start = seen = 0
    for start, end in spans:
        if breaks := text.count("\n", seen, start):
            index += breaks
            line_start = text.rfind("\n", seen, start) + 1
        seen = start
        for offset, piece in enumerate(text[start:end].split("\n")):
            column = 0 if offset else start - line_start
            if piece.strip():
                indent = len(piece) - len(piece.lstrip())
                secrets.setdefault(index + offset, []).append((column + indent, column + len(piece)))
    return secrets
