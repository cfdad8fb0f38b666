"""Starting runs, from schedules and from deliveries. Each slot and each delivery starts one, however many race."""

import hashlib
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from taikit.automations import expressions, runs, schedule, stored
from taikit.automations.definition import Trigger
from taikit.automations.stored import StoredAutomation
from taikit.context import Context
from taikit.core.caller import Caller
from taikit.core.clock import moment, now
from taikit.core.errors import Invalid
from taikit.core.fields import About, Record
from taikit.store.database import as_text

BATCH = 50
# As in cron, a clock that goes back by less than this repeats no slot, and a longer step is a correction.
CORRECTION = 3 * 3600

OVERLAPPED = "an earlier run had not ended"
UNTENDED = "nothing was there to fire it in time"

Verdict = bool | str
"""Of a condition: whether to run, or how it failed."""


class Delivered(Record, kw_only=True):
    runs: Annotated[list[str], About("The ids of those that it started.")] = []
    duplicates: Annotated[int, About("How many automations had had this delivery already.")] = 0


def fire_due(ctx: Context) -> int:
    """Gives the number of runs that were started."""
    fired, until = 0, now()
    while ctx.settings.automations and (
        found := stored.select(ctx.db, f"next_at <= ? ORDER BY next_at LIMIT {BATCH}", until)
    ):
        slots = [schedule.due(each.definition, each.next_at or 0, until) for each in found]
        causes = [Trigger(kind="schedule", scheduled_at=moment(each.latest)) for each in slots]
        verdicts = [judged(ctx, each, _event(cause), cause) for each, cause in zip(found, causes, strict=True)]
        with ctx.db.transaction():
            for automation, due, cause, verdict in zip(found, slots, causes, verdicts, strict=True):
                unchanged = {"id": automation.id, "next_at": automation.next_at, "version": automation.version}
                if ctx.db.update("automations", {"next_at": due.following}, **unchanged):
                    if due.earlier:
                        _miss(ctx, automation, UNTENDED, automation.next_at or 0, due.earlier, due.last_earlier)
                    fired += _fire_slot(ctx, automation, due.latest, cause, verdict)
    return fired


def realign(ctx: Context) -> None:
    """Inside a transaction, once the clock has been set back. No schedule stays silent until it has caught up."""
    for automation in stored.select(ctx.db, "next_at > ?", now()):
        first = schedule.first_after(automation.definition, now())
        if first and (automation.next_at or 0) - first > (CORRECTION if automation.definition.when.cron else 0):
            ctx.db.update("automations", {"next_at": first}, id=automation.id)


def judged(ctx: Context, automation: StoredAutomation, event: Any, cause: Trigger) -> Verdict:
    """Outside a transaction."""
    if (condition := automation.definition.when.condition) is None:
        return True
    # That its saver may read the resources was checked when it was saved.
    reading, document = replace(ctx, caller=Caller.operator("automation")), {"event": event, "trigger": cause}
    try:
        return expressions.holds(reading, condition, document, "when.condition", ctx.settings.jq_timeout)
    except Invalid as error:
        return error.message


def deliver(
    ctx: Context, verdicts: dict[str, Verdict], event: Any, cause: Trigger, sender: str, key: str | None
) -> Delivered:
    """Inside a transaction. `verdicts` is by automation, and `key` tells one of a sender's deliveries from another."""
    delivered = Delivered()
    for automation_id, verdict in verdicts.items():
        automation = stored.get(ctx.db, automation_id)
        if automation is None or not (automation.armed or cause.kind == "webhook"):
            continue
        digest = hashlib.sha256(f"{automation_id} {sender} {key}".encode()).hexdigest()
        if key and not ctx.db.run("INSERT INTO deliveries VALUES (?, ?) ON CONFLICT DO NOTHING", digest, now()):
            delivered.duplicates += 1
        elif verdict is not False and not automation.armed:
            # Its sender will not try again, so the event is kept for a rerun.
            runs.add(ctx, automation, event, cause, "missed", "it was disarmed")
        elif verdict is not False:
            is_skipped = automation.definition.overlapping == "skip" and runs.is_busy(ctx.db, automation_id)
            run = (
                runs.add(ctx, automation, event, cause, "missed", OVERLAPPED)
                if is_skipped
                else _start(ctx, automation, event, cause, verdict)
            )
            delivered.runs.append(run.id)
    return delivered


def _fire_slot(ctx: Context, automation: StoredAutomation, slot: float, cause: Trigger, verdict: Verdict) -> bool:
    if verdict is False:
        return False
    if stored.rights(ctx, automation.standing, automation.owner) is None:
        _miss(ctx, automation, stored.NO_RIGHTS, slot, 1, slot)
    elif automation.definition.overlapping == "skip" and runs.is_busy(ctx.db, automation.id):
        _miss(ctx, automation, OVERLAPPED, slot, 1, slot)
    else:
        return _start(ctx, automation, _event(cause), cause, verdict).status == "queued"
    return False


def _start(ctx: Context, automation: StoredAutomation, event: Any, cause: Trigger, verdict: Verdict) -> runs.StoredRun:
    if verdict is True:
        return runs.add(ctx, automation, event, cause)
    run = runs.add(ctx, automation, event, cause, "error", str(verdict))
    runs.tell_owner(ctx, run)
    return run


def _miss(ctx: Context, automation: StoredAutomation, why: str, first: float, count: int, last: float) -> None:
    """Slots that are missed one after another, and for one reason, share a record."""
    for latest in runs.select(ctx.db, "automation_id = ? ORDER BY position DESC LIMIT 1", automation.id):
        if (latest.status, latest.error, latest.cause.kind) == ("missed", why, "schedule"):
            cause = replace(latest.cause, missed=(latest.cause.missed or 0) + count, missed_until=moment(last))
            ctx.db.update("runs", {"cause": as_text(cause), "finished_at": now()}, id=latest.id)
            return
    cause = Trigger(kind="schedule", scheduled_at=moment(first), missed=count, missed_until=moment(last))
    run = runs.add(ctx, automation, _event(cause), cause, "missed", why)
    if why == stored.NO_RIGHTS:
        runs.tell_owner(ctx, run)


def _event(cause: Trigger) -> Any:
    return {"scheduledAt": msgspec.to_builtins(cause.scheduled_at)}
