"""Runs as they are stored, and the changes of their state.

A run goes in segments, between which it holds no thread. Each change from outside begins a new segment, and a process
writes only while the run is still in the one that it took up.
"""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Struct
from msgspec.structs import asdict

from taikit.access.credentials import Standing
from taikit.automations.definition import Overlap, Task, Trigger
from taikit.automations.stored import StoredAutomation
from taikit.context import Context
from taikit.core.clock import now
from taikit.core.fields import About, Record, Timestamp
from taikit.core.ids import new_id
from taikit.guard import approvals
from taikit.inbox import notifications, questions
from taikit.jobs.queue import enqueue
from taikit.store.database import Database, Row, among, as_text

Status = Literal["queued", "running", "waiting", "ok", "error", "stopped", "interrupted", "missed"]
UNFINISHED = among(["queued", "running", "waiting"])
WHOLE_STEP = -1
# The step of a goal, and what stands for a tool in the record of its transcript.
GOAL, AGENT = "goal", "(agent)"
# An automation that keeps failing is announced on the channels no more often than this.
QUIET_SECONDS = 600


class Plan(Struct):
    """The automation, as it was when the run began or was resumed."""

    task: Task
    standing: Standing
    overlap: Overlap

    @classmethod
    def of(cls, automation: StoredAutomation) -> "Plan":
        return cls(automation.definition.task, automation.standing, automation.definition.overlapping)

    def has(self, call: "StepCall") -> bool:
        """Whether a step of it is the one that made this call."""
        if self.task.goal is not None:
            return call.id == GOAL
        return any(
            (step.id, step.tool) == (call.id, call.tool) and (step.for_each is None) == (call.index is None)
            for step in self.task.steps
        )


class StoredRun(Struct):
    cause: Trigger
    id: str
    automation_id: str
    name: str
    owner: str
    agent: str | None
    status: Status
    segment: int
    waiting_for: str | None
    error: str | None
    created_at: float
    started_at: float | None
    finished_at: float | None

    def ms_until(self, epoch: float) -> int:
        return max(0, round(1000 * (epoch - (self.started_at or epoch))))


class StepCall(Record, kw_only=True, omit_defaults=True):
    """A step, or with forEach one of its items."""

    id: Annotated[str, About("The step's.")]
    tool: str
    status: Annotated[
        Literal["pending", "running", "waiting", "ok", "skipped", "error", "unknown"],
        About("With `unknown`, a write may or may not have happened."),
    ]
    index: Annotated[int | None, About("With forEach: from 0.")] = None
    item: Any = UNSET
    args: dict[str, Any] | None = None
    output: Any = UNSET
    error: str | None = None
    attempts: int = 0
    writes: Annotated[bool, About("Whether its tool is no read.")] = False
    waiting_for: Annotated[str | None, About("Its approval or question.")] = None
    started_at: Timestamp | None = None
    finished_at: Timestamp | None = None
    started_ms: Annotated[int | None, About("Milliseconds from the run's start to its own.")] = None
    finished_ms: Annotated[int | None, About("Milliseconds from the run's start to its end.")] = None

    @property
    def is_done(self) -> bool:
        return self.status in ("ok", "skipped")

    @property
    def has_acted(self) -> bool:
        """Or may have. One that was skipped as a whole, or had no item, has no attempts."""
        return self.status in ("ok", "unknown") and self.attempts > 0


class Segment(Struct):
    """The payload of a run's jobs."""

    run_id: str
    number: int


COLUMNS = "position, " + ", ".join(StoredRun.__struct_fields__)


def select(db: Database, where: str, *parameters: Any) -> list[StoredRun]:
    return list(map(from_row, db.rows(f"SELECT {COLUMNS} FROM runs WHERE {where}", *parameters)))


def get(db: Database, run_id: str) -> StoredRun | None:
    return next(iter(select(db, "id = ?", run_id)), None)


def from_row(row: Row) -> StoredRun:
    return StoredRun(msgspec.json.decode(row[1], type=Trigger), *row[2:])


