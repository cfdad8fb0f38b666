"""Text as the terms that `recall` ranks by. A change here has to put every doc and record back in the backlog."""

import functools
import re
import string
import threading
import unicodedata
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from taikit.core.folding import fold
from taikit.core.regex import regex

MAX_TERM = 64
MAX_PHRASES = 64
MAX_CACHED = 200_000

Phrase = str
"""One term, or several that have to stand together."""

_STOP_WORDS = """
a about above after again all also am an and any anyone anything are as at be because been before being below between
both but by can could did do does doing dont during each for from had has have having he her here him his how i if in
into is it its itself just may me might more most must my no nor not of off on once only or other our out over own same
shall she should so some such than that the their them then there these they this those through to too under until up
us very was we were what when where whether which while who whom whose why will with would you your
"""

_SEPARATORS = bytes(byte for byte in range(128) if chr(byte) not in string.ascii_letters + string.digits + "'")
_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))
# Scripts that are written without spaces, and Korean, whose words carry their particles.
_UNSPACED = regex(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]"
)
_ACCENT = regex("[\u0300-\u036f]")
_HUMP = regex("(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Za-z]{4})(?=[0-9]{1,4}$)")

_stemming = threading.Lock()


class _Terms(dict[bytes, str]):
    """What a token is indexed as. `maxConnections` is also found by its parts."""

    def __missing__(self, token: bytes) -> str:
        if len(self) > MAX_CACHED:
            self.clear()
        word = token.decode(errors="replace")
        parts = _HUMP.split(word) if len(word) <= MAX_TERM and not (word.islower() and word.isalpha()) else ()
        unnumbered = [word.rstrip(string.digits)] if len(parts) > 2 and parts[-1].isdigit() else []
        self[token] = found = " ".join(_stems(" ".join([word, *unnumbered, *parts]) if len(parts) > 1 else word))
        return found


_indexed = _Terms()


def terms(text: str) -> str:
    """The terms of a text, in order, with a space between them."""
    return " ".join(filter(None, map(_indexed.__getitem__, _tokens(text))))


def typed_terms(text: str) -> list[str]:
    return [term for token in _tokens(text) for term in _stems(token.decode())]


def phrases(query: str) -> list[Phrase]:
    """What to look for, whatever was typed. Words such as `the` count only if there is nothing else."""
    found = list(dict.fromkeys(phrase for word in query.split() for phrase in _spellings(word)))
    return ([phrase for phrase in found if phrase not in stop_terms()] or found)[:MAX_PHRASES]


@functools.cache
def stop_terms() -> frozenset[str]:
    return frozenset(typed_terms(_STOP_WORDS))


def _spellings(word: str) -> Iterator[Phrase]:
    yield from _phrases(typed_terms(word))
    # `getUserById` may be written `get_user_by_id`.
    if word.isalpha() and word[0].islower() and len(parts := _HUMP.split(word)) > 1:
        yield " ".join(typed_terms(" ".join(parts[:MAX_PHRASES])))


def _phrases(parts: list[str]) -> Iterator[Phrase]:
    """For one typed word. `10.0.0.5` is looked for whole, `read-only` also by its parts, and 数据迁移 by its pairs."""
    unspaced = [bool(_UNSPACED.match(part)) for part in parts]
    if len(parts) > 1 and any(unspaced):
        yield from (" ".join(pair) for at, pair in enumerate(pairwise(parts)) if unspaced[at] and unspaced[at + 1])
        beside = [False, *unspaced, False]
        yield from (part for at, part in enumerate(parts) if not (unspaced[at] and (beside[at] or beside[at + 2])))
    elif parts:
        yield " ".join(parts[:MAX_PHRASES])
        yield from (part for part in parts if len(part) > 1 and (not part.isdigit() or len(part) > 3))


def _tokens(text: str) -> list[bytes]:
    """A possessive's ending goes, and any other apostrophe joins."""
    spaced = f"{text} ".replace("\u2019", "'").encode(errors="replace").translate(_TO_SPACES)
    return spaced.replace(b"'s ", b" ").replace(b"'", b"").split()


def _stems(text: str) -> list[str]:
    folded = fold(text)
    if not folded.isascii():
        composed = unicodedata.normalize("NFC", _ACCENT.sub("", folded))
        kept = "".join(each if unicodedata.category(each)[0] in "LMN" else " " for each in composed)
        folded = _UNSPACED.sub(r" \g<0> ", kept)
    with _stemming:
        return [
            _stemmer().stemWord(word) if len(word) > 2 else word
            for word in re.findall(rf"(\S{{1,{MAX_TERM}}})\S*", folded)
        ]


@functools.cache
def _stemmer() -> Any:
    from Stemmer import Stemmer

    # Porter's algorithm is frozen, so an upgrade of the library cannot part queries from what is indexed.
    return Stemmer("porter", 0)
