"""See, stop and repeat the runs of automations."""

from typing import Annotated, Any, Literal

from msgspec import UNSET
from msgspec.structs import asdict, replace

from taikit.access import principals
from taikit.automations import runs, stored
from taikit.automations.definition import Trigger
from taikit.automations.operations.automations import mounted
from taikit.automations.operations.planning import WithEvent
from taikit.automations.runs import Plan, Status, StepCall, StoredRun
from taikit.automations.stored import StoredAutomation
from taikit.context import Context
from taikit.core.clock import moment, optional_moment
from taikit.core.errors import Conflict, Forbidden, NotFound, some
from taikit.core.fields import About, Argument, Name, Option, Record, Request, Timestamp
from taikit.core.page import Page, PageRequest
from taikit.store.database import as_text

WITHHELD = "it ran with rights that you lack"


class OneRun(Request, kw_only=True):
    id: Annotated[Name, Argument("The run's id.", metavar="RUN")]


class Resume(OneRun, kw_only=True):
    unknown: Annotated[
        Literal["retry", "skip"] | None, Option("What to do about a write that may or may not have happened.")
    ] = None


class ListRuns(PageRequest, kw_only=True):
    automation_id: Annotated[Name | None, Option("Only this automation's, by id or name.", "--automation")] = None
    owner: Annotated[Name | None, Option("Only this principal's, by id or name.")] = None
    agent: Annotated[Name | None, Option("Only those with this label.")] = None
    status: Annotated[Status | None, Option("Only those in this state.")] = None


class RunSummary(Record, kw_only=True):
    id: str
    automation_id: str
    name: Annotated[str, About("Its automation's.")]
    owner: str
    agent: str | None
    status: Status
    trigger: Trigger
    waiting_for: Annotated[str | None, About("An approval or a question; null while it waits for a time.")]
    error: Annotated[str | None, About("Why it failed, was stopped or was missed.")]
    created_at: Timestamp
    started_at: Timestamp | None
    finished_at: Timestamp | None
    duration_ms: Annotated[int | None, About("From its start to its end, waits included. Null until it has both.")]


class Run(RunSummary, kw_only=True):
    event: Any
    steps: list[StepCall]


class RunPage(Page, kw_only=True):
    data: list[RunSummary]


class Started(Record, kw_only=True):
    run_id: str


@mounted("automations.run", "POST /api/automations/{id}/run", accepts=True)
def run_now(ctx: Context, request: WithEvent) -> Started:
    """Run an automation now, armed or not, and whatever its condition says.

    Example: taikit automations run port-watch
    """
    automation = _runnable(ctx, stored.own(ctx, request.id))
    return Started(run_id=runs.add(ctx, automation, request.event, Trigger(kind="manual")).id)


@mounted("runs.list", "GET /api/runs", "automations:read", columns=("id", "name", "status", "createdAt", "error"))
def list_runs(ctx: Context, request: ListRuns) -> RunPage:
    """List the runs of your automations, newest first; for an admin, everyone's.

    Example: taikit runs list --status error
    """
    named = request.automation_id
    filters = {
        "owner = ?": None if ctx.caller.may("automations:manage") else ctx.principal,
        "automation_id = ?" if named and named.startswith("atm_") else "name = ?": named,
        "owner IN (SELECT id FROM principals WHERE ? IN (id, name))": request.owner,
        "agent = ?": request.agent,
        "status = ?": request.status,
    }
    given = {test: value for test, value in filters.items() if value is not None}
    source = f"runs WHERE {' AND '.join(given) or 'true'}"
    rows, meta = ctx.db.page(request, runs.COLUMNS, source, list(given.values()), newest_first=True)
    return RunPage(data=[_summary(ctx, runs.from_row(row)) for row in rows], meta=meta)


@mounted("runs.show", "GET /api/runs/{id}", "automations:read")
def show_run(ctx: Context, request: OneRun) -> Run:
    """Show a run, with its event and each of its calls.

    Example: taikit runs show "$(taikit runs list --jq .data[0].id)"
    """
    with ctx.db.snapshot():
        run = _visible(ctx, request.id)
        plan, event = runs.contents(ctx.db, run.id)
        if lacking := stored.beyond(ctx, plan.standing, to_read=True):
            raise Forbidden(f"it ran with {lacking}, which you lack")
        return Run(**asdict(_summary(ctx, run)), event=event, steps=runs.calls(ctx.db, run.id))


@mounted("runs.stop", "POST /api/runs/{id}/stop")
def stop(ctx: Context, request: OneRun) -> RunSummary:
    """Stop a run for good. A call that is under way ends by itself, and no other begins.

    Example: taikit runs stop "$(taikit automations run ask-first --jq .data.runId)"
    """
    run = _visible(ctx, request.id)
    if run.status in runs.UNFINISHED:
        runs.finish(ctx, run, "stopped", f"{principals.name_of(ctx.db, ctx.principal)} stopped it")
    elif run.status != "stopped":
        raise Conflict(f"the run has ended already, as {run.status}")
    return _summary(ctx, run)


