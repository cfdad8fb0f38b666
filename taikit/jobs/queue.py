"""The job queue. A running job's `due_at` is the end of its lease, so one whose process died falls due again."""

import contextlib
import functools
import os
from collections.abc import Collection
from typing import Any, Literal

from msgspec import Struct

from taikit.context import Context
from taikit.core.clock import LEAP, SLACK, leapt_within, now, seconds
from taikit.core.fields import NoInput
from taikit.core.job import JobKind, Pool
from taikit.core.settings import Settings
from taikit.store.database import Database, among, as_text

State = Literal["queued", "running", "failed"]

LEASE = 30.0
FIRST_RETRY = 5
LAST_RETRY = 3600

# The due time of a job that waits for an earlier one with its ordering key. Looking for work never meets it.
IN_LINE = 1e11

_DUE = """
SELECT id, kind, payload, attempts FROM jobs
WHERE state <> 'failed' AND due_at <= ? AND kind IN ? AND (machine IS NULL OR machine = ?)"""
_FIRST_IN_LINE = "SELECT id FROM jobs WHERE ordering_key = ? AND state <> 'failed' ORDER BY id LIMIT 1"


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
    Jobs of one `ordering_key` run one at a time, in order, and have no delay.
    """
    db, due, declared = ctx.db, now() + delay, ctx.table.job(kind)
    machine = db.machine if declared.per_machine else None
    with db.transaction():
        twin = "SELECT id FROM jobs WHERE kind = ? AND dedupe_key = ? AND state = 'queued'"
        job_id: int | None = None if dedupe_key is None else db.value(twin, kind, dedupe_key)
        if job_id is None:
            due = IN_LINE if ordering_key and db.row(_FIRST_IN_LINE, ordering_key) else due
            keys = {"dedupe_key": dedupe_key, "ordering_key": ordering_key, "machine": machine}
            values = {"kind": kind, "payload": as_text(payload or {}), "state": "queued", "due_at": due, "attempts": 0}
            job_id = int(db.insert("jobs", values | keys | {"created_at": now()}, returning="id"))
        else:
            db.run("UPDATE jobs SET due_at = ? WHERE id = ? AND due_at > ? AND due_at < ?", due, job_id, due, IN_LINE)
    ctx.enqueued[job_id] = declared.pool if due <= now() else None
    return job_id


def take(ctx: Context, kind: str, payload: Any) -> Claim:
    """Queue a job that this process already holds, and will run itself."""
    held = {"state": "running", "due_at": now() + LEASE, "attempts": 1, "holder": _holder(ctx), "created_at": now()}
    text = as_text(payload)
    return Claim(int(ctx.db.insert("jobs", {"kind": kind, "payload": text} | held, returning="id")), kind, text, 1)


def start(ctx: Context, kind: str, payload: Any) -> None:
    """Queue a job, or run one that is declared `inline`."""
    if (declared := ctx.table.job(kind)).inline:
        declared.handler(ctx, payload)
    else:
        enqueue(ctx, kind, payload)


def hasten(db: Database, dedupe_key: str) -> dict[int, Pool | None]:
    """Make due whatever waits under this key, of any kind. Gives what `Context.enqueued` takes."""
    sql = "UPDATE jobs SET due_at = ? WHERE dedupe_key = ? AND state = 'queued' RETURNING id"
    return {row[0]: "jobs" for row in db.rows(sql, now(), dedupe_key)}


def recover(ctx: Context) -> None:
    """A job whose process is known to have died need not wait out its lease."""
    here = _holder(ctx).rpartition(":")[0]
    for job_id, holder in ctx.db.rows("SELECT id, holder FROM jobs WHERE state = 'running' AND due_at > ?", now()):
        place, _, process = (holder or "").rpartition(":")
        if place == here and not _is_alive(int(process)):
            with ctx.db.transaction(durable=False):
                ctx.db.update("jobs", {"due_at": now()}, id=job_id, holder=holder, state="running")


def schedule(ctx: Context) -> None:
    """See that each recurring job is in the queue, and that no job is held by a dead process."""
    recover(ctx)
    _follow_clock_back(ctx)
    ctx.table.load_plugins()
    for name in (name for name, (_, recurs) in ctx.table.queued.items() if recurs):
        sql = "SELECT 1 FROM jobs WHERE kind = ? AND dedupe_key IN ('', ?) AND state <> 'failed'"
        if not ctx.db.row(sql, name, ctx.db.machine):
            enqueue(ctx, name, dedupe_key=_recurring_key(ctx.db, ctx.table.job(name)))


def claim(
    ctx: Context, *, due_by: float | None = None, only: Collection[int] | None = None, pool: Pool | None = None
) -> Claim | None:
    """Take the job that has been due longest, among the kinds that this version knows."""
    db, due_by = ctx.db, due_by or now()
    # A leap of the clock ends every lease at once, so their holders are given the time to renew them.
    sql = _DUE + (" AND state = 'queued'" if leapt_within(LEASE) > LEAP else "")
    sql += ("" if only is None else " AND id IN ?") + " ORDER BY due_at, id LIMIT 1"
    kinds = among(name for name, (own, _) in ctx.table.queued.items() if pool in (None, own))
    parameters = (due_by, kinds, db.machine, *([] if only is None else [among(only)]))
    # An idle worker only reads. A claim or an end that a power cut loses leaves the job due, as a crash does.
    while due := db.row(sql, *parameters):
        # A kind's feature is loaded only once one of its jobs is due.
        if (kind := ctx.table.job(due[1])).able and not kind.able(ctx.settings):
            kinds.remove(kind.name)
            continue
        with db.transaction(durable=False):
            if (row := db.row(sql, *parameters)) and row[1] == kind.name:
                job = Claim(*row)
                if job.attempt >= kind.attempts:
                    finish(ctx, job, "its process stopped while it ran")
                elif _update(
                    db, job, state="running", due_at=now() + LEASE, attempts=job.attempt + 1, holder=_holder(ctx)
                ):
                    job.attempt += 1
                    return job
    return None


def renew(db: Database, job: Claim) -> None:
    with db.transaction(durable=False):
        _update(db, job, due_at=now() + LEASE)


def finish(ctx: Context, job: Claim, error: str | None) -> None:
    """A job that is done leaves the queue. One that failed is tried again later, or kept for a person to see."""
    db, kind = ctx.db, ctx.table.job(job.kind)
    with db.transaction(durable=False):
        line = db.value("SELECT ordering_key FROM jobs WHERE id = ?", job.id)
        if error is None:
            ended = db.run("DELETE FROM jobs WHERE id = ? AND attempts = ?", job.id, job.attempt)
        elif job.attempt < kind.attempts:
            delay = min(FIRST_RETRY * 4 ** min(job.attempt - 1, 10), LAST_RETRY)
            _update(db, job, state="queued", due_at=now() + delay, error=error)
            return
        else:
            ended = _update(db, job, state="failed", due_at=now(), error=error)
        if ended and line:
            db.run(f"UPDATE jobs SET due_at = created_at WHERE id = ({_FIRST_IN_LINE}) AND due_at = ?", line, IN_LINE)
        if ended and kind.every:
            enqueue(ctx, kind.name, delay=seconds(kind.every), dedupe_key=_recurring_key(db, kind))


def _follow_clock_back(ctx: Context) -> None:
    """What was queued before the clock was set back waits its own delay, and not until the clock has caught up."""
    db, at = ctx.db, now()
    ahead = "created_at > ? OR (state = 'running' AND due_at > ?) OR (attempts > 0 AND due_at > ?)"
    limits = at + SLACK, at + LEASE + SLACK, at + LAST_RETRY + SLACK
    if db.row(f"SELECT 1 FROM jobs WHERE {ahead} LIMIT 1", *limits):
        with db.transaction(durable=False):
            sql = f"SELECT id, attempts, due_at, created_at FROM jobs WHERE {ahead}"
            for job_id, attempts, due_at, created_at in db.rows(sql, *limits):
                due = IN_LINE if due_at == IN_LINE else at + (LEASE if attempts else due_at - created_at)
                db.update("jobs", {"due_at": due, "created_at": min(at, created_at)}, id=job_id)
            start(ctx, "clock-set-back", NoInput())


def _update(db: Database, job: Claim, **values: Any) -> int:
    return db.update("jobs", values, id=job.id, attempts=job.attempt)


def _recurring_key(db: Database, kind: JobKind) -> str:
    return db.machine if kind.per_machine else ""


def _holder(ctx: Context) -> str:
    return f"{_place(ctx.settings)}:{os.getpid()}"


@functools.lru_cache(maxsize=1)
def _place(settings: Settings) -> str:
    """Where process ids mean the same. Containers may share a machine's name, and each has ids of its own."""
    with contextlib.suppress(OSError), open("/proc/sys/kernel/random/boot_id") as boot:
        return f"{boot.read().strip()}:{os.stat('/proc/self/ns/pid').st_ino}"
    return settings.machine_name


def _is_alive(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True
