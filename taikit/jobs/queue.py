"""The job queue. A running job's `due_at` is the end of its lease, so one whose process died falls due again."""

from collections.abc import Collection
from typing import Any, Literal

from msgspec import Struct

from taikit.context import Context
from taikit.core.clock import now, seconds
from taikit.core.job import JobKind
from taikit.store.database import Database, among, as_text

State = Literal["queued", "running", "failed"]

LEASE = 30.0
FIRST_RETRY = 5
LAST_RETRY = 3600

# Of the jobs that share an ordering key, only the first that is left may start.
_DUE = """
SELECT id, kind, payload, attempts FROM jobs
WHERE state <> 'failed' AND due_at <= ? AND kind IN ? AND (machine IS NULL OR machine = ?) AND NOT EXISTS (
    SELECT 1 FROM jobs earlier
    WHERE earlier.ordering_key = jobs.ordering_key AND earlier.id < jobs.id AND earlier.state <> 'failed'
)"""


class Claim(Struct):
    id: int
    kind: str
    payload: str
    attempt: int
    """It fences off a process that lost its lease: each update names the attempt."""


def enqueue(
    ctx: Context,
    kind: str,
    payload: Any = None,
    *,
    delay: float = 0,
    dedupe_key: str | None = None,
    ordering_key: str | None = None,
) -> int:
    """Queue a job, in the caller's transaction, and give its id.

    A job of this kind and `dedupe_key` that has not started stands for the new one, and is due by the earlier time.
    """
    db, due = ctx.db, now() + delay
    machine = db.machine if ctx.table.job(kind).per_machine else None
    with db.transaction():
        twin = "SELECT id FROM jobs WHERE kind = ? AND dedupe_key = ? AND state = 'queued'"
        job_id: int | None = db.value(twin, kind, dedupe_key)
        if job_id is None:
            keys = {"dedupe_key": dedupe_key, "ordering_key": ordering_key, "machine": machine}
            values = {"kind": kind, "payload": as_text(payload or {}), "state": "queued", "due_at": due, "attempts": 0}
            job_id = int(db.insert("jobs", values | keys | {"created_at": now()}, returning="id"))
        db.run("UPDATE jobs SET due_at = ? WHERE id = ? AND due_at > ?", due, job_id, due)
    ctx.enqueued.append(job_id)
    return job_id


def schedule(ctx: Context) -> None:
    """See that each recurring job is in the queue."""
    for kind in map(ctx.table.job, ctx.table.job_names):
        sql = "SELECT 1 FROM jobs WHERE kind = ? AND dedupe_key = ? AND state <> 'failed'"
        if kind.every and not ctx.db.row(sql, kind.name, _recurring_key(ctx.db, kind)):
            enqueue(ctx, kind.name, dedupe_key=_recurring_key(ctx.db, kind))


def claim(ctx: Context, *, due_by: float | None = None, only: Collection[int] | None = None) -> Claim | None:
    """Take the job that has been due longest, among the kinds that this version knows."""
    db = ctx.db
    sql = _DUE + ("" if only is None else " AND id IN ?") + " ORDER BY due_at, id LIMIT 1"
    parameters = (due_by or now(), among(ctx.table.job_names), db.machine, *([] if only is None else [among(only)]))
    # An idle worker only reads.
    while db.row(sql, *parameters):
        with db.transaction():
            if row := db.row(sql, *parameters):
                job = Claim(row[0], row[1], row[2], row[3])
                if job.attempt >= ctx.table.job(job.kind).attempts:
                    finish(ctx, job, "its process stopped while it ran")
                elif _update(db, job, state="running", due_at=now() + LEASE, attempts=job.attempt + 1):
                    job.attempt += 1
                    return job
    return None


def renew(db: Database, job: Claim) -> None:
    with db.transaction(durable=False):
        _update(db, job, due_at=now() + LEASE)


def finish(ctx: Context, job: Claim, error: str | None) -> None:
    """A job that is done leaves the queue. One that failed is tried again later, or kept for a person to see."""
    db, kind = ctx.db, ctx.table.job(job.kind)
    with db.transaction():
        if error is None:
            ended = db.run("DELETE FROM jobs WHERE id = ? AND attempts = ?", job.id, job.attempt)
        elif job.attempt < kind.attempts:
            delay = min(FIRST_RETRY * 4 ** min(job.attempt - 1, 10), LAST_RETRY)
            _update(db, job, state="queued", due_at=now() + delay, error=error)
            return
        else:
            ended = _update(db, job, state="failed", due_at=now(), error=error)
        if ended and kind.every:
            enqueue(ctx, kind.name, delay=seconds(kind.every), dedupe_key=_recurring_key(db, kind))


def _update(db: Database, job: Claim, **values: Any) -> int:
    return db.update("jobs", values, id=job.id, attempts=job.attempt)


def _recurring_key(db: Database, kind: JobKind) -> str:
    return db.machine if kind.per_machine else ""
