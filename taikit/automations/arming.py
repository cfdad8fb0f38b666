"""Arming and disarming an automation, and asking for the grants that it needs in order to run unattended."""

import msgspec

from taikit.automations import runs, schedule, stored
from taikit.automations.definition import TaskStep
from taikit.automations.stored import DisarmedBy, StoredAutomation
from taikit.context import Context
from taikit.core.clock import now, seconds
from taikit.core.errors import Conflict
from taikit.core.ids import new_id
from taikit.guard import approvals
from taikit.guard.approvals import StoredApproval
from taikit.guard.call import Call
from taikit.guard.decision import needs_grant
from taikit.guard.running import announce
from taikit.guard.withdrawal import withdraw_consent
from taikit.inbox import asks
from taikit.store.mentions import clipped
from taikit.tools import stored as tools


def arm(ctx: Context, automation: StoredAutomation) -> None:
    """It makes up for nothing that it would have done while it was disarmed."""
    if not automation.armed:
        automation.next_at = schedule.first_after(automation.definition, now())
    automation.armed, automation.disarmed_by = 1, None
    stored.save(ctx.db, automation)


def disarm(ctx: Context, automation: StoredAutomation, by: DisarmedBy) -> None:
    """Nothing but `enable` takes a person's mark away."""
    by = "user" if automation.disarmed_by == "user" else by
    automation.armed, automation.disarmed_by, automation.next_at = 0, by, None
    stored.save(ctx.db, automation)
    for approval in asked(ctx, automation):
        asks.withdraw(ctx.db, approval.id)


def stop_runs(ctx: Context, automation: StoredAutomation, why: str) -> None:
    for run in runs.select(ctx.db, "status IN ? AND automation_id = ?", runs.UNFINISHED, automation.id):
        runs.finish(ctx, run, "stopped", why)


def void_grants(ctx: Context, automation: StoredAutomation) -> None:
    """Its next version starts with none. A call that already waits is bound to its exact arguments, and stays."""
    withdraw_consent(ctx.db, automation.via, standing_only=True)
    automation.version += 1


def lacking(ctx: Context, automation: StoredAutomation) -> list[Call]:
    """A call for each tool that the guard would ask about, and that a standing grant would let run."""
    caller = stored.rights(ctx, automation.standing, automation.owner)
    if caller is None:
        raise Conflict(stored.NO_RIGHTS)
    first_steps = {step.tool: step for step in reversed(automation.definition.task.foreseen)}
    calls = (
        Call(caller, tool, step.args, "away") for step in first_steps.values() if (tool := tools.get(ctx, step.tool))
    )
    return sorted((call for call in calls if needs_grant(ctx, call)), key=lambda call: call.tool.name)


def asked(ctx: Context, automation: StoredAutomation) -> list[StoredApproval]:
    where = f"a.via <> '' AND a.via = ? AND a.grant_set IS NOT NULL AND a.approved IS NULL AND {asks.WAITING}"
    return approvals.select(ctx.db, f"{where} ORDER BY asks.position", automation.via, now())


def ask_for_grants(ctx: Context, automation: StoredAutomation) -> list[StoredApproval]:
    """Gives all that wait. They are one set, and what is in it already is not asked again."""
    waiting = asked(ctx, automation)
    grant_set = (waiting and waiting[0].parked.grant_set) or new_id("gst")
    new = [call for call in lacking(ctx, automation) if call.tool.name not in {each.tool for each in waiting}]
    for call in new:
        steps = [step for step in automation.definition.task.foreseen if step.tool == call.tool.name]
        approvals.park(ctx.db, call, _reason(steps), seconds(ctx.settings.approval_lifetime), grant_set)
    waiting = asked(ctx, automation)
    if new:
        announce(ctx, new[0], f"run {', '.join(each.tool for each in waiting)} from now on", grant_set, waiting[0].id)
    return waiting


def _reason(steps: list[TaskStep]) -> str:
    """All that the grant would let the tool be called with."""
    shapes = [{"args": step.args} | ({"argsExpr": step.args_expr} if step.args_expr else {}) for step in steps]
    told = clipped(msgspec.json.encode(shapes).decode(), 4000)
    return f"an automation asks to call it with nobody present, until it is edited, as {told}"
