"""Bytes to text, for every file that a user hands us."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator

from taikit.core.errors import Invalid

SAMPLE = 2 * 1024 * 1024

# What editors and operating systems really write. Rarer code pages win by accident on short files.
_ENCODINGS = [
    *("utf_16", "utf_32", "cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "latin_1"),
    *("koi8_r", "gb18030", "big5", "cp932", "euc_jp", "cp949"),
]
# With no byte-order mark, these would make CJK of any even number of bytes. Real text in them has NULs.
_WITH_NULS = ["utf_16_le", "utf_16_be", "utf_32_le", "utf_32_be"]


def decode(data: bytes) -> str | None:
    """The text that `data` holds, or None if it is text in no encoding."""
    encoding = encoding_of(data)
    if encoding is None:
        return None
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        # Where UTF-8 has a stray byte, an older editor wrote it.
        strays = dict(enumerate(bytes(range(0x80, 0x100)).decode("cp1252", "replace"), 0xDC80))
        text = data.decode(encoding, "surrogateescape").translate(strays)
    return text.removeprefix("\ufeff")


def encoding_of(data: bytes) -> str | None:
    # The detector scores how much a reading looks like prose, and so misreads short UTF-8 with symbols in it.
    if _is_mostly_utf8(unpadded(data)):
        return "utf_8"
    from charset_normalizer import from_bytes

    candidates = _ENCODINGS + _WITH_NULS if b"\0" in data else _ENCODINGS
    match = from_bytes(data, cp_isolation=candidates, preemptive_behaviour=False).best()
    return None if match is None else match.encoding


def unpadded(data: bytes) -> bytes:
    """Without the NULs that a crash leaves after a file's last line."""
    lines = data.rstrip(b"\0")
    return lines if len(lines) < len(data) and lines.endswith(b"\n") and b"\0" not in lines else data


def _is_mostly_utf8(data: bytes) -> bool:
    """It has few NULs, and at least as many characters beyond ASCII as bytes that are not UTF-8."""
    if (0 in data and data.count(0) * 4 > len(data)) or data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        return False
    if data.isascii():
        return True
    valid = data.decode(errors="ignore")
    return len(data) - len(valid.encode()) <= len(valid) - len(valid.encode("ascii", "ignore"))


def read_text(path: str) -> str:
    """A small file that the user named, such as settings or a request."""
    try:
        with open(path, "rb") as file:
            return require_text(file.read(), path)
    except OSError as error:
        raise Invalid(f"cannot read {path}: {error.strerror}") from None


def with_line_feeds(text: str) -> str:
    """`splitlines` would also break at characters that a quoted value may hold."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_lines(path: str) -> Iterator[str]:
    """A file of any size that the user named."""
    try:
        with open(path, "rb") as file:
            head = whole_characters(file.read(SAMPLE))
        with open(path, encoding=encoding_of(head) or "utf-8") as text:
            yield from (line.removeprefix("\ufeff") for line in text)
    except OSError as error:
        raise Invalid(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise Invalid(f"{path} is not text in one encoding") from None


def whole_characters(head: bytes) -> bytes:
    """The start of a file, cut where no character of any encoding is cut."""
    return head[: next((end for end in range(len(head) // 4 * 4, 0, -4) if head[end - 2 : end].isascii()), len(head))]


def require_text(data: bytes, name: str) -> str:
    text = decode(data)
    if text is None:
        raise Invalid(f"{name} is not text")
    return text
