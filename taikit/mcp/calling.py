"""One `tools/call`, through the guard."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from taikit.access import keys, standing
from taikit.catalog.operations.tools import SearchTools, ranked
from taikit.context import Context
from taikit.core.errors import Forbidden, Invalid
from taikit.guard.call import Call, Outcome, may_call
from taikit.guard.running import call_within_conditions
from taikit.mcp import mirrors, offer, results, shapes
from taikit.mcp.protocol import INVALID_PARAMS, RpcError
from taikit.tools import stored
from taikit.tools.stored import CALL, SEARCH, StoredTool

Arguments = TypeVar("Arguments")


class LacksScope(Forbidden):
    """The token is for reading, and the tool is not."""

    def __init__(self) -> None:
        super().__init__("this tool needs the scope write: authorize again, and allow that")


def call(ctx: Context, name: str, args: dict[str, Any], headers: mirrors.Headers | None) -> results.Result:
    """What the model can put right, such as an argument, is a result with `isError`."""
    try:
        if name == SEARCH:
            return results.structured(search(ctx, arguments(args, offer.Search)))
        if name == CALL:
            forward = arguments(args, offer.Forward)
            tool, args = _reachable(ctx, forward.name), forward.args
            if tool is None:
                raise Invalid(f"no tool of yours has that name: {SEARCH} finds them")
        else:
            tool = _reachable(ctx, name)
            if tool is None:
                raise RpcError(INVALID_PARAMS, "no tool of yours has that name: tools/list gives them", status=200)
            if headers is not None and tool.source.kind != "built-in":
                mirrors.require_arguments(headers, tool.draft.input_schema, args)
        return results.of(ctx, tool, _guarded(ctx, tool, args))
    except Invalid as error:
        return results.failed(error.message, error.envelope())


def _reachable(ctx: Context, name: str) -> StoredTool | None:
    tool = stored.get(ctx, name) if name.isascii() and name.isprintable() else None
    return tool if tool and ctx.caller.power.reaches(name) else None


def _guarded(ctx: Context, tool: StoredTool, args: dict[str, Any]) -> Outcome:
    outcome = call_within_conditions(ctx, Call(ctx.caller, tool, args))
    if (
        outcome.status == "blocked"
        and ctx.caller.credential == "oauth"
        and not may_call(ctx.caller, tool.name, tool.risk)
    ):
        key = keys.by_id(ctx.db, ctx.caller.key or "")
        # Only if another consent could help.
        if key is None or may_call(standing.of_key(ctx.db, key), tool.name, tool.risk):
            raise LacksScope
    return outcome


def search(ctx: Context, request: offer.Search, allows: Callable[[str], bool] = bool) -> dict[str, Any]:
    matches = [
        each
        for each in ranked(ctx, SearchTools(query=request.query))
        if allows(each.name) and offer.is_usable(ctx, each.name, each.risk)
    ]
    tools = filter(None, (stored.get(ctx, each.name) for each in matches[: request.limit]))
    found = [
        {
            "name": tool.name,
            "description": tool.description,
            "risk": tool.risk,
            "inputSchema": shapes.input_schema(tool.draft.input_schema),
        }
        for tool in tools
    ]
    meta = {"returned": len(found), "available": len(matches), "truncated": len(found) < len(matches)}
    return {"data": found, "meta": meta | {"limit": request.limit}}


def arguments(args: dict[str, Any], kind: type[Arguments]) -> Arguments:
    try:
        return msgspec.convert(args, kind)
    except msgspec.ValidationError as error:
        raise Invalid(str(error)) from None
