"""Judging one occurrence of a subject by what stands on either side of it."""

import re
from enum import IntEnum
from unicodedata import category

from taikit.core.regex import regex

HASH_LENGTH = 16


class Match(IntEnum):
    """In order of strength: a line counts as its best occurrence."""

    NONE = 0
    NEAR = 1
    INDIRECT = 2
    PARTIAL = 3
    EXACT = 4


# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han put no spaces between words, and Korean none before a particle.
_UNSPACED = (
    (0x0E00, 0x109F),
    (0x1100, 0x11FF),
    (0x1780, 0x17FF),
    (0x2E80, 0xA4CF),
    (0xAC00, 0xD7FF),
    (0xF900, 0xFAFF),
    (0xFF66, 0xFFDC),
    (0x20000, 0x3FFFF),
)
_INTRODUCER = regex(
    r"""(?: (?:(?<![\w-])|%20|\\[nt])-[A-Za-z]                    # a one-letter option
          | \\(?:[A-Za-z]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|[0-7]{3})  # a backslash escape
          | %[0-9a-fA-F]{2}                                         # a URL escape
          | (?:\x1b|\\e|\\033|\\x1b|\\u001b)\[[0-9;]{0,16}[A-Za-z]    # a terminal's colour code
        )\Z""",
    re.VERBOSE,
)
_DIGITS = regex("[0-9]{2}")
_RUN = regex("[A-Za-z0-9]*")
_PLAIN = frozenset(" \t\"'`=:,;([{<>|&*#!?@")


def judge(line: str, start: int, end: int) -> Match:
    """What line[start:end], which spells the subject, counts as."""
    if (not start or line[start - 1] in _PLAIN) and (end == len(line) or line[end] in _PLAIN):
        return Match.EXACT
    text = line[start:end]
    if _DIGITS.match(line, end - 1) or (text.isdecimal() and _in_hash(line, start, end)):
        return Match.NONE
    return min(_before(line, start, text), _after(line, end, text))


def _before(line: str, start: int, text: str) -> Match:
    if not start:
        return Match.EXACT
    previous = line[start - 1]
    if previous.isalnum() and _INTRODUCER.search(line, max(0, start - 26), start):
        return Match.PARTIAL
    if _is_word(previous):
        return _meeting(_letter_before(line, start), text[0])
    if text[0] == "/":
        # ./srv, ~/srv and ${ROOT}/srv are longer paths
        return Match.PARTIAL if previous in ".~})" else Match.EXACT
    joins = previous in ".-" or (previous == "/" and "/" in text)
    return Match.PARTIAL if joins and start > 1 and _is_word(line[start - 2]) else Match.EXACT


def _after(line: str, end: int, text: str) -> Match:
    if end == len(line):
        return Match.EXACT
    following, next_but_one = line[end], line[end + 1 : end + 2]
    if _is_word(following):
        return Match.EXACT if text[-1] == "/" else _meeting(_letter_before(line, end), following)
    if following not in ".-" or not next_but_one or not _is_word(next_but_one):
        return Match.EXACT
    # postgres.service names postgres, but /srv/data.bak, nas.lan.example and 5432.5 name something else.
    longer = following == "-" or "/" in text or "." in text or (text[-1] + next_but_one).isdecimal()
    return Match.PARTIAL if longer else Match.EXACT


def _meeting(left: str, right: str) -> Match:
    """Two characters that touch across one edge of the occurrence."""
    if _is_unspaced(left) or _is_unspaced(right):
        return Match.EXACT
    if left.isdecimal() and right.isdecimal():
        return Match.NONE
    if left.isalpha() and right.isalpha() and not (left.islower() and right.isupper()):
        return Match.NEAR
    return Match.PARTIAL


def _letter_before(line: str, at: int) -> str:
    """The character before `at`, looking past the accents that belong to it."""
    while at > 1 and is_mark(line[at - 1]):
        at -= 1
    return line[at - 1]


def _in_hash(line: str, start: int, end: int) -> bool:
    """Whether a long run of letters and digits reaches beyond the occurrence and covers it."""
    sides = line[max(0, start - HASH_LENGTH) : start][::-1], line[end : end + HASH_LENGTH]
    beyond = sum(run.end() for run in map(_RUN.match, sides) if run)
    return beyond > 0 and beyond + end - start >= HASH_LENGTH


def _is_word(character: str) -> bool:
    return character.isalnum() or character == "_" or is_mark(character)


def is_mark(character: str) -> bool:
    """An accent or vowel sign. A variation selector only picks a glyph."""
    return character >= "\u0300" and category(character)[0] == "M" and not "\ufe00" <= character <= "\ufe0f"


def _is_unspaced(character: str) -> bool:
    return character >= "\u0e00" and any(low <= ord(character) <= high for low, high in _UNSPACED)
