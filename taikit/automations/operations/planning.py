"""What a run would do, with nothing called."""

import itertools
from typing import Annotated, Any, Literal

import msgspec
from msgspec.structs import replace

from taikit.automations import arming, expressions, firing, schedule, stored
from taikit.automations.definition import TaskStep, Trigger
from taikit.automations.expressions import Document
from taikit.automations.operations.automations import OneAutomation, mounted
from taikit.automations.stored import StoredAutomation
from taikit.context import Context
from taikit.core.clock import moment, now
from taikit.core.errors import Invalid, NotFound
from taikit.core.fields import About, Option, Record, Timestamp
from taikit.guard.call import Call
from taikit.guard.decision import Guard, needs_grant
from taikit.tools import stored as tools
from taikit.tools.definition import Risk

MAX_SHOWN_ITEMS = 20
FIRINGS = 5


class WithEvent(OneAutomation, kw_only=True):
    event: Annotated[Any, Option("What its expressions see as .event.")] = {}


class PlannedCall(Record, kw_only=True):
    id: Annotated[str, About("The step's.")]
    tool: str
    risk: Risk | None
    index: Annotated[int | None, About(f"With forEach. The first {MAX_SHOWN_ITEMS} items are planned.")] = None
    args: Annotated[dict[str, Any] | None, About("Null if they come from an earlier step, or it is not called.")] = None
    decision: Literal["run", "ask", "block", "skip", "error"]
    reason: str


class RunPlan(Record, kw_only=True):
    automation_id: str
    fires: Annotated[bool, About("Whether its condition lets this event through.")]
    steps: list[PlannedCall]
    grants_missing: Annotated[list[str], About("The tools that `enable` would ask for.")]
    next: Annotated[list[Timestamp], About("When its schedule fires next, if it is armed.")]


@mounted("automations.dry-run", "POST /api/automations/{id}/dry-run", mutates=False)
def dry_run(ctx: Context, request: WithEvent) -> RunPlan:
    """Show what a run would call, what the guard would say, and when it fires next. Nothing is called.

    Example: taikit automations dry-run port-watch
    """
    automation, cause = stored.steered(ctx, stored.own(ctx, request.id)), Trigger(kind="manual")
    missing = [call.tool.name for call in arming.lacking(ctx, automation)]
    verdict = firing.judged(ctx, automation, request.event, cause)
    if isinstance(verdict, str):
        raise Invalid.field("event", f"makes {verdict}")
    saver = replace(ctx, caller=stored.rights(ctx, automation.standing, automation.owner) or ctx.caller)
    document = {"event": request.event, "trigger": msgspec.to_builtins(cause), "steps": {}}
    is_goal = automation.definition.task.goal is not None
    steps = [
        call
        for step in automation.definition.task.foreseen
        for call in _planned(saver, step, document, is_goal=is_goal)
    ]
    return RunPlan(
        automation_id=automation.id, fires=verdict, steps=steps, grants_missing=missing, next=_firings(automation)
    )


def _planned(ctx: Context, step: TaskStep, document: Document, *, is_goal: bool) -> list[PlannedCall]:
    plan = PlannedCall(id=step.id, tool=step.tool, risk=None, decision="skip", reason="its `if` does not hold")
    try:
        tool = tools.find(ctx, step.tool)
        plan.risk = tool.risk
        if is_goal or any(expressions.reads(ctx, text, "steps") for text in step.expressions.values()):
            asks = tool.risk == "destructive" and not tool.is_taikits
            asks = asks or tool.edits.confirm_each or needs_grant(ctx, Call(ctx.caller, tool, step.args, "away"))
            return [replace(plan, decision="ask" if asks else "run", reason="as far as is known without its arguments")]
        if expressions.is_skipped(ctx, step, document):
            return [plan]
        items = [None] if step.for_each is None else expressions.items(ctx, step.for_each, document)[:MAX_SHOWN_ITEMS]
        calls = []
        for index, args in enumerate(expressions.arguments(ctx, step, document, items)):
            calls.append(call := replace(plan, index=None if step.for_each is None else index, args=args))
            if args is not None:
                last = Guard(ctx, Call(ctx.caller, tool, args, "away")).decide()[-1]
                call.decision, call.reason = (
                    "run" if last.verdict == "run" else "ask" if last.verdict == "ask" else "block",
                    last.reason,
                )
        return calls or [replace(plan, reason="forEach gives no item")]
    except (Invalid, NotFound) as error:
        return [replace(plan, decision="error", reason=error.message)]


def _firings(automation: StoredAutomation) -> list[Timestamp]:
    first = automation.next_at or schedule.first_after(automation.definition, now())
    later = itertools.islice(schedule.slots_after(automation.definition, first), FIRINGS - 1) if first else ()
    return [moment(slot) for slot in (first, *later) if slot]
