"""See the work that is queued."""

from typing import Annotated

from taikit.context import Context
from taikit.core.clock import moment, now
from taikit.core.fields import About, NoInput, Option, Record, Timestamp
from taikit.core.operation import operation
from taikit.core.page import Page, PageRequest
from taikit.jobs import queue, runner
from taikit.jobs.queue import State


class ListJobs(PageRequest, kw_only=True):
    state: Annotated[State | None, Option("Only the jobs in this state.")] = None


class Job(Record, kw_only=True):
    """Work that is waiting, under way or given up. What is done is not kept."""

    id: str
    kind: str
    state: State
    due_at: Annotated[Timestamp, About("When it may start, when its lease ends, or when it was given up.")]
    attempts: int
    machine: Annotated[str | None, About("The one machine that may run it.")]
    error: Annotated[str | None, About("Why its last attempt failed.")]


class JobPage(Page, kw_only=True):
    data: list[Job]


class Ticked(Record, kw_only=True):
    ran: Annotated[int, About("The jobs that were run.")]
    failed: Annotated[int, About("How many of them failed.")]


@operation("jobs.list", "GET /api/jobs", needs="system:read")
def list_jobs(ctx: Context, request: ListJobs) -> JobPage:
    """List the jobs that are queued, running or given up.

    Example: taikit jobs list --state failed
    """
    columns, source = "id, kind, state, due_at, attempts, machine, error", "jobs WHERE state = coalesce(?, state)"
    rows, meta = ctx.db.page(request, columns, source, [request.state])
    jobs = [
        Job(id=f"job_{n}", kind=kind, state=state, due_at=moment(due), attempts=tries, machine=at or None, error=error)
        for n, kind, state, due, tries, at, error in rows
    ]
    return JobPage(data=jobs, meta=meta)


@operation("tick", "POST /api/tick", needs="system:write", batched=True)
def tick(ctx: Context, request: NoInput) -> Ticked:
    """Run the jobs that are due. A server does this by itself; without one, call it from cron.

    Example: taikit tick
    """
    queue.schedule(ctx)
    started, outcomes = now(), []
    while job := queue.claim(ctx, due_by=started):
        outcomes.append(runner.run(ctx, job))
    return Ticked(ran=len(outcomes), failed=outcomes.count(False))
