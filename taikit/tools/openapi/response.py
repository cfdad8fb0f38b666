"""An upstream's reply as JSON data, whatever its document promised."""

import base64
import re
from contextlib import suppress
from typing import Any

import msgspec

from taikit.core.documents import MAX_DEPTH, deeper_than
from taikit.core.operation import essence
from taikit.tools.openapi.binding import is_json, is_text

_CHARSET = re.compile(r';\s*charset\s*=\s*"?([\w.:-]+)', re.IGNORECASE)


def read_response(content_type: str, body: bytes) -> Any:
    if not body:
        return None
    holds_json = is_json(content_type)
    if not (holds_json or is_text(content_type)):
        media_type = essence(content_type).encode(errors="replace").decode() or "application/octet-stream"
        return {"mediaType": media_type, "base64": base64.b64encode(body).decode()}
    text = _decode(body, _CHARSET.search(content_type))
    if holds_json:
        with suppress(msgspec.DecodeError, RecursionError):
            data = msgspec.json.decode(text)
            # What is nested more deeply might not be encoded again.
            if not deeper_than(data, MAX_DEPTH):
                return data
    return text


def _decode(body: bytes, charset: re.Match[str] | None) -> str:
    if charset:
        with suppress(LookupError, ValueError):
            # Some codecs yield lone surrogates, which JSON cannot carry.
            body = body.decode(charset[1], "replace").encode(errors="replace")
    return body.decode(errors="replace").removeprefix("\ufeff")
