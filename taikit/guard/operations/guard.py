"""Freeze every tool, and see what the guard would do."""

from typing import Annotated, Any, Literal

from taikit.access import keys, standing
from taikit.context import Context
from taikit.core.errors import Forbidden
from taikit.core.fields import About, Argument, Name, NoInput, Option, Record, Request, ToolName
from taikit.core.operation import operation
from taikit.guard import consequences, rules
from taikit.guard.call import Call
from taikit.guard.consequences import Consequence, IsPartial
from taikit.guard.decision import Guard, StepName
from taikit.tools import stored
from taikit.tools.definition import Risk


class Freeze(Request, kw_only=True):
    reason: Annotated[Name | None, Argument("What callers are told.")] = None


class Explain(Request, kw_only=True):
    name: Annotated[ToolName, Argument("The tool.", metavar="TOOL")]
    args: Annotated[dict[str, Any], Option("Its arguments.")] = {}
    key: Annotated[Name | None, Option("As this key, by id or name, and not as yourself. It needs keys:read.")] = None
    away: Annotated[bool, Option("With nobody present.")] = False


class GuardState(Record, kw_only=True):
    frozen: bool
    reason: str | None


class GuardStep(Record, kw_only=True):
    step: StepName
    reason: str


class Ruling(Record, kw_only=True):
    """What the guard would do with a call."""

    decision: Annotated[
        Literal["run", "ask", "block", "approval"], About("With `approval`, an earlier one answers for it.")
    ]
    step: Annotated[StepName, About("The one that decides.")]
    reason: str
    risk: Risk
    steps: list[GuardStep]
    impact: Annotated[list[Consequence], About("For a call that is no read, and would wait for a person.")]
    impact_is_partial: IsPartial


@operation("guard.explain", "POST /api/guard/explain", needs="tools:read", mutates=False)
def explain(ctx: Context, request: Explain) -> Ruling:
    """Show which step of the guard would decide a call. Nothing is run or spent.

    Example: taikit guard explain disk-use --args '{"path": "/srv/data"}'
    """
    caller = ctx.caller
    if request.key:
        if not caller.may("keys:read") or not caller.may("guard:read"):
            raise Forbidden("explaining another key's call needs keys:read and guard:read")
        caller = standing.of_key(ctx.db, keys.find(ctx.db, request.key))
    tool = stored.find(ctx, request.name)
    steps = Guard(ctx, Call(caller, tool, request.args, "away" if request.away else "present")).decide()
    last = steps[-1]
    waits = last.verdict == "ask" or (last.approval is not None and last.approval.is_waiting)
    subjects, more = consequences.subjects_of(request.args if waits and tool.risk != "read" else {})
    impact = list(consequences.of_subjects(ctx, subjects).values())
    return Ruling(
        decision=last.verdict or "block",
        step=last.name,
        reason=last.reason,
        risk=tool.risk,
        steps=[GuardStep(step=step.name, reason=step.reason) for step in steps],
        impact=impact,
        impact_is_partial=more or len(impact) < len(subjects),
    )


@operation("guard.freeze", "POST /api/guard/freeze", needs="guard:write")
def freeze(ctx: Context, request: Freeze) -> GuardState:
    """Block every tool for every caller, approved calls too, until `guard unfreeze`.

    Example: taikit guard freeze "the database is being moved"
    """
    rules.freeze(ctx.db, request.reason or "")
    return state(ctx, NoInput())


@operation("guard.status", "GET /api/guard", needs="tools:read")
def state(ctx: Context, request: NoInput) -> GuardState:
    """Show whether the guard is frozen.

    Example: taikit guard status
    """
    reason = rules.frozen_for(ctx.db)
    return GuardState(frozen=reason is not None, reason=reason or None)


@operation("guard.unfreeze", "POST /api/guard/unfreeze", needs="guard:write")
def unfreeze(ctx: Context, request: NoInput) -> GuardState:
    """Let tools run again.

    Example: taikit guard unfreeze
    """
    rules.freeze(ctx.db, None)
    return state(ctx, request)
