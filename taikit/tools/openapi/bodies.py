"""Choosing among the request bodies that an operation takes."""

import functools
from typing import Any

from taikit.apidoc.nodes import File
from taikit.core.operation import essence
from taikit.tools.definition import Schema
from taikit.tools.openapi import dialects
from taikit.tools.openapi.binding import Body, BodyKind, Field, is_json, is_text
from taikit.tools.openapi.conversion import Converter, Uses
from taikit.tools.openapi.parameters import collection_of, style_of
from taikit.tools.openapi.references import Located, mapping, text

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
BYTES = "application/octet-stream"

_PREFERRED: tuple[BodyKind, ...] = ("json", "form", "multipart", "text", "binary")
_ANY = ("*/*", "application/*")
_STAND_INS = {"json": JSON, "form": FORM, "multipart": MULTIPART, "text": "text/plain", "binary": BYTES}


def read_body(content: dict[str, Any], file: File, inputs: Converter, uses: Uses) -> tuple[Body, Schema]:
    """From the `content` of an OpenAPI 3 request body."""
    media_type = min(content, key=_rank, default=JSON)
    media, kind = mapping(content.get(media_type)), _kind(media_type)
    own: Uses = set()
    schema = inputs.convert(media.get("schema", True), file, own)
    if essence(media_type) in _ANY and _is_binary(schema, inputs):
        kind = "binary"
    body = Body(kind, _concrete(media_type) or _STAND_INS[kind])
    if kind == "binary":
        return body, dialects.as_base64({"contentMediaType": body.media_type})
    if kind == "text" and not any(_is_plain_string(part) for part in inputs.parts(schema)):
        return body, {"type": "string", "description": f"The body, as {body.media_type} text."}
    if kind in ("form", "multipart"):
        fields = {name: _field(mapping(each)) for name, each in mapping(media.get("encoding")).items()}
        body.fields = _with_files(fields, schema, inputs)
    uses |= own
    return body, schema


def read_form(declared: dict[str, Located], consumes: list[str], inputs: Converter, uses: Uses) -> tuple[Body, Schema]:
    """From the `formData` parameters of Swagger 2, by name."""
    properties = {name: inputs.convert(each, file, uses) for name, (each, file) in declared.items()}
    schema: Schema = {"type": "object", "properties": properties, "additionalProperties": False}
    if required := [name for name, (each, _) in declared.items() if each.get("required") is True]:
        schema["required"] = required
    lists = {name: each for name, (each, _) in declared.items() if each.get("type") == "array"}
    fields = _with_files({name: Field(*collection_of(each, "query")) for name, each in lists.items()}, schema, inputs)
    offered = set(map(essence, consumes))
    if (FORM not in offered and MULTIPART in offered) or any(field.binary for field in fields.values()):
        return Body("multipart", MULTIPART, fields), schema
    return Body("form", FORM, fields), schema


@functools.lru_cache(maxsize=256)
def _kind(media_type: str) -> BodyKind:
    name = essence(media_type)
    if is_json(name) or name in _ANY:
        return "json"
    if name == FORM:
        return "form"
    if name.startswith("multipart/"):
        return "multipart"
    return "text" if is_text(name) else "binary"


@functools.lru_cache(maxsize=256)
def _rank(media_type: str) -> tuple[bool, int, bool, str]:
    name = essence(media_type)
    return name in _ANY, _PREFERRED.index(_kind(name)), name != JSON, media_type


def _concrete(media_type: str) -> str | None:
    """The media type, if it can stand in a header."""
    fits = "/" in media_type and "*" not in media_type and media_type.isascii() and media_type.isprintable()
    return media_type.strip() if fits else None


def _field(encoding: dict[str, Any]) -> Field:
    if "style" in encoding or "explode" in encoding:
        return Field(*style_of(encoding, "query"))
    return Field(media_type=_concrete(text(encoding.get("contentType")).partition(",")[0]))


def _with_files(fields: dict[str, Field], schema: Schema, inputs: Converter) -> dict[str, Field]:
    for part in inputs.parts(schema):
        for name, each in part.get("properties", {}).items():
            items = [one["items"] for one in inputs.parts(each) if isinstance(one.get("items"), dict)]
            if any(_is_binary(one, inputs) for one in (each, *items)):
                declared = fields.get(name, Field()).media_type or _concrete(each.get("contentMediaType", ""))
                fields[name] = Field(media_type=declared, binary=True)
    return fields


def _is_binary(schema: Schema, inputs: Converter) -> bool:
    return any(part.get("format") == "binary" for part in inputs.parts(schema))


def _is_plain_string(schema: Schema) -> bool:
    return schema.get("type") == "string" and schema.get("format") != "binary"
