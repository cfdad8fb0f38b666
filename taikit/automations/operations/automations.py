"""Have tools called on a schedule, a topic or a webhook."""

from collections.abc import Callable
from typing import Annotated, Any

from msgspec.structs import replace

from taikit.access import principals
from taikit.automations import stored
from taikit.automations.definition import Overlap, Task, TaskStep, When
from taikit.automations.stored import DisarmedBy, StoredAutomation
from taikit.context import Context
from taikit.core.clock import moment, optional_moment
from taikit.core.fields import About, Argument, Name, Option, Record, Request, Timestamp
from taikit.core.operation import Handler, Needs, operation
from taikit.core.page import Page, PageRequest

COLUMNS = ("id", "name", "owner", "when", "armed", "nextRunAt", "lastRun")

Reference = Annotated[Name, Argument("The automation's id or name.", metavar="AUTOMATION")]


def mounted(name: str, route: str, needs: Needs = "automations:write", **flags: Any) -> Callable[[Handler], Handler]:
    return operation(name, route, needs=needs, mounted=lambda settings: settings.automations, **flags)


class OneAutomation(Request, kw_only=True):
    id: Reference


class ListAutomations(PageRequest, kw_only=True):
    owner: Annotated[Name | None, Option("Only this principal's, by id or name.")] = None
    agent: Annotated[Name | None, Option("Only those with this label.")] = None


class Automation(Record, kw_only=True):
    """Anyone but its owner and admins sees no arguments and no expressions."""

    id: str
    name: str
    owner: Annotated[str, About("Its name.")]
    owner_id: str
    agent: str | None
    description: str | None
    when: When
    task: Task
    timezone: str | None
    overlap: Overlap
    armed: bool
    disarmed_by: DisarmedBy | None
    version: Annotated[int, About("It rises with each edit of it, or of a resource that it uses.")]
    runs_as: Annotated[str, About("The principal that last saved it.")]
    url: Annotated[str | None, About("Where its deliveries are posted.")]
    next_run_at: Timestamp | None
    last_run: Annotated[str | None, About("The status of its latest run.")]
    created_at: Timestamp
    updated_at: Timestamp


class AutomationPage(Page, kw_only=True):
    data: list[Automation]


@mounted("automations.list", "GET /api/automations", "automations:read", columns=COLUMNS)
def list_automations(ctx: Context, request: ListAutomations) -> AutomationPage:
    """List everyone's automations.

    Example: taikit automations list
    """
    return page(ctx, request, "true")


@mounted("automations.show", "GET /api/automations/{id}", "automations:read")
def show(ctx: Context, request: OneAutomation) -> Automation:
    """Show an automation.

    Example: taikit automations show port-watch
    """
    return shown(ctx, stored.find(ctx, request.id))


def page(ctx: Context, request: ListAutomations, where: str) -> AutomationPage:
    filters = {"owner IN (SELECT id FROM principals WHERE ? IN (id, name))": request.owner, "agent = ?": request.agent}
    given = {test: value for test, value in filters.items() if value is not None}
    source = f"automations WHERE {' AND '.join([where, *given])}"
    rows, meta = ctx.db.page(request, stored.COLUMNS, source, list(given.values()))
    return AutomationPage(data=[shown(ctx, stored.from_row(row)) for row in rows], meta=meta)


def shown(ctx: Context, automation: StoredAutomation) -> Automation:
    definition, db = automation.definition, ctx.db
    when, task, last_run = definition.when, definition.task, None
    if stored.is_theirs(ctx.caller, automation.owner):
        last_run = db.value(
            "SELECT status FROM runs WHERE automation_id = ? ORDER BY position DESC LIMIT 1", automation.id
        )
    else:
        when, task = (
            replace(when, condition=None),
            Task(steps=[TaskStep(id=step.id, tool=step.tool) for step in task.steps], tools=task.tools),
        )
    return Automation(
        id=automation.id,
        name=automation.name,
        owner=principals.name_of(db, automation.owner),
        owner_id=automation.owner,
        agent=automation.agent,
        description=definition.description,
        when=when,
        task=task,
        timezone=definition.timezone,
        overlap=definition.overlapping,
        armed=bool(automation.armed),
        disarmed_by=automation.disarmed_by,
        version=automation.version,
        runs_as=principals.name_of(db, automation.standing.principal or ""),
        url=when.path and ctx.public_url + when.path,
        next_run_at=optional_moment(automation.next_at),
        last_run=last_run,
        created_at=moment(automation.created_at),
        updated_at=moment(automation.updated_at),
    )
