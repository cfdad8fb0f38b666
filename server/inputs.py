"""A request's path, query and body, as one validated input."""

import functools
import re
from typing import Any
from urllib.parse import parse_qsl, quote_from_bytes

import msgspec

from taikit.context import Context
from taikit.core.documents import parse_body
from taikit.core.errors import Invalid, Malformed, NotFound
from taikit.core.fields import Request
from taikit.core.index import Field
from taikit.core.operation import FORM, Operation, essence
from taikit.core.placing import placing_of

MAX_QUERY_FIELDS = 256

_ASCII = bytes(range(128))
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def raw_path(target: str) -> str:
    """The path of a request line, still percent-encoded."""
    path = target.partition("?")[0]
    return path if path.startswith("/") else re.sub("(?i)^https?://[^/]*", "", path)


def read(ctx: Context, operation: Operation, parameters: dict[str, str], environ: dict[str, Any]) -> Request:
    query = environ["QUERY_STRING"]
    if operation.protocol:
        return _sent(operation, parameters, environ)
    if operation.route.has_body:
        if query:
            raise Invalid.field("", "this route takes its input in a JSON body, not in the query", "query")
        data = _body(environ, ctx.settings.max_body_depth)
    else:
        data = _query(query, ctx.table.entry(operation.name).fields) if query else {}
    if parameters and isinstance(data, dict):
        if repeated := next((name for name in parameters if name in data), None):
            raise Invalid.field(repeated, "belongs in the path", "additionalProperties")
        data |= parameters
    # With no field, there is nothing on which the type and the contract could differ.
    return ctx.table.accept(operation, data, by_contract=data != {})


def _body(environ: dict[str, Any], max_depth: int) -> Any:
    """JSON whatever the Content-Type, so that a plain `curl -d` works. waitress has held it to its size."""
    raw = environ["wsgi.input"].read()
    return parse_body(raw, max_depth) if raw else {}


def _query(query: str, fields: list[Field]) -> dict[str, Any]:
    by_name = {field.name: field for field in fields}
    given: dict[str, list[Any]] = {}
    for name, text in _pairs(query, "query", blanks=True):
        given.setdefault(name, []).append(_typed(text, by_name.get(name)))
    # A field that does not repeat but is given twice stays a list, which the contract then refuses.
    return {
        name: values if len(values) > 1 or (name in by_name and by_name[name].repeats) else values[0]
        for name, values in given.items()
    }


def _pairs(text: str, what: str, *, blanks: bool) -> list[tuple[str, str]]:
    try:
        return parse_qsl(text, keep_blank_values=blanks, errors="strict", max_num_fields=MAX_QUERY_FIELDS)
    except ValueError:
        raise Malformed(f"the {what} must be percent-encoded UTF-8, with at most {MAX_QUERY_FIELDS} fields") from None


def _sent(operation: Operation, parameters: dict[str, str], environ: dict[str, Any]) -> Request:
    placing = placing_of(operation)
    data: dict[str, Any] = {}
    if placing.body:
        data[placing.body] = environ["wsgi.input"].read()
    if placing.fields:
        is_form = operation.route.has_body and not placing.body
        data |= _fields(_form(environ) if is_form else environ["QUERY_STRING"], placing.fields)
    for name, header in placing.headers.items():
        key = _environ_key(header)
        if header.endswith("*"):
            data[name] = {rest: environ[each] for each, rest in _named_like(key[:-1], tuple(environ))}
        elif key in environ:
            data[name] = environ[key]
    try:
        return msgspec.convert(data | parameters, operation.request)
    except msgspec.ValidationError:
        # Every other field is any text.
        raise NotFound("no route has that path: /openapi.json lists them") from None


@functools.cache
def _environ_key(header: str) -> str:
    key = header.upper().replace("-", "_")
    return key if key == "CONTENT_TYPE" else f"HTTP_{key}"


@functools.lru_cache(maxsize=32)
def _named_like(start: str, keys: tuple[str, ...]) -> list[tuple[str, str]]:
    """A client sends the same headers each time."""
    return [(key, key[len(start) :].lower().replace("_", "-")) for key in keys if key.startswith(start)]


def _form(environ: dict[str, Any]) -> str:
    if essence(environ.get("CONTENT_TYPE", "")) != FORM:
        raise Malformed(f"the body must be of type {FORM}")
    # `curl -d` sends letters as they are typed, so what is not ASCII is escaped here, and decoded with the rest.
    return quote_from_bytes(environ["wsgi.input"].read(), safe=_ASCII)


def _fields(text: str, repeats: dict[str, bool]) -> dict[str, Any]:
    """As OAuth has it: an empty value is none, and a field is not given twice."""
    data: dict[str, Any] = {}
    for name, value in _pairs(text, "query or form", blanks=False):
        if repeats.get(name):
            data.setdefault(name, []).append(value)
        elif name in data:
            raise Malformed(f"{name} is given more than once")
        elif name in repeats:
            data[name] = value
    return data


def _typed(text: str, field: Field | None) -> Any:
    if field and field.kind == "boolean":
        return _BOOLEANS.get(text.lower(), text)
    if field and field.kind == "integer" and re.fullmatch("-?[0-9]{1,30}", text):
        return int(text)
    if field and field.kind == "number" and re.fullmatch(r"-?[0-9]{1,30}(\.[0-9]{1,30})?(e[+-]?[0-9]{1,2})?", text):
        return float(text)
    return text
