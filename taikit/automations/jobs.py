"""Runs as jobs, and what an automation does when a lower feature has news for it."""

from taikit.automations import arming, engine, firing, stored, waiting
from taikit.automations.runs import Segment
from taikit.context import Context
from taikit.core.fields import NoInput
from taikit.core.job import job
from taikit.guard import approvals
from taikit.inbox import notifications
from taikit.inbox.asks import Answered
from taikit.resources.stored import Edited


@job("run", attempts=100, pool="runs")
def run(ctx: Context, payload: Segment) -> None:
    engine.carry_on(ctx, payload)


@job("wake-run", attempts=100)
def wake_run(ctx: Context, payload: Segment) -> None:
    waiting.wake(ctx, payload)


@job("clock-set-back", inline=True)
def clock_set_back(ctx: Context, payload: NoInput) -> None:
    firing.realign(ctx)


@job("grant-asked", inline=True)
def grant_answered(ctx: Context, payload: Answered) -> None:
    approval = approvals.get(ctx.db, payload.ask_id)
    if approval and approval.state == "declined":
        automation = stored.get(ctx.db, (approval.parked.standing.via or "").partition("@")[0])
        if automation:
            arming.disarm(ctx, automation, "denial")


@job("resource-edited", inline=True)
def resource_edited(ctx: Context, payload: Edited) -> None:
    for automation in stored.select(ctx.db, "uses LIKE ?", f"% {payload.id} %"):
        if payload.id in automation.uses:
            arming.void_grants(ctx, automation)
            stored.save(ctx.db, automation)
            # Even with no grant, a new text would steer reads and writes of memory that are made with another's rights.
            is_other = ctx.caller.principal != automation.standing.principal and not ctx.caller.is_admin
            if is_other or stored.beyond(ctx, automation.standing):
                title = f"{automation.name} is disarmed, since someone else edited the resource {payload.id}"
                told = f"{title}. Look at that, and then see `taikit automations enable {automation.id}`."
                notifications.post(ctx, "failure", automation.owner, title, told, about=automation.id)
                arming.disarm(ctx, automation, "resource")
                arming.stop_runs(ctx, automation, "a resource that it uses was edited by someone else")
            elif automation.armed and stored.rights(ctx, automation.standing, automation.owner):
                arming.ask_for_grants(ctx, automation)
