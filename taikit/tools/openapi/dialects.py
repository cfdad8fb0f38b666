"""The keywords of JSON Schema 2020-12, and how older dialects spell them."""

import functools
import math
import re
from collections.abc import Callable
from typing import Any

from taikit.tools.definition import Schema
from taikit.tools.openapi.references import mapping, sequence, text

BASE64 = "The bytes, in base64."

_TYPES = ("string", "integer", "number", "boolean", "object", "array", "null")
_BINARY_MEDIA = ("application/octet-stream", "application/pdf", "application/zip", "image/", "audio/", "video/")
# Python compiles a POSIX class, and reads it as something else.
_POSIX_CLASS = re.compile(r"\[:[a-z]+:\]")
_MAY_REFUSE_NULL = frozenset({"$ref", "allOf", "anyOf", "oneOf", "not", "if", "const"})


@functools.lru_cache(maxsize=4096)
def compiles(pattern: str) -> bool:
    if _POSIX_CLASS.search(pattern):
        return False
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError, ValueError):
        return False
    return True


def _is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _is_count(value: Any) -> bool:
    return _is_number(value) and value >= 0 and value == int(value)


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value) and len(set(value)) == len(value)


def _is_type(value: Any) -> bool:
    return value in _TYPES or (_is_names(value) and bool(value) and all(name in _TYPES for name in value))


ANNOTATIONS: dict[str, type] = {
    **dict.fromkeys(("title", "description", "format", "contentEncoding", "contentMediaType"), str),
    "deprecated": bool,
    "examples": list,
    "default": object,
}
ASSERTIONS: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), _is_number),
    **{end + what: _is_count for end in ("min", "max") for what in ("Length", "Items", "Properties", "Contains")},
    "type": _is_type,
    "required": _is_names,
    "const": lambda value: True,
    "enum": lambda value: isinstance(value, list),
    "multipleOf": lambda value: _is_number(value) and value > 0,
    "pattern": lambda value: isinstance(value, str) and compiles(value),
    "uniqueItems": lambda value: isinstance(value, bool),
    "dependentRequired": lambda value: isinstance(value, dict) and all(map(_is_names, value.values())),
    **dict.fromkeys(("$dynamicRef", "$recursiveRef"), lambda value: False),
}
"""Whether a keyword's value is one that can be checked here."""

DATED = frozenset({"exclusiveMinimum", "exclusiveMaximum", "dependencies", "example", "items", "required"})
"""Keywords that have, or had, another form."""


def modernized(schema: Schema) -> Schema:
    schema = dict(schema)
    for exclusive, inclusive in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and inclusive in schema:
            schema[exclusive] = schema.pop(inclusive)
    if isinstance(schema.get("items"), list):
        schema["prefixItems"], schema["items"] = schema["items"], schema.get("additionalItems", True)
    if "dependencies" in schema:
        for name, needs in mapping(schema["dependencies"]).items():
            keyword = "dependentRequired" if isinstance(needs, list) else "dependentSchemas"
            schema[keyword] = {**mapping(schema.get(keyword)), name: needs}
    if "example" in schema:
        schema.setdefault("examples", [schema["example"]])
    if "required" in schema:
        names = (name for name in sequence(schema.pop("required")) if isinstance(name, str))
        if required := list(dict.fromkeys(names)):
            schema["required"] = required
    return schema


def holds_bytes(schema: Schema) -> bool:
    if schema.get("format") == "binary" or schema.get("type") == "file":
        return True
    return (
        "contentMediaType" in schema
        and "contentEncoding" not in schema
        and text(schema["contentMediaType"]).startswith(_BINARY_MEDIA)
    )


def as_base64(schema: Schema) -> Schema:
    """Arguments are JSON, so bytes come as base64, to which limits on the bytes do not apply."""
    kept = {key: schema[key] for key in ("title", "description", "contentMediaType") if key in schema}
    return noted(kept | {"type": "string", "format": "binary", "contentEncoding": "base64"}, BASE64)


def noted(schema: Schema, note: str) -> Schema:
    schema["description"] = f"{text(schema.get('description'))} {note}".strip()
    return schema


def or_null(schema: Schema) -> Schema:
    if not _MAY_REFUSE_NULL.isdisjoint(schema):
        notes = {key: schema.pop(key) for key in ANNOTATIONS if key in schema}
        return {"anyOf": [schema, {"type": "null"}], **notes}
    if "type" in schema:
        types = sequence(schema["type"]) or [schema["type"]]
        schema["type"] = list(dict.fromkeys([*types, "null"]))
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema


STRICT = frozenset({"oneOf", "not", "if", "maxContains", "unevaluatedProperties", "unevaluatedItems"})
"""Keywords that can refuse more when a schema beneath them refuses less."""


def loosen(schema: Schema, keyword: str) -> None:
    """Replace one of `STRICT` with what still holds when part of the schema is lost."""
    value = schema.pop(keyword)
    if keyword == "oneOf" and "anyOf" in schema:
        schema["allOf"] = [*schema.get("allOf", ()), {"anyOf": value}]
    elif keyword == "oneOf":
        schema["anyOf"] = value
    elif keyword == "if":
        schema.pop("then", None)
        schema.pop("else", None)
