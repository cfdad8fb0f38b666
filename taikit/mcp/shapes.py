"""A tool as MCP describes it. Clients drop a whole list over one schema that they dislike, and refuse a result that
breaks its schema, so neither may happen, whatever a source has said."""

import functools
import re
from typing import Any

from taikit.mcp import mirrors
from taikit.plugins.installed import schema_of
from taikit.tools.definition import Risk, Schema
from taikit.tools.stored import StoredTool

MAX_LEVELS = 12

_TYPES = ("object", "array", "string", "integer", "number", "boolean", "null")


def described(tool: StoredTool) -> dict[str, Any]:
    listed = for_model(tool) | {"annotations": annotations(tool.risk, own=tool.is_taikits)}
    return listed if may_give_blocks(tool) else listed | {"outputSchema": _output_schema(tool)}


def for_model(tool: StoredTool) -> dict[str, Any]:
    schema = _own_input(tool.draft.key) if tool.source.kind == "built-in" else input_schema(tool.draft.input_schema)
    return {"name": tool.name, "description": tool.description or tool.name, "inputSchema": schema}


def annotations(risk: Risk, *, own: bool) -> dict[str, bool]:
    return {
        "readOnlyHint": risk == "read",
        "destructiveHint": risk == "destructive",
        "idempotentHint": risk == "read",
        "openWorldHint": not own,
    }


def may_give_blocks(tool: StoredTool) -> bool:
    """An MCP server's images and the like are passed on as they are, and so fit no schema."""
    return tool.source.kind == "mcp" and tool.draft.output_schema is None and not tool.edits.filter


def input_schema(schema: Schema) -> Schema:
    plain: Schema = mirrors.sound(schema) | {"type": "object"}
    properties = plain["properties"] if isinstance(plain.get("properties"), dict) else {}
    plain["properties"] = {
        name: each if isinstance(each, dict) else {} if each else {"not": {}} for name, each in properties.items()
    }
    if not (isinstance(required := plain.get("required", []), list) and all(type(at) is str for at in required)):
        del plain["required"]
    return plain


@functools.cache
def _own_input(operation: str) -> Schema:
    return input_schema(_lean(schema_of(operation, "request")))


def _lean(schema: Any, *, are_names: bool = False) -> Any:
    """Without what would only take up a model's context. A refusal gives a pattern's rule in words."""
    if isinstance(schema, list):
        return list(map(_lean, schema))
    if not isinstance(schema, dict):
        return schema
    kept = (name for name in schema if are_names or not (name in ("title", "pattern") or name.startswith("x-")))
    return {name: _lean(schema[name], are_names=not are_names and name in ("properties", "$defs")) for name in kept}


def _output_schema(tool: StoredTool) -> Schema:
    """Nothing is required at the top, since some clients hold a failure's content to it too."""
    if tool.source.kind == "built-in":
        whole = _lean(schema_of(tool.draft.key, "response"))
        return {name: at for name, at in whole.items() if name != "required"}
    said = None if tool.edits.filter else tool.draft.output_schema
    if not said:
        return {"type": "object", "properties": {"data": {}}}
    definitions = said.get("$defs") if isinstance(said.get("$defs"), dict) else {}
    names = {name for name in definitions or () if re.fullmatch(r"[\w.-]+", name, re.ASCII)}
    # An upstream may contradict its own document, so that describes the data and does not bind it.
    schema: Schema = {"type": "object", "properties": {"data": {"anyOf": [{}, _outline(said, names, 0)]}}}
    outlines = {name: _outline(said["$defs"][name], names, 0, refers=False) for name in sorted(names)}
    return schema | {"$defs": outlines} if outlines else schema


def _outline(schema: Any, names: set[str], level: int, *, refers: bool = True) -> Schema:
    """The keywords that say what a value looks like, and that every validator can compile.

    A definition `refers` to another only from inside a value, so that none can come back to itself.
    """
    if not isinstance(schema, dict) or level > MAX_LEVELS:
        return {}
    kept: Schema = {}
    kinds = schema.get("type")
    if kinds in _TYPES or (
        isinstance(kinds, list) and kinds and all(kinds.count(at) == _TYPES.count(at) for at in kinds)
    ):
        kept["type"] = kinds
    if isinstance(schema.get("description"), str):
        kept["description"] = schema["description"]
    if isinstance(schema.get("enum"), list) and schema["enum"] and all(type(at) is str for at in schema["enum"]):
        kept["enum"] = list(dict.fromkeys(schema["enum"]))
    if refers and schema.get("$ref") in [f"#/$defs/{name}" for name in names]:
        kept["$ref"] = schema["$ref"]
    if isinstance(schema.get("properties"), dict):
        kept["properties"] = {name: _outline(at, names, level + 1) for name, at in schema["properties"].items()}
    if "items" in schema:
        kept["items"] = _outline(schema["items"], names, level + 1)
    for keyword in ("allOf", "anyOf", "oneOf"):
        if isinstance(schema.get(keyword), list) and schema[keyword]:
            kept[keyword] = [_outline(at, names, level + 1, refers=refers) for at in schema[keyword]]
    return kept
