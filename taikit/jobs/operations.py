"""See the work that is queued."""

from typing import Annotated

from taikit.context import Context
from taikit.core.clock import moment
from taikit.core.fields import About, Option, Record, Timestamp
from taikit.core.operation import operation
from taikit.core.page import Page, PageRequest
from taikit.jobs import queue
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


@operation("jobs.list", "GET /api/jobs", needs="system:read")
def list_jobs(ctx: Context, request: ListJobs) -> JobPage:
    """List the jobs that are queued, running or given up.

    Example: taikit jobs list --state failed
    """
    due_at = f"CASE due_at WHEN {queue.IN_LINE} THEN created_at ELSE due_at END"
    columns = f"id, kind, state, {due_at}, attempts, machine, error"
    rows, meta = ctx.db.page(request, columns, "jobs WHERE state = coalesce(?, state)", [request.state])
    jobs = [
        Job(id=f"job_{n}", kind=kind, state=state, due_at=moment(due), attempts=tries, machine=at or None, error=error)
        for n, kind, state, due, tries, at, error in rows
    ]
    return JobPage(data=jobs, meta=meta)
