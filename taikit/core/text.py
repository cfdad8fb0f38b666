"""Bytes to text, for every file that a user hands us."""

from typing import TYPE_CHECKING

from taikit.core.errors import Invalid

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

# What editors and operating systems really write. Rarer code pages win by accident on short files.
_ENCODINGS = [
    *("ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "latin_1", "koi8_r"),
    *("gb18030", "big5", "cp932", "euc_jp", "cp949"),
]


def decode(data: bytes) -> str | None:
    """The text that `data` holds, or None if it is text in no encoding."""
    match = _detect(data)
    return None if match is None else str(match)


def encoding_of(data: bytes) -> str | None:
    """For a file too large to decode whole: the encoding in which to read on from this start of it."""
    match = _detect(data)
    return None if match is None else match.encoding.replace("ascii", "utf_8")


def _detect(data: bytes) -> "CharsetMatch | None":
    from charset_normalizer import from_bytes

    return from_bytes(data, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()


def read_text(path: str) -> str:
    """A small file that the user named, such as settings or a request."""
    try:
        with open(path, "rb") as file:
            return require_text(file.read(), path)
    except OSError as error:
        raise Invalid(f"cannot read {path}: {error.strerror}") from None


def require_text(data: bytes, name: str) -> str:
    text = decode(data)
    if text is None:
        raise Invalid(f"{name} is not text")
    return text
