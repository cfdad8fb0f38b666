"""Headers that repeat parts of a request for a proxy to route by. Each has to agree with the body."""

import base64
import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from taikit.mcp.protocol import HEADER_MISMATCH, RpcError

Headers = Mapping[str, str]
"""By what follows `Mcp-`, in lower case."""

ANNOTATION = "x-mcp-header"

_NEVER_WRAPPED = ("protocol-version", "method")
_MIRRORABLE = ("string", "integer", "boolean")


def require(headers: Headers, name: str, value: Any) -> None:
    sent = headers.get(name)
    if not (sent == value if name in _NEVER_WRAPPED else _agree(sent, value)):
        raise RpcError(HEADER_MISMATCH, f"the header Mcp-{name.title()} is missing, or differs from the body")


def require_arguments(headers: Headers, schema: dict[str, Any], args: dict[str, Any]) -> None:
    # Most tools mirror nothing, and their schemas are not searched any further.
    for name, value in mirrored(sound(schema), args) if any(mirrored(schema, None)) else ():
        require(headers, name, value)


def sound(schema: dict[str, Any]) -> dict[str, Any]:
    """Without its annotations, if any of them is not valid. A client would leave the whole tool out."""
    annotations = msgspec.json.encode(schema).count(b'"%s":' % ANNOTATION.encode())
    return dict(_unannotated(schema)) if annotations and annotations != len(dict(mirrored(schema, None))) else schema


def mirrored(schema: dict[str, Any], args: Any) -> Iterator[tuple[str, Any]]:
    """The header of each valid annotation, and its argument."""
    properties = schema.get("properties")
    for name, each in properties.items() if isinstance(properties, dict) else ():
        if isinstance(each, dict):
            header, value = each.get(ANNOTATION), args.get(name) if isinstance(args, dict) else None
            # MCP allows more in a name, but waitress and nginx drop a header that has an underscore.
            if isinstance(header, str) and re.fullmatch("[A-Za-z0-9-]+", header) and each.get("type") in _MIRRORABLE:
                yield f"param-{header.lower()}", value
            elif "properties" in each:
                yield from mirrored(each, value)


def encoded(value: Any) -> str:
    """As a client sends it."""
    text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    is_plain = text.isascii() and text.isprintable() and text == text.strip() and not text.startswith("=?")
    return text if is_plain else f"=?base64?{base64.b64encode(text.encode()).decode()}?="


def _unannotated(schema: Any) -> Any:
    if isinstance(schema, list):
        return list(map(_unannotated, schema))
    if not isinstance(schema, dict):
        return schema
    # An object under that name is the schema of a property that is so called.
    return {name: _unannotated(at) for name, at in schema.items() if name != ANNOTATION or isinstance(at, dict)}


def _agree(sent: str | None, value: Any) -> bool:
    if sent is None or value is None:
        return sent is value
    if wrapped := re.fullmatch(r"=\?base64\?(.*)\?=", sent):
        try:
            sent = base64.b64decode(wrapped[1], validate=True).decode()
        except ValueError:
            return False
    elif not sent.isascii():
        return False
    if isinstance(value, bool):
        return sent == str(value).lower()
    if isinstance(value, int | float):
        return value == int(value) and re.fullmatch(rf"{int(value)}(\.0+)?", sent) is not None
    return bool(sent == value)
