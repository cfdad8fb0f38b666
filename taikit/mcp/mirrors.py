"""Headers that repeat parts of a request for a proxy to route by. Each has to agree with the body."""

import base64
import re
from collections.abc import Iterator, Mapping
from typing import Any

from taikit.mcp.protocol import HEADER_MISMATCH, RpcError

Headers = Mapping[str, str]
"""By what follows `Mcp-`, in lower case."""

ANNOTATION = "x-mcp-header"


def require(headers: Headers, name: str, value: Any) -> None:
    sent = headers.get(name)
    if sent != value and not _agree(sent, value):
        raise RpcError(HEADER_MISMATCH, f"the header Mcp-{name.title()} is missing, or differs from the body")


def require_arguments(headers: Headers, schema: dict[str, Any], args: dict[str, Any]) -> None:
    for name, value in mirrored(schema, args):
        sent = headers.get(name)
        if not _agree(sent, value):
            raise RpcError(HEADER_MISMATCH, f"the header Mcp-{name.title()} is missing, or differs from its argument")


def mirrored(schema: dict[str, Any], args: Any) -> Iterator[tuple[str, Any]]:
    properties = schema.get("properties")
    for name, each in properties.items() if isinstance(properties, dict) else ():
        if isinstance(each, dict):
            value = args.get(name) if isinstance(args, dict) else None
            if isinstance(each.get(ANNOTATION), str):
                yield f"param-{each[ANNOTATION].lower()}", value
            elif "properties" in each:
                yield from mirrored(each, value)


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
        return (
            sent.partition(".")[0] == str(int(value))
            if re.fullmatch(r"-?\d+(\.0+)?", sent) and value == int(value)
            else False
        )
    return bool(sent == value)
