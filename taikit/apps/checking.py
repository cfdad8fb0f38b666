"""What every design is held to before it is saved."""

import re
from typing import Any

import msgspec

from taikit.apps import document
from taikit.apps.binding import resolver_of
from taikit.apps.document import MAX_BYTES, MAX_DEPTH, MAX_EXPRESSIONS, MAX_NODES, Design, FormNode, Query
from taikit.context import Context
from taikit.core.errors import Invalid
from taikit.guard.call import may_call
from taikit.guard.decision import prepared
from taikit.tools import stored as tools

# Each of these is a route of its own under /api/apps, or no segment of a path.
RESERVED = ("import", "placements", "review-queue", "seed", ".", "..")


def check(ctx: Context, design: Design) -> None:
    """Outside a transaction where it can be, since jq compiles each expression."""
    if design.name in RESERVED:
        raise Invalid.field("name", f"must be none of {', '.join(RESERVED)}")
    _check_size(design)
    for name in design.queries:
        if not re.fullmatch("(?!props$|ENV$)[A-Za-z][A-Za-z0-9_]{0,63}", name):
            raise Invalid.field("queries", "must have names of letters, digits and _, other than props and ENV")
    for path, call in design.calls.items():
        _check_call(ctx, call, path)
    _check_expressions(ctx, design)


def check_props(props: dict[str, Any]) -> None:
    if len(msgspec.json.encode(props)) > MAX_BYTES:
        raise Invalid.field("props", f"must have at most {MAX_BYTES:,} bytes")


def _check_size(design: Design) -> None:
    for count, (path, _, depth) in enumerate(document.nodes(design.view), 1):
        if depth > MAX_DEPTH or count > MAX_NODES:
            raise Invalid.field(path, f"is past the most of {MAX_NODES} nodes, or of {MAX_DEPTH} levels")
    if len(design.text) > MAX_BYTES:
        raise Invalid.field("", f"an app has at most {MAX_BYTES:,} bytes")


def _check_call(ctx: Context, call: Query | document.ButtonNode | FormNode, path: str) -> None:
    tool = tools.get(ctx, call.tool)
    if tool is None:
        raise Invalid.field(f"{path}.tool", "must be the name of a tool: see `taikit tools search`")
    if isinstance(call, Query) and tool.risk != "read":
        raise Invalid.field(f"{path}.tool", f"must be a tool that reads, and this is {tool.risk}: give it a button")
    if isinstance(call, FormNode):
        _check_fields(call, path)
    # Whoever may not call a tool learns nothing of its schema.
    if not may_call(ctx.caller, tool.name, tool.risk) or document.is_binding(call.args):
        return
    if isinstance(call, FormNode) or next(document.bindings(call.args, ""), None):
        _check_names(call, tool.draft.input_schema, path)
    else:
        try:
            prepared(ctx, ctx.caller, tool, call.args)
        except Invalid as error:
            raise error.within(f"{path}.args" if tool.source.kind == "built-in" else path) from None


def _check_names(call: Query | document.ButtonNode | FormNode, schema: dict[str, Any], path: str) -> None:
    """Values that are bound or typed are not known yet, but their names are."""
    given = {*call.args, *(field.name.partition(".")[0] for field in getattr(call, "fields", ()))}
    if missing := set(schema.get("required", ())) - given:
        raise Invalid.field(f"{path}.args.{min(missing)}", "is required", "required")
    is_closed = schema.get("additionalProperties") is False and "patternProperties" not in schema
    if is_closed and (unknown := given - schema.get("properties", {}).keys()):
        raise Invalid.field(f"{path}.args.{min(unknown)[:64]}", "is not a known field", "additionalProperties")


def _check_fields(form: FormNode, path: str) -> None:
    for number, field in enumerate(form.fields):
        if (field.kind == "select") != (field.options is not None):
            raise Invalid.field(f"{path}.fields.{number}.options", "go with the kind select, which needs them")
        if any(f"{field.name}.".startswith(f"{other.name}.") for other in form.fields if other is not field):
            raise Invalid.field(f"{path}.fields.{number}.name", "is that of another field, or lies inside it")


def _check_expressions(ctx: Context, design: Design) -> None:
    parts = [("queries", design.queries, ["props"]), ("view", design.view, ["props", *design.queries])]
    programs = {
        "".join(f"null as ${name} | " for name in names) + expression: path
        for start, part, names in parts
        for path, expression in document.bindings(msgspec.to_builtins(part), start)
    }
    if len(programs) > MAX_EXPRESSIONS:
        raise Invalid.field("view", f"must have at most {MAX_EXPRESSIONS} different expressions")
    # Each is compiled with no brackets around it, so that it cannot close those of the whole.
    for program, path in [*programs.items(), (resolver_of(design).program, "view")]:
        ctx.jq.require_program(program, path)
