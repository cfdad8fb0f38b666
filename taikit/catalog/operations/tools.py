"""Import, find and call tools."""

import math
from typing import Annotated, Any

from msgspec import Meta

from taikit.context import Context
from taikit.core.fields import About, Argument, Expression, Option, Record, Request, ToolName
from taikit.core.operation import operation
from taikit.core.page import Limit, Page, PageRequest, page_of
from taikit.guard.call import may_call
from taikit.tools import stored
from taikit.tools.definition import Risk
from taikit.tools.stored import StoredTool, Summary

FILTER = Expression(
    label="output",
    blurb="What the tool gave.",
    keys={},
    returns="The output that callers get. Several values become a list.",
    caveats=["After an error the caller gets none of the output."],
    sample=[{"id": 1, "name": "redis-cache", "labels": {}}],
)
_COLUMNS = ("name", "risk", "description")


class OneTool(Request, kw_only=True):
    name: Annotated[ToolName, Argument("The tool's name.")]


class ListTools(PageRequest, kw_only=True):
    source: Annotated[ToolName | None, Option("Only those of this source.")] = None
    risk: Annotated[Risk | None, Option("Only those of this risk.")] = None


class SearchTools(ListTools, kw_only=True):
    query: Annotated[str, Meta(max_length=4096), Argument("Words of a tool's name or description.")]
    limit: Limit = 10


class Tool(Record, kw_only=True):
    name: str
    source: str
    description: str
    risk: Risk
    confirm_each: bool
    filter: Annotated[str | None, FILTER]
    input_schema: dict[str, Any]
    output_schema: Annotated[dict[str, Any] | None, About("Null if its source gives none, or it has a filter.")]


class ToolPage(Page, kw_only=True):
    data: list[Tool]


@operation("tools.list", "GET /api/tools", needs="tools:read", columns=_COLUMNS)
def list_tools(ctx: Context, request: ListTools) -> ToolPage:
    """List the tools that you may call or manage, by name.

    Example: taikit tools list --risk destructive
    """
    return _page(ctx, request, _usable(ctx, request))


@operation("tools.search", "GET /api/tools/search", needs="tools:read", columns=_COLUMNS)
def search_tools(ctx: Context, request: SearchTools) -> ToolPage:
    """Find tools by the words of their names and descriptions, the best first.

    Example: taikit tools search "size of a folder"
    """
    return _page(ctx, request, ranked(ctx, request))


def ranked(ctx: Context, request: SearchTools) -> list[Summary]:
    from taikit.core import words

    usable, phrases = _usable(ctx, request), words.phrases(request.query)
    texts = [(f" {words.terms(each.name)} ", f" {words.terms(each.description[:2000])} ") for each in usable]
    scores = [float(each.name.lower() == request.query.strip().lower()) * 1000 for each in usable]
    for needle in (f" {phrase} " for phrase in phrases):
        # A word counts twice in the name, and more the fewer tools have it.
        weights = [2 * (needle in name) + (needle in description) for name, description in texts]
        rarity = math.log(1 + len(usable) / (sum(map(bool, weights)) or 1))
        scores = [score + weight * rarity for score, weight in zip(scores, weights, strict=True)]
    found = sorted((-score, len(each.name), each) for score, each in zip(scores, usable, strict=True) if score)
    return [each for _, _, each in found]


@operation("tools.show", "GET /api/tools/{name}", needs="tools:read")
def show_tool(ctx: Context, request: OneTool) -> Tool:
    """Show a tool, with its schemas.

    Example: taikit tools show disk-use
    """
    tool = stored.find(ctx, request.name)
    if not _may_see(ctx, tool.name, tool.risk):
        raise stored.unknown()
    return shown(tool)


def _may_see(ctx: Context, name: str, risk: Risk) -> bool:
    return may_call(ctx.caller, name, risk) or (ctx.caller.may("tools:write") and ctx.caller.power.reaches(name))


def _usable(ctx: Context, request: ListTools) -> list[Summary]:
    wanted = (
        at for at in stored.summaries(ctx) if request.source in (None, at.source) and request.risk in (None, at.risk)
    )
    return [each for each in wanted if _may_see(ctx, each.name, each.risk)]


def _page(ctx: Context, request: PageRequest, found: list[Summary]) -> ToolPage:
    page, meta = page_of(request, found)
    return ToolPage(data=[shown(tool) for each in page if (tool := stored.get(ctx, each.name))], meta=meta)


def shown(tool: StoredTool) -> Tool:
    return Tool(
        name=tool.name,
        source=tool.source.name,
        description=tool.description,
        risk=tool.risk,
        confirm_each=tool.edits.confirm_each,
        filter=tool.edits.filter,
        input_schema=tool.draft.input_schema,
        output_schema=None if tool.edits.filter else tool.draft.output_schema,
    )
