"""Counting tokens without a tokenizer, on the high side of what common models would."""

from taikit.core.regex import regex
from taikit.store.mentions import clipped

_TOKEN = regex(r"[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|[0-9]{1,2}|\n|[^\s]")


def tokens(text: str) -> int:
    """Of a line, with its line break. Beyond ASCII, a character may take a token for each two of its bytes."""
    wide = len(text.encode(errors="replace")) - len(text)
    return 1 + max(-(-len(text) // 4), len(_TOKEN.findall(text)) + wide // 2)


class Budget:
    def __init__(self, left: int) -> None:
        self.left = left

    def take(self, *lines: str, keeping: int = 0) -> bool:
        """Spend on lines, unless less than `keeping` would be left."""
        cost = sum(map(tokens, filter(None, lines)))
        if fits := cost <= self.left - keeping:
            self.left -= cost
        return fits


def within(text: str, room: int) -> str:
    """A text on one line, cut to a number of tokens."""
    length = 4 * room
    while length > 1 and tokens(line := clipped(text, length)) > room:
        length = length * 9 // 10
    return line if length > 1 else ""
