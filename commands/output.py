"""Writing to stdout and stderr. Stored text passes through here, and cannot send control codes."""

import os
import re
import sys
from collections.abc import Iterable
from itertools import islice
from typing import Any, TextIO

import msgspec

from taikit.core.errors import Invalid, TaikitError, Unavailable

SAID_NO = 1
BAD_INPUT = 2
NOT_DONE = 3

# Control characters but tab and line feed, and those that reorder text.
_CONTROLS = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069"


def harmless(text: str) -> str:
    """Text whose control characters are shown as escapes."""
    if text.replace("\n", "").isprintable():
        return text
    return re.sub(f"[{_CONTROLS}]", lambda found: found[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    return text.replace("\n", "\\n")


def as_json(value: Any) -> str:
    encoded = msgspec.json.encode(value)
    text = (msgspec.json.format(encoded) if sys.stdout.isatty() else encoded).decode()
    if text.isascii() and "\x7f" not in text:
        return text
    # JSON is UTF-8. Where stdout is not, and for controls, its own escapes say the same.
    unsafe = _CONTROLS if sys.stdout.encoding.lower() == "utf-8" else "\x7f-\U0010ffff"
    return re.sub(
        f"[{unsafe}]", lambda found: "\\u" + found[0].encode("utf-16-be").hex(" ", 2).replace(" ", "\\u"), text
    )


def write(lines: Iterable[str]) -> None:
    try:
        _emit(sys.stdout, lines)
    except OSError as error:
        raise Unavailable(f"the output could not be written: {error.strerror}") from None


def write_part(data: bytes) -> None:
    """As it is, and at once."""
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except OSError as error:
        _give_up(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            raise Unavailable(f"the output could not be written: {error.strerror}") from None


def notices(lines: Iterable[str]) -> None:
    try:
        _emit(sys.stderr, lines)
    except OSError:
        return


def failure(error: TaikitError, *, as_json: bool) -> int:
    """Print a failure, and give its exit status."""
    if as_json:
        write([_envelope(error)])
    else:
        notices([f"error: {error.with_id}"])
    return BAD_INPUT if error.code in ("validation", "not-found", "too-large") else NOT_DONE


def _envelope(error: TaikitError) -> str:
    # A message may name an argument whose bytes were not UTF-8.
    return as_json(error.envelope() | {"error": error.message.encode(errors="backslashreplace").decode()})


def _emit(stream: TextIO, lines: Iterable[str]) -> None:
    try:
        remaining = iter(lines)
        while batch := list(islice(remaining, 1000)):
            stream.write(harmless("\n".join(batch)) + "\n")
        stream.flush()
    except OSError as error:
        _give_up(stream)
        # A reader that has had enough is no failure.
        if not isinstance(error, BrokenPipeError):
            raise


def _give_up(stream: TextIO) -> None:
    """What is left in the buffer must not fail again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def save(path: str, document: bytes) -> None:
    try:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "wb") as file:
            file.write(document)
    except OSError as error:
        raise Invalid(f"cannot write {path}: {error.strerror}") from None
