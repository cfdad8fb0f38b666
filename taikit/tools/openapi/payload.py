"""The `body` argument as the bytes of a request."""

import base64
import hashlib
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import msgspec

from taikit.core.errors import Invalid
from taikit.core.operation import essence
from taikit.tools.openapi import styles
from taikit.tools.openapi.binding import Body, Field, is_json

Part = tuple[str, bytes, str | None]
"""A name, its content, and the media type if it is not plain text."""

_BREAKS_QUOTES = re.compile(r'["\\\x00-\x1f\x7f]')


def encode_body(body: Body, value: Any) -> tuple[str, bytes]:
    """The Content-Type and the content."""
    if body.kind == "json":
        return body.media_type, msgspec.json.encode(value)
    if body.kind == "text":
        declared = "charset" in body.media_type.lower() or essence(body.media_type).startswith("text/")
        content = styles.scalar(value).encode()
        relabel = declared and not content.isascii()
        return f"{essence(body.media_type)}; charset=utf-8" if relabel else body.media_type, content
    if body.kind == "binary":
        return body.media_type, _decoded(value, "args.body")
    if not isinstance(value, dict):
        raise Invalid.field("args.body", "must be of type object", "type")
    fields = [(name, item, body.fields.get(name, Field())) for name, item in value.items() if item is not None]
    if body.kind == "form":
        return body.media_type, "&".join(pair for field in fields for pair in _form_pairs(*field)).encode()
    parts = [_disposed(part, field.binary) for name, item, field in fields for part in _parts(name, item, field)]
    # No content can hold its own hash, so none can end its part early.
    boundary = hashlib.sha256(b"".join(parts)).hexdigest()[:40]
    content = b"".join(b"--%b\r\n%b\r\n" % (boundary.encode(), part) for part in parts)
    return f"{essence(body.media_type)}; boundary={boundary}", content + f"--{boundary}--\r\n".encode()


def _form_pairs(name: str, value: Any, field: Field) -> list[str]:
    if field.style:
        pairs = styles.pairs(name, value, field.style, field.explode, lambda text: quote(text, safe=""))
    else:
        pairs = [(key, quote(content, safe="")) for key, content, _ in _parts(name, value, field)]
    return [f"{quote(key, safe='')}={item}" for key, item in pairs]


def _parts(name: str, value: Any, field: Field) -> Iterator[Part]:
    if field.style:
        for key, text in styles.pairs(name, value, field.style, field.explode, str):
            yield key, text.encode(), None
    elif field.binary:
        for item in styles.items_of(value):
            yield name, _decoded(item, f"args.body.{name}"), field.media_type or "application/octet-stream"
    elif field.media_type and is_json(field.media_type):
        yield name, msgspec.json.encode(value), field.media_type
    else:
        for item in styles.items_of(value):
            nested = isinstance(item, dict | list)
            yield name, styles.scalar(item).encode(), "application/json" if nested else field.media_type


def _disposed(part: Part, is_file: bool) -> bytes:
    name, content, media_type = part
    name = _BREAKS_QUOTES.sub(lambda match: quote(match[0]), name)
    # Servers tell a file from a field by its having a file name.
    head = f'Content-Disposition: form-data; name="{name}"' + (f'; filename="{name}"' if is_file else "")
    if media_type:
        head += f"\r\nContent-Type: {media_type}"
    return f"{head}\r\n\r\n".encode() + content


def _decoded(value: Any, path: str) -> bytes:
    try:
        return base64.b64decode("".join(str.split(value)), validate=True)
    except (TypeError, ValueError):
        raise Invalid.field(path, "must be base64", "contentEncoding") from None
