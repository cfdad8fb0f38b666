"""Opening an app: its queries run side by side, through the guard, as the viewer."""

import functools
from concurrent.futures import Future
from typing import Any

from msgspec.structs import replace

from taikit.apps import binding
from taikit.apps.document import Design, Query
from taikit.apps.surface import Drawn
from taikit.context import Context
from taikit.core.errors import Invalid
from taikit.core.jq.pool import JqError
from taikit.guard.call import Call, CallError, Outcome
from taikit.guard.running import call_within_conditions
from taikit.tools import stored as tools


def drawn(ctx: Context, design: Design, props: dict[str, Any]) -> tuple[Drawn, dict[str, Outcome], dict[str, Any]]:
    """The view, the outcomes of the queries that failed, and the outputs of the others."""
    outcomes = _side_by_side(ctx, design.queries, props)
    outputs = {name: each.output for name, each in outcomes.items() if each.status == "ok"}
    failures = {name: each for name, each in outcomes.items() if name not in outputs}
    reasons = {name: each.error.message if each.error else str(each.reason) for name, each in failures.items()}
    return binding.resolver_of(design).drawn(ctx, outputs, reasons, props), failures, outputs


def mark_unasked_writes(ctx: Context, view: Drawn, design: Design) -> None:
    """The guard lets taikit's own tools write at once, so a button could publish what only its viewer may read."""
    own = {name: at for name in design.tools if (at := tools.own_names(ctx.table).get(name)) and at.mutates}
    waiting = [view] if own else []
    while waiting:
        node = waiting.pop()
        is_only_typed = not node.args and all(each.value is None and not each.options for each in node.fields)
        node.confirm = node.tool in own and (not is_only_typed or own[node.tool].destructive)
        waiting += node.children


def _side_by_side(ctx: Context, queries: dict[str, Query], props: dict[str, Any]) -> dict[str, Outcome]:
    def run(query: Query, future: Future[Outcome]) -> None:
        try:
            future.set_result(_outcome(replace(ctx), query, props))
        except BaseException as error:
            future.set_exception(error)

    futures = {name: Future[Outcome]() for name in queries}
    runs = [functools.partial(run, queries[name], future) for name, future in futures.items()]
    for other in runs[1:]:
        ctx.spare.run(other)
    for first in runs[:1]:
        first()
    return {name: future.result() for name, future in futures.items()}


def _outcome(ctx: Context, query: Query, props: dict[str, Any]) -> Outcome:
    tool = tools.get(ctx, query.tool)
    if tool is None:
        return Outcome(status="error", error=CallError(code="not-found", message=f"the tool {query.tool} is gone"))
    if tool.risk != "read":
        return Outcome(status="blocked", reason=f"{tool.name} is now {tool.risk}, and a query only reads")
    try:
        return call_within_conditions(ctx, Call(ctx.caller, tool, binding.arguments(ctx, query.args, props)))
    except (Invalid, JqError) as error:
        return Outcome(status="error", error=CallError(code="validation", message=f"its arguments fail: {error}"))