@mounted("runs.rerun", "POST /api/runs/{id}/rerun", accepts=True)
def rerun(ctx: Context, request: OneRun) -> Started:
    """Start a fresh run on the same event, of the automation as it is now.

    Example: taikit runs rerun "$(taikit runs list --automation port-watch --jq .data[0].id)"
    """
    run = _visible(ctx, request.id)
    cause = replace(run.cause, rerun_of=run.id, missed=None, missed_until=None)
    return Started(run_id=runs.add(ctx, _automation_of(ctx, run), runs.contents(ctx.db, run.id)[1], cause).id)


@mounted("runs.resume", "POST /api/runs/{id}/resume", accepts=True)
def resume(ctx: Context, request: Resume) -> Started:
    """Go on with a run that failed or was interrupted, as the automation is now. No finished call is repeated.

    Example: taikit runs resume "$(taikit runs list --status error --jq .data[0].id)"
    """
    run, db = _visible(ctx, request.id), ctx.db
    if run.status not in ("error", "interrupted"):
        raise Conflict(
            f"only a run that failed or was interrupted resumes, and this is {run.status}: see `taikit runs rerun`"
        )
    if run.started_at is None:
        raise Conflict("its condition failed, so it never began: `taikit runs rerun` runs it all the same")
    plan, calls = Plan.of(_automation_of(ctx, run)), runs.calls(db, run.id)
    if lacking := stored.beyond(ctx, runs.contents(db, run.id)[0].standing, to_read=True):
        raise Forbidden(f"it ran with {lacking}, which you lack")
    if changed := sorted({call.id for call in calls if call.has_acted and not plan.has(call)}):
        raise Conflict(f"step {some(changed)} has run, and has since been renamed or replaced: put it back, or rerun")
    if (unknown := [call.id for call in calls if call.status == "unknown"]) and request.unknown is None:
        raise Conflict(
            f"the write of step {some(unknown)} may or may not have happened: "
            "look, and give --unknown retry or --unknown skip"
        )
    for call in calls:
        if call.status == "unknown" and request.unknown == "skip":
            call.status, call.output = "skipped", UNSET
        elif not call.is_done:
            call.status, call.attempts, call.waiting_for = "pending", 0, None
    # A step of which nothing is done is planned afresh.
    begun = {call.id for call in calls if call.is_done}
    db.run("DELETE FROM run_calls WHERE run_id = ?", run.id)
    for call in (call for call in calls if call.id in begun):
        runs.save_call(db, run.id, call)
    db.update("runs", {"plan": as_text(plan)}, id=run.id)
    runs.requeue(ctx, run, plan.overlap)
    return Started(run_id=run.id)


def _visible(ctx: Context, run_id: str) -> StoredRun:
    run = runs.get(ctx.db, run_id)
    if run is None or not stored.is_theirs(ctx.caller, run.owner):
        raise NotFound("no run of yours has that id: see `taikit runs list`")
    ctx.target = run.id
    return run


def _automation_of(ctx: Context, run: StoredRun) -> StoredAutomation:
    automation = stored.get(ctx.db, run.automation_id)
    if automation is None:
        raise Conflict("its automation has been deleted")
    return _runnable(ctx, automation)


def _runnable(ctx: Context, automation: StoredAutomation) -> StoredAutomation:
    if stored.rights(ctx, automation.standing, automation.owner) is None:
        raise Conflict(stored.NO_RIGHTS)
    stored.steered(ctx, automation)
    if automation.disarmed_by == "resource":
        raise Conflict("someone else has edited a resource that it uses: look at that, and then enable it")
    return automation


def _may_quote_more(ctx: Context, run: StoredRun) -> bool:
    """Whether its error may hold text that the caller could not read."""
    if run.status != "error" or ctx.caller.is_operator:
        return False
    return bool(stored.beyond(ctx, runs.contents(ctx.db, run.id)[0].standing, to_read=True))


def _summary(ctx: Context, run: StoredRun) -> RunSummary:
    return RunSummary(
        id=run.id,
        automation_id=run.automation_id,
        name=run.name,
        owner=principals.name_of(ctx.db, run.owner),
        agent=run.agent,
        status=run.status,
        trigger=run.cause,
        waiting_for=run.waiting_for,
        error=run.error and (WITHHELD if _may_quote_more(ctx, run) else run.error),
        created_at=moment(run.created_at),
        started_at=optional_moment(run.started_at),
        finished_at=optional_moment(run.finished_at),
        duration_ms=run.ms_until(run.finished_at) if run.started_at and run.finished_at else None,
    )
