"""The forms in which text is compared. The index and the matcher share them, so they cannot disagree."""

import functools
import re
from collections.abc import Callable, Collection, Sequence
from typing import cast
from unicodedata import normalize

import stringzilla

from taikit.core.regex import regex

# An escape that spells punctuation, white space or a non-ASCII character. None spells a line break.
ESCAPE = regex(
    r"""
      %(?: 2[0-9a-f] | 3[a-f] | 40 | 5[b-f] | 60 | 7[b-e] | [c-f][0-9a-f](?:%[89ab][0-9a-f]){1,3} )
    | \\{1,8}+ (?: [ !-/:-@\[\]-`{-~]
                 | (?:x|u00) (?:2[0-9a-f]|3[a-f]|40|5[b-f]|60|7[b-e]|[a-f][0-9a-f])
                 | 040
                 | ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}
                 | u(?!00|d[89a-f])[0-9a-f]{4}
                 | (?<=\\\\) )
    | \[\.\]
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_STRETCH = 1024
_LOWER = bytes(range(256)).lower()
_LINES = regex(rf"(?s:.{{1,{_STRETCH}}}+).*+")


def fold(text: str) -> str:
    """One form for every letter case and Unicode normal form. Line breaks stay where they are."""
    if text.isascii():
        return text.lower() if len(text) < _STRETCH else cast("str", stringzilla.translate(text, _LOWER))
    if len(text) > _STRETCH:
        # Most of such a text is plain ASCII, and no folding reaches across a line break.
        return "".join([each.lower() if each.isascii() else _fold_beyond_ascii(each) for each in _LINES.findall(text)])
    return _fold_beyond_ascii(text)


def _fold_beyond_ascii(text: str) -> str:
    folded = normalize("NFKD", normalize("NFKD", text).casefold())
    # Turkish pairs İ with i and I with ı, and other languages I with i.
    return folded.replace("i\u0307", "i").replace("\u0131", "i")


@functools.lru_cache(maxsize=4096)
def spelled(escape: str) -> str:
    """What a match of ESCAPE stands for."""
    if escape[0] == "%":
        return bytes.fromhex(escape.replace("%", "")).decode(errors="replace")
    if escape[0] == "[":
        return "."
    rest = escape.lstrip("\\")
    if rest == "040":
        # How fstab and exports write a space.
        return " "
    if len(rest) <= 1:
        return rest or "\\"
    return bytes.fromhex(re.sub(r"[\\xuXU]", "", rest).zfill(4)).decode("utf-16-be")


def unescape(text: str) -> str:
    return ESCAPE.sub(lambda escape: spelled(escape[0]), text)


def escape_signs(needle: str) -> set[str]:
    """Folded text holds one of these wherever an escape spells a character of the needle."""
    signs = set()
    for character in needle:
        if not character.isascii():
            # The second byte of a URL's escape, since code is full of the %d that the first may be.
            signs |= {"%8", "%9", "%a", "%b", "\\u", "\\x"}
        elif not character.isalnum():
            code = f"{ord(character):02x}"
            signs |= {f"\\{character}", f"%{code}", f"\\x{code}", f"\\u00{code}", f"\\{ord(character):03o}"}
    return signs | {"[.]"} if "." in needle else signs


def signs_in(folded: str, signs: Collection[str]) -> list[str]:
    # Looking for one character is faster than looking for two.
    present = {lead for lead in "\\%[" if lead in folded} if signs else ()
    return [sign for sign in signs if sign[0] in present and holds(folded, sign)] if present else []


def holds(text: str, piece: str) -> bool:
    return _finder(text)(text, piece) >= 0


def _finder(text: str) -> Callable[..., int]:
    """`str.find` for this text. StringZilla's is several times faster, but counts in bytes."""
    return stringzilla.find if text.isascii() else str.find


def lines_holding(folded: str, needles: Sequence[str]) -> dict[int, slice]:
    """The index and extent of each line with one of the needles."""
    lines, find = {}, _finder(folded)
    for needle in needles:
        index = end = 0
        while (at := find(folded, needle, end)) >= 0:
            index += folded.count("\n", end, at)
            start, end = folded.rfind("\n", end, at) + 1, folded.find("\n", at)
            end = len(folded) if end < 0 else end
            lines[index] = slice(start, end)
    return lines


def sieve(needle: str) -> Callable[[str], bool]:
    """A quick test of a folded text. It passes any that holds the needle, as it is or spelled with escapes."""
    runs, signs = _plain_runs(needle), escape_signs(needle)
    return lambda text: holds(text, needle) or (all(holds(text, run) for run in runs) and bool(signs_in(text, signs)))


def unescaped_part(needle: str) -> str:
    return max(_plain_runs(needle), key=len, default="")


def _plain_runs(needle: str) -> list[str]:
    """Its runs that no escape can spell, and that every text with it therefore holds as they are."""
    return re.findall("[a-z0-9]+", needle)


def index_terms(text: str) -> str:
    """Each distinct run of non-space characters, folded, both as written and with its escapes read.

    Leaving out repeats makes the index a fraction of the text, and loses no piece of any subject. Sorted, the
    words that stand together share their trigrams.
    """
    words = set(text.replace("\0", " ").split())
    escaped = " ".join([word for word in words if "\\" in word or "%" in word or "[.]" in word])
    words.update(unescape(escaped).split())
    return fold(" ".join(sorted(words)))
