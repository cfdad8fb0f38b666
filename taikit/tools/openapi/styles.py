"""Values as the text of a path, query, header or cookie, by OpenAPI's table of styles."""

from collections.abc import Callable, Iterator
from typing import Any

import msgspec

Escape = Callable[[str], str]

_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}


def scalar(value: Any) -> str:
    """What is nested more deeply than a style can say goes as JSON."""
    if isinstance(value, str):
        return value
    # JSON Schema takes 5.0 for an integer, and an upstream's parser may not.
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return "" if value is None else as_json(value)


def as_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def expand(name: str, value: Any, style: str, explode: bool, escape: Escape) -> str:
    """For a path or a header."""
    if style == "matrix":
        named = pairs(name, value, style, explode, escape) or [(name, "")]
        return "".join(f";{escape(key)}={item}" if item else f";{escape(key)}" for key, item in named)
    prefix = "." if style == "label" else ""
    if explode and isinstance(value, dict):
        members = (f"{escape(key)}={escape(scalar(item))}" for key, item in value.items())
        return prefix + (prefix or ",").join(members)
    if explode and prefix and isinstance(value, list):
        return prefix + prefix.join(escape(scalar(item)) for item in value)
    return prefix + _joined(value, style, escape)


def pairs(name: str, value: Any, style: str, explode: bool, escape: Escape) -> list[tuple[str, str]]:
    """For a query, a cookie or a form: names as they are, and escaped values."""
    if style == "deepObject":
        return [(key, escape(scalar(item))) for key, item in _leaves(name, value)]
    if explode and isinstance(value, dict | list):
        members = value.items() if isinstance(value, dict) else [(name, value)]
        return [(key, escape(scalar(item))) for key, member in members for item in items_of(member)]
    return [(name, _joined(value, style, escape))]


def items_of(value: Any) -> list[Any]:
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]


def _joined(value: Any, style: str, escape: Escape) -> str:
    if style == "json":
        return escape(as_json(value))
    if isinstance(value, dict):
        value = [part for member in value.items() for part in member]
    if not isinstance(value, list):
        return escape(scalar(value))
    delimiter = escape(_DELIMITERS[style]) if style in _DELIMITERS else ","
    return delimiter.join(escape(scalar(item)) for item in value)


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(f"{name}[{key}]", item)
    elif value is not None:
        yield name, value
