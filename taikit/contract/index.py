"""The index from which the CLI is built and requests are routed."""

import importlib.util
import pkgutil
import sys
from typing import Any

import msgspec

from taikit.contract import features
from taikit.contract.features import Package
from taikit.contract.shapes import Schema, Shapes, meant
from taikit.core import job
from taikit.core.fields import hints_of
from taikit.core.index import Entry, Field, Index, Kind
from taikit.core.operation import Operation

_KINDS: dict[str, Kind] = {"string": "string", "integer": "integer", "number": "number", "boolean": "boolean"}


def document() -> Any:
    commands = importlib.util.find_spec("taikit.commands")
    assert commands
    index = of(features.core())
    index.reserved = ["taikit", *sorted(at.name for at in pkgutil.iter_modules(commands.submodule_search_locations))]
    return msgspec.json.decode(msgspec.json.encode(index))


def of(package: Package) -> Index:
    shapes = Shapes(package.operations, "")
    entries = {at.name: _entry(at, shapes.components[shapes.name_of(at.request)]) for at in package.operations}
    jobs = dict(sorted(package.jobs.items()))
    kinds = (job.declared.get(module, name) for name, module in jobs.items())
    return Index(_groups(package), entries, jobs, {at.name: (at.pool, bool(at.every)) for at in kinds if not at.inline})


def _groups(package: Package) -> dict[str, str]:
    groups: dict[str, str] = {}
    for operation in package.operations:
        noun, dot, _ = operation.name.rpartition(".")
        module = sys.modules[operation.handler.__module__]
        # The module that is named for a noun describes it, or else its first.
        if dot and not operation.http_only and (noun not in groups or module.__name__.endswith(f".{noun}")):
            groups[noun] = module.__doc__ or ""
    for noun in list(groups):
        while noun := noun.rpartition(".")[0]:
            feature = sys.modules.get(f"{package.module}.{noun}")
            groups.setdefault(noun, (feature and feature.__doc__) or "")
    if package.module != "taikit":
        groups |= {noun: package.description for noun in groups if "." not in noun}
    return groups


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
        needs=operation.needs,
        local_only=operation.local_only,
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
    choices = [each for each in item.get("enum", ()) if isinstance(each, str)]
    kind: Kind = "string" if choices else _KINDS.get(item.get("type"), "json")
    flags = hints.get("flags") or ["--" + field.name.replace("_", "-")]
    return Field(
        name=field.encode_name,
        kind=kind,
        help=schema["description"],
        flags=[] if hints.get("argument") or hints.get("secret") else list(flags),
        metavar=hints["metavar"],
        choices=choices,
        suggestions=list(hints.get("suggest", ())),
        default=schema.get("default") or None,
        required=field.required,
        repeats="items" in value and kind != "json",
        clearable=field.default is msgspec.UNSET and ("anyOf" in schema or kind == "boolean"),
        secret=bool(hints.get("secret")),
    )
