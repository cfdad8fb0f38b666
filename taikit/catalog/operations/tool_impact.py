"""Counting what relies on tools."""

from collections import Counter
from typing import Annotated

from msgspec import Meta

from taikit.context import Context
from taikit.core.fields import About, Argument, Record, Request, ToolName
from taikit.core.operation import operation
from taikit.core.page import Page, PageMeta
from taikit.store import mentions


class ImpactOfTools(Request, kw_only=True):
    tools: Annotated[list[ToolName], Meta(max_length=200), Argument("Names of tools.", metavar="TOOL")]


class ToolImpact(Record, kw_only=True):
    """How many of each name a tool, or match it by a pattern."""

    tool: str
    apps: int
    baselines: int
    automations: int
    grants: int
    keys: int
    roles: int
    rules: int
    servers: Annotated[int, About("MCP sub-servers.")]


class ToolImpactPage(Page, kw_only=True):
    data: list[ToolImpact]


@operation("tools.impact", "POST /api/sync/impact", needs="tools:read", mutates=False)
def impact_of_tools(ctx: Context, request: ImpactOfTools) -> ToolImpactPage:
    """Count what relies on each of some tools, across the whole deployment. `taikit impact TOOL` lists it.

    Example: taikit tools impact disk-use facts_add
    """
    relying, counted = mentions.relying_on(ctx.db, request.tools), []
    for name in request.tools:
        counts = Counter(f"{each.source_type}s" for each in relying.get(name, ()) if each.about != mentions.DISARMED)
        counted.append(ToolImpact(tool=name, **{kind: counts[kind] for kind in ToolImpact.__struct_fields__[1:]}))
    return ToolImpactPage(
        data=counted, meta=PageMeta(returned=len(counted), available=len(counted), truncated=False, limit=200)
    )
