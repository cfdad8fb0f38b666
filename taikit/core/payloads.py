"""What another system has posted: any JSON value, or a form."""

from typing import Any
from urllib.parse import parse_qsl

from taikit.core.documents import parse_body
from taikit.core.errors import Malformed
from taikit.core.operation import FORM, essence

MAX_FIELDS = 1000


def read_payload(body: bytes, content_type: str, max_depth: int) -> Any:
    """JSON is read as JSON whatever its type, since that of a plain `curl -d` is a form's. No body is `{}`."""
    media_type = essence(content_type)
    if not body.strip():
        return {}
    try:
        return parse_body(body, max_depth)
    except Malformed:
        if media_type not in (FORM, "multipart/form-data") or body.lstrip().startswith((b"{", b"[")):
            raise Malformed(f"malformed JSON body: it does not parse, or has more than {max_depth} levels") from None
    try:
        pairs = _multipart(body, content_type) if media_type != FORM else _url_encoded(body)
    except ValueError:
        raise Malformed(f"malformed form: it must be text in UTF-8, with at most {MAX_FIELDS} fields") from None
    values: dict[str, list[str]] = {}
    for name, value in pairs:
        values.setdefault(name, []).append(value)
    return {name: each if len(each) > 1 else each[0] for name, each in values.items()}


def _url_encoded(body: bytes) -> list[tuple[str, str]]:
    return parse_qsl(body.decode(), keep_blank_values=True, errors="strict", max_num_fields=MAX_FIELDS)


def _multipart(body: bytes, content_type: str) -> list[tuple[str, str]]:
    from email import message_from_bytes
    from email.message import Message
    from email.utils import collapse_rfc2231_value

    if body.count(b"\n--") > MAX_FIELDS:
        raise ValueError
    try:
        parts = message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body).get_payload()
    except RecursionError:
        raise ValueError from None
    pairs = []
    for part in parts if isinstance(parts, list) else [None]:
        name = part.get_param("name", header="content-disposition") if isinstance(part, Message) else None
        if not name or not isinstance(part, Message) or not isinstance(data := part.get_payload(decode=True), bytes):
            raise ValueError
        pairs.append((collapse_rfc2231_value(name), data.decode()))
    return pairs
