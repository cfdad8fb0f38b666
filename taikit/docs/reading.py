"""Reading what a survey found."""

import io
import os
import re
import stat
from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import Meta

from taikit.core.fields import PRINTABLE, About, Lane, Record, Shaped
from taikit.core.folding import fold, sieve
from taikit.core.settings import MIB
from taikit.core.text import decode, encoding_of, unpadded, whole_characters
from taikit.docs.lanes import own_lane
from taikit.docs.passage import Passage
from taikit.docs.stamps import UNKNOWN
from taikit.docs.walk import Entry, State

MAX_STORED_BYTES = 16 * MIB
BLOCK = 2 * MIB
# This much stays in the processor's cache from one pass over it to the next.
GLANCE = 128 * 1024
# Longer than any private key, so that one which straddles two blocks is still recognised.
OVERLAP = 32 * 1024

RelativePath = Annotated[
    str,
    Shaped(r"(?!/|(?:[^\x00]*/)?\.\.?(?:/|$))[^\x00]+", "a relative path with no . or .. in it"),
    Meta(max_length=8192),
]


class File(Record, kw_only=True, forbid_unknown_fields=True):
    """A file as it was read, or the reason that it was not."""

    path: Annotated[RelativePath, About("From the root. A skipped folder's ends in a slash.")]
    text: str = ""
    state: State = "text"
    stamp: Annotated[int, Meta(ge=-(2**53), le=2**53), About("Any number that changes with the file.")] = UNKNOWN
    size: Annotated[int, Meta(ge=0, le=2**53)] = 0
    lane: Annotated[Lane | None, About("Its own lane, where that is not its root's.")] = None
    link: Annotated[str | None, About("What it points to, if it is a symbolic link.")] = None
    notice: Annotated[
        Annotated[str, Shaped(f"{PRINTABLE}{{1,300}}", "one short line")] | None, About("For the user.")
    ] = None


def read(entry: Entry) -> File:
    file = File(path=entry.path, stamp=entry.stamp, lane=entry.lane, link=entry.link)
    if entry.state:
        file.state = entry.state
        return file
    try:
        data, file.size = _content(entry.location)
    except OSError:
        # No stamp, so that it is tried again.
        file.state, file.stamp = "unreadable", UNKNOWN
        return file
    content = unpadded(data)
    text = decode(content)
    if _is_binary(content, text):
        file.state = "binary"
    elif text is None:
        file.state = "undecodable"
    else:
        text = tidy(text)
        file.lane, file.notice = own_lane(
            entry.path, text, entry.lane, os.path.realpath(entry.location) if entry.link else ""
        )
        if max(file.size, len(data)) > MAX_STORED_BYTES:
            file.state = "large"
        else:
            file.text = text
    return file


def stream_passages(location: str, path: str) -> Iterator[Passage]:
    """A large file, a block of whole lines at a time. Raises OSError if it cannot be read."""
    with open(_open(location)[0], "rb") as stream:
        head = whole_characters(stream.read(BLOCK))
        stream.seek(0)
        newline = "\n" if b"\n" in head else None
        with io.TextIOWrapper(stream, encoding_of(head) or "utf-8", errors="replace", newline=newline) as text:
            first_line, preceding = 1, ""
            while block := tidy(text.read(BLOCK) + text.readline()):
                yield Passage(block, path, first_line=first_line, preceding=preceding)
                first_line += block.count("\n")
                preceding = block[-OVERLAP:]


def lacks(location: str, needles: Sequence[str]) -> bool:
    """Whether a large file is plain ASCII with none of the needles. That is quicker told than searched."""
    sieves = list(map(sieve, needles))
    with open(_open(location)[0], "rb") as stream:
        while block := stream.read(GLANCE) + stream.readline(BLOCK):
            is_whole = block.endswith(b"\n") or not stream.peek(1)
            if not is_whole or not block.isascii() or 0 in block:
                return False
            folded = fold(block.decode("latin-1"))
            if any(may_hold(folded) for may_hold in sieves):
                return False
    return True


def tidy(text: str) -> str:
    """Lines end in a line feed, and are numbered as editors and grep number them."""
    text = _narrowed(text)
    if "\r" in text:
        text = text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")
    return text.removeprefix("\ufeff").replace("\0", " ")


def _narrowed(text: str) -> str:
    """PowerShell's >> adds UTF-16 to a file of any encoding, which puts a NUL after each ASCII character."""
    return re.sub(r"(?:[\t-~]\0){4,}", lambda run: run[0][::2], text) if "\0" in text else text


def _open(location: str) -> tuple[int, int]:
    """A descriptor, and the file's size."""
    # Should the file have become a FIFO since it was surveyed, this does not wait for a writer.
    descriptor = os.open(location, os.O_RDONLY | os.O_NONBLOCK)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise OSError("not a regular file")
    except OSError:
        os.close(descriptor)
        raise
    return descriptor, status.st_size


def _content(location: str) -> tuple[bytes, int]:
    """A file's bytes, or only the first of a large one, and its size."""
    descriptor, size = _open(location)
    try:
        if size > MAX_STORED_BYTES:
            return whole_characters(os.read(descriptor, BLOCK)), size
        data = os.read(descriptor, size + 1)
        if len(data) == size:
            return data, size
        # It may be growing, or be one of the kernel's files, whose size says nothing.
        while len(data) <= MAX_STORED_BYTES and (more := os.read(descriptor, max(len(data) - size, 4096))):
            data += more
        return data, size
    finally:
        os.close(descriptor)


def _is_binary(data: bytes, text: str | None) -> bool:
    """It has a NUL, and is either text in no encoding or over a tenth control characters."""
    if b"\0" not in data:
        return False
    if text is None:
        return True
    text = _narrowed(text)
    controls = len(text) - len(re.sub(r"[\x00-\x07\x0e-\x1a\x1c-\x1f\x7f-\x9f]+", "", text))
    return controls > max(2, len(text) // 10)