def contents(db: Database, run_id: str) -> tuple[Plan, Any]:
    """Its plan and its event."""
    plan, event = db.rows("SELECT plan, event FROM runs WHERE id = ?", run_id)[0]
    return msgspec.json.decode(plan, type=Plan), msgspec.json.decode(event)


def is_busy(db: Database, automation_id: str) -> bool:
    return (
        db.row("SELECT 1 FROM runs WHERE status IN ? AND automation_id = ? LIMIT 1", UNFINISHED, automation_id)
        is not None
    )


def add(
    ctx: Context,
    automation: StoredAutomation,
    event: Any,
    cause: Trigger,
    status: Status = "queued",
    error: str | None = None,
) -> StoredRun:
    """Inside a transaction."""
    ended_at, plan = None if status == "queued" else now(), Plan.of(automation)
    run = StoredRun(
        cause,
        new_id("run"),
        automation.id,
        automation.name,
        automation.owner,
        automation.agent,
        status,
        0,
        None,
        error,
        now(),
        None,
        ended_at,
    )
    ctx.db.insert("runs", asdict(run) | {"cause": as_text(cause), "plan": as_text(plan), "event": as_text(event)})
    if status == "queued":
        _enqueue(ctx, run, plan.overlap)
    return run


def requeue(ctx: Context, run: StoredRun, overlap: Overlap) -> None:
    _move(ctx.db, run, "queued", None)
    _enqueue(ctx, run, overlap)


def finish(ctx: Context, run: StoredRun, status: Status, error: str | None = None) -> None:
    """Inside a transaction. What it waits for is called off, and a failure is told to its owner."""
    if run.waiting_for:
        call_off(ctx.db, run.waiting_for)
    for call in calls(ctx.db, run.id) if status != "ok" else ():
        # The call of a stopped run may still be under way, and then has the last word.
        if call.status in ("running", "waiting"):
            call.status = "unknown" if call.writes and call.status == "running" else "error"
            call.error, call.waiting_for = f"the run was {status}", None
            save_call(ctx.db, run.id, call)
    _move(ctx.db, run, status, error)
    if status in ("error", "interrupted"):
        tell_owner(ctx, run)


def tell_owner(ctx: Context, run: StoredRun) -> None:
    sql = "UPDATE automations SET noticed_at = ? WHERE id = ? AND coalesce(noticed_at, 0) < ?"
    is_news = ctx.db.run(sql, now(), run.automation_id, now() - QUIET_SECONDS)
    title = f"{run.name} {'failed' if run.status == 'error' else f'was {run.status}'}"
    # The error may quote what the run has read, which a channel's readers may not be meant to see.
    notifications.post(
        ctx,
        "failure",
        run.owner,
        title,
        f"{title}. See `taikit runs show {run.id}`.",
        about=run.id,
        quietly=not is_news,
    )


def call_off(db: Database, ask_id: str) -> None:
    (approvals.call_off if ask_id.startswith("apr_") else questions.cancel)(db, ask_id)


def calls(db: Database, run_id: str) -> list[StepCall]:
    rows = db.rows("SELECT body FROM run_calls WHERE run_id = ? ORDER BY position", run_id)
    return [msgspec.json.decode(row[0], type=StepCall) for row in rows]


def save_call(db: Database, run_id: str, call: StepCall) -> int:
    """Gives its size in bytes."""
    sql = "INSERT INTO run_calls (run_id, step, number, body) VALUES (?, ?, ?, ?)"
    sql += " ON CONFLICT (run_id, step, number) DO UPDATE SET body = excluded.body"
    db.run(sql, run_id, call.id, WHOLE_STEP if call.index is None else call.index, body := as_text(call))
    return len(body)


def _move(db: Database, run: StoredRun, status: Status, error: str | None) -> None:
    run.status, run.error, run.segment, run.waiting_for = status, error, run.segment + 1, None
    run.finished_at = None if status in UNFINISHED else now()
    changed = ("status", "error", "segment", "waiting_for", "finished_at")
    db.update("runs", {name: getattr(run, name) for name in changed}, id=run.id)


def _enqueue(ctx: Context, run: StoredRun, overlap: Overlap) -> None:
    enqueue(ctx, "run", Segment(run.id, run.segment), ordering_key=None if overlap == "allow" else run.automation_id)
