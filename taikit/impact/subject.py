"""A subject, and the spellings that mean it."""

import re
from collections.abc import Iterable

from taikit.core.errors import Invalid
from taikit.core.folding import escape_signs, fold

HOME_SPELLINGS = ("~", "$HOME", "${HOME}", '"$HOME"', '"${HOME}"', "%h")
NEAR_MISS_LETTERS = 4


class Subject:
    def __init__(self, typed: str, homes: Iterable[str]) -> None:
        """`homes` are the folders that `~` stands for."""
        self.text = re.sub(r"(?<=[^/:])/+$", "", typed.strip())
        self.spellings = _spellings(self.text, [home.rstrip("/") for home in homes if home.strip("/")])
        self.needles = sorted({fold(spelling) for spelling in self.spellings})
        if not all(needle.split() for needle in self.needles):
            raise Invalid.field("subject", "must hold something other than white space")
        self.has_near_misses = sum(map(str.isalpha, self.text)) >= NEAR_MISS_LETTERS
        self.escape_signs = sorted({sign for needle in self.needles for sign in escape_signs(needle)})


def _spellings(text: str, homes: list[str]) -> list[str]:
    # Reading a file's escapes makes one backslash of several, as in a UNC path inside JSON.
    spellings = {text, re.sub(r"\\+", r"\\", text)}
    starts = (*HOME_SPELLINGS, *homes)
    for start in starts:
        if text == start or text.startswith(start + "/"):
            # %h is systemd's home, but alone it is as often a format code.
            spellings.update(each + text[len(start) :] for each in starts if each != "%h" or text != start)
    return sorted(spellings)
