"""A request's path, query and body, as one validated input."""

import re
from typing import Any
from urllib.parse import parse_qsl

import msgspec

from taikit.context import Context
from taikit.core.documents import deeper_than
from taikit.core.errors import Invalid, Malformed
from taikit.core.fields import Request
from taikit.core.index import Field
from taikit.core.operation import Operation
from taikit.validation import validate

MAX_QUERY_FIELDS = 256

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def raw_path(target: str) -> str:
    """The path of a request line, still percent-encoded."""
    path = target.partition("?")[0]
    return path if path.startswith("/") else re.sub("^https?://[^/]*", "", path)


def read(ctx: Context, operation: Operation, parameters: dict[str, str], environ: dict[str, Any]) -> Request:
    query = environ["QUERY_STRING"]
    if operation.route.has_body:
        if query:
            raise Invalid.field("", "this route takes its input in a JSON body, not in the query", "query")
        data = _body(environ, ctx.settings.max_body_depth)
    else:
        data = _query(query, ctx.table.entries[operation.name].fields) if query else {}
    if parameters and isinstance(data, dict):
        if repeated := next((name for name in parameters if name in data), None):
            raise Invalid.field(repeated, "belongs in the path", "additionalProperties")
        data |= parameters
    return validate(operation, data)


def _body(environ: dict[str, Any], max_depth: int) -> Any:
    """JSON whatever the Content-Type, so that a plain `curl -d` works. waitress has held it to its size."""
    raw = environ["wsgi.input"].read()
    if not raw:
        return {}
    try:
        data = msgspec.json.decode(raw.removeprefix(b"\xef\xbb\xbf"))
    except (ValueError, RecursionError):
        raise Malformed("malformed request body") from None
    if raw.count(b"[") + raw.count(b"{") > max_depth and deeper_than(data, max_depth):
        raise Malformed("malformed request body")
    return data


def _query(query: str, fields: list[Field]) -> dict[str, Any]:
    try:
        pairs = parse_qsl(query, keep_blank_values=True, errors="strict", max_num_fields=MAX_QUERY_FIELDS)
    except ValueError:
        raise Malformed(f"the query must be percent-encoded UTF-8, with at most {MAX_QUERY_FIELDS} fields") from None
    by_name = {field.name: field for field in fields}
    given: dict[str, list[Any]] = {}
    for name, text in pairs:
        given.setdefault(name, []).append(_typed(text, by_name.get(name)))
    # A field that does not repeat but is given twice stays a list, which the contract then refuses.
    return {
        name: values if len(values) > 1 or (name in by_name and by_name[name].repeats) else values[0]
        for name, values in given.items()
    }


def _typed(text: str, field: Field | None) -> Any:
    if field and field.kind == "boolean":
        return _BOOLEANS.get(text.lower(), text)
    if field and field.kind == "integer" and re.fullmatch("-?[0-9]{1,30}", text):
        return int(text)
    return text
