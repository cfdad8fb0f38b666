"""The tools that one caller is offered: taikit's own, and the catalog or a way to search it."""

from collections.abc import Callable
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from taikit.access import permit
from taikit.context import Context
from taikit.core.fields import About, Request
from taikit.guard.call import may_call
from taikit.mcp import shapes
from taikit.tools import stored
from taikit.tools.definition import Risk
from taikit.tools.stored import BUILT_IN, CALL, SEARCH, Summary

# About 30,000 tokens of names, descriptions and input schemas, which is what a model is shown.
MAX_LISTED_BYTES = 120_000
MAX_SOURCES_NAMED = 30


class Search(Request, kw_only=True):
    query: Annotated[str, Meta(max_length=4096), About("Words of a tool's name or description.")]
    limit: Annotated[int, Meta(ge=1, le=25), About("The most tools to give.")] = 5


class Forward(Request, kw_only=True):
    name: Annotated[str, About(f"The tool's name, from {SEARCH}.")]
    args: Annotated[dict[str, Any], About("Its arguments, as its inputSchema describes them.")] = {}


def listing(
    ctx: Context, allows: Callable[[str], bool] = bool, room: int = MAX_LISTED_BYTES, *, for_model: bool = False
) -> list[dict[str, Any]]:
    """In a stable order: taikit's own by name, and then the catalog's. A model needs no output schemas."""
    usable = [each for each in stored.summaries(ctx) if allows(each.name) and is_usable(ctx, each.name, each.risk)]
    describe = shapes.for_model if for_model else shapes.described

    def described(summaries: list[Summary]) -> list[dict[str, Any]]:
        return [describe(tool) for each in summaries if (tool := stored.get(ctx, each.name))]

    own = described([each for each in usable if each.source == BUILT_IN.name])
    catalog = [each for each in usable if each.source != BUILT_IN.name]
    if len(catalog) <= ctx.settings.mcp_max_tools:
        listed = described(catalog)
        shown = [(each["name"], each["description"], each["inputSchema"]) for each in listed]
        if len(msgspec.json.encode(shown)) <= room:
            return own + listed
    return own + _ways_in(catalog)


def is_usable(ctx: Context, name: str, risk: Risk) -> bool:
    if not may_call(ctx.caller, name, risk):
        return False
    if own := stored.operation_of(ctx, name):
        if not ctx.table.works(own):
            return False
        operation = ctx.table.load(own)
        passes = all(step.passed for step in permit.for_caller(ctx.caller, operation))
        return passes and not permit.rules_out(ctx, operation, permit.UNKNOWN)
    return not permit.rules_out(ctx, ctx.table.load("tools.call"), {"name": name, "args": permit.UNKNOWN, "yes": False})


def _ways_in(catalog: list[Summary]) -> list[dict[str, Any]]:
    sources = ", ".join(sorted({each.source for each in catalog})[:MAX_SOURCES_NAMED])
    risks = {each.risk for each in catalog}
    riskiest: Risk = "destructive" if "destructive" in risks else "write" if "write" in risks else "read"
    found = {"type": "array", "items": {"type": "object"}}
    return [
        {
            "name": CALL,
            "description": f"Call a tool that {SEARCH} has found.",
            "inputSchema": _schema(Forward),
            "annotations": shapes.annotations(riskiest, own=False),
        },
        {
            "name": SEARCH,
            "description": f"Find tools among {len(catalog)} more, from {sources}. Gives each one's name, risk and"
            f" inputSchema, the best first. Run one with {CALL}.",
            "inputSchema": _schema(Search),
            "outputSchema": {"type": "object", "properties": {"data": found}},
            "annotations": shapes.annotations("read", own=True),
        },
    ]


def _schema(request: type[Request]) -> Any:
    return msgspec.json.schema(request)["$defs"][request.__name__]
