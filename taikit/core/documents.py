"""JSON and YAML 1.2 as plain JSON data, within limits of depth and size."""

import math
import warnings
from typing import Any

import msgspec

from taikit.core.errors import Invalid, Malformed

MAX_DEPTH = 200
MAX_VALUES = 2_000_000


def parse_document(text: str, name: str) -> Any:
    """Dates and keys stay strings, so `on`, `2027-01-04` and `200:` mean what they would in JSON."""
    try:
        try:
            return _plain(msgspec.json.decode(text), name)
        except msgspec.DecodeError:
            return _plain(_load_yaml(text, name), name)
    except RecursionError:
        raise Invalid(f"{name} is nested too deeply") from None


def parse_body(raw: bytes, max_depth: int) -> Any:
    """The JSON of a request."""
    try:
        data = msgspec.json.decode(raw.removeprefix(b"\xef\xbb\xbf"))
    except (ValueError, RecursionError):
        raise Malformed("malformed request body") from None
    if raw.count(b"[") + raw.count(b"{") > max_depth and deeper_than(data, max_depth):
        raise Malformed("malformed request body")
    return data


def deeper_than(value: Any, limit: int) -> bool:
    level = [value]
    for _ in range(limit):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
        if not level:
            return False
    return any(isinstance(item, dict | list) for item in level)


def _load_yaml(text: str, name: str) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.constructor import SafeConstructor
    from ruamel.yaml.error import YAMLError

    class Constructor(SafeConstructor):
        pass

    for tag in ("timestamp", "binary", "value"):
        Constructor.add_constructor(f"tag:yaml.org,2002:{tag}", SafeConstructor.construct_scalar)
    reader = YAML(typ="safe", pure=True)
    reader.Constructor = Constructor
    try:
        with warnings.catch_warnings(action="ignore"):
            return reader.load(text)
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError, OverflowError) as error:
        # The library's own message quotes the text, which may hold a secret.
        mark = getattr(error, "problem_mark", None)
        where = f" (line {mark.line + 1}, column {mark.column + 1})" if mark else ""
        raise Invalid(f"{name} is not valid JSON or YAML{where}{_unseen(text, mark.line if mark else None)}") from None


def _unseen(text: str, line: int | None) -> str:
    """A cause that an editor does not show. The library may stop a line after it."""
    for each in text.split("\n")[max(0, line - 1) : line + 1] if line is not None else ():
        if "\xa0" in each:
            return ": there is a no-break space near it, so put a plain one in its place"
        if each.lstrip(" ").startswith("\t") and not text.lstrip().startswith(("{", "[")):
            return ": indent with spaces, not tabs"
    return ""


def _plain(document: Any, name: str) -> Any:
    """A copy with string keys, and null for NaN and infinity. Counting values stops aliases that multiply."""
    budget = MAX_VALUES

    def copy(value: Any, depth: int) -> Any:
        nonlocal budget
        budget -= 1
        if budget < 0 or depth > MAX_DEPTH:
            raise Invalid(f"{name} has more than {MAX_VALUES:,} values or {MAX_DEPTH} levels")
        if isinstance(value, dict):
            return {_whole(_key(key), name): copy(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple | set):
            return [copy(item, depth + 1) for item in value]
        if isinstance(value, str):
            return _whole(value, name)
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return copy(document, 0)


def _whole(text: str, name: str) -> str:
    """The YAML library leaves the two escapes of one character, such as `\\ud83d\\ude00`, as two halves."""
    try:
        return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise Invalid(f"{name} has a \\u escape that is half of a character: remove it") from None


def _key(key: Any) -> str:
    return key if isinstance(key, str) else msgspec.json.encode(key).decode()
