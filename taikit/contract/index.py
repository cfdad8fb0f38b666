"""The index from which the CLI is built and requests are routed."""

import sys
from typing import Any

import msgspec

from taikit.contract import features
from taikit.contract.shapes import Schema, Shapes, meant
from taikit.core import job
from taikit.core.fields import hints_of
from taikit.core.index import Entry, Field, Index, Kind
from taikit.core.operation import Operation

_KINDS: dict[str, Kind] = {"string": "string", "integer": "integer", "number": "number", "boolean": "boolean"}


def document() -> Any:
    operations = features.operations()
    shapes = Shapes(operations, "")
    groups: dict[str, str] = {}
    for operation in operations:
        noun, dot, _ = operation.name.rpartition(".")
        module = sys.modules[operation.handler.__module__]
        # The module that is named for a noun describes it, or else its first.
        if dot and not operation.http_only and (noun not in groups or module.__name__.endswith(f".{noun}")):
            groups[noun] = module.__doc__ or ""
    for noun, dot, _ in (group.rpartition(".") for group in list(groups)):
        if dot:
            groups.setdefault(noun, sys.modules[f"taikit.{noun}"].__doc__ or "")
    declaring = {module.__name__ for module in features.modules("jobs")}
    jobs = {name: at for name, kind in sorted(job.declared.items()) if (at := kind.handler.__module__) in declaring}
    entries = {
        operation.name: _entry(operation, shapes.components[operation.request.__name__]) for operation in operations
    }
    return msgspec.json.decode(msgspec.json.encode(Index(groups, entries, jobs)))


def _entry(operation: Operation, request: Schema) -> Entry:
    text = features.help_of(operation)
    declared = () if operation.protocol else msgspec.structs.fields(operation.request)
    fields = [_field(field, request) for field in declared]
    return Entry(
        name=operation.name,
        module=operation.handler.__module__,
        route=operation.route,
        summary=text.summary,
        description=text.description,
        example=text.example,
        stored_fields=msgspec.Raw(msgspec.json.encode(fields)),
        columns=list(operation.columns),
        reply="content" if operation.media_type else "page" if features.is_paged(operation) else "value",
        http_only=operation.http_only,
        development=operation.development,
        mutates=operation.mutates,
        destructive=operation.destructive,
        mcp=operation.mcp,
        member_action=operation.member_action,
    )


def _field(field: msgspec.structs.FieldInfo, request: Schema) -> Field:
    schema = request["properties"][field.encode_name]
    hints = hints_of(field.type)
    if hints is None:
        raise ValueError(f"{request['title']}.{field.name} needs an Argument or an Option")
    value = meant(schema)
    item = value.get("items", value)
    kind: Kind = "string" if "enum" in item else _KINDS.get(item.get("type"), "json")
    flags = hints.get("flags") or ["--" + field.name.replace("_", "-")]
    return Field(
        name=field.encode_name,
        kind=kind,
        help=schema["description"],
        flags=[] if hints.get("argument") or hints.get("secret") else list(flags),
        metavar=hints["metavar"],
        choices=item.get("enum", []),
        suggestions=list(hints.get("suggest", ())),
        default=schema.get("default") or None,
        required=field.required,
        repeats="items" in value and kind != "json",
        clearable=field.default is msgspec.UNSET and ("anyOf" in schema or kind == "boolean"),
        secret=bool(hints.get("secret")),
    )
