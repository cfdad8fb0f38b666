"""Read the audit trail."""

from typing import Annotated, Any

from taikit.audit import trail
from taikit.context import Context
from taikit.core.caller import Credential, Door
from taikit.core.clock import moment, now, seconds
from taikit.core.fields import About, Duration, Name, Option, Record, Shaped, Timestamp
from taikit.core.operation import operation
from taikit.core.page import Page, PageRequest
from taikit.store.database import Row

EventId = Annotated[str, Shaped("evt_[0-9]{1,15}", "the id of an event, such as evt_12")]

_NAME = "(SELECT name FROM principals WHERE principals.id = principal_id)"
_COLUMNS = f"id, at, principal_id, {_NAME}, key_id, credential, via, door, operation, target, outcome"


class ListActivity(PageRequest, kw_only=True):
    principal: Annotated[Name | None, Option("Only this principal, by id or name.")] = None
    key: Annotated[Name | None, Option("Only this key, by id.")] = None
    operation: Annotated[Name | None, Option("Only this operation, such as keys.create.")] = None
    outcome: Annotated[Name | None, Option("Only this outcome: ok, or a code such as forbidden.")] = None
    since: Annotated[Duration | None, Option("Only this far back.", metavar="DURATION")] = None
    after: Annotated[EventId | None, Option("Only what came after this event, oldest first.", metavar="ID")] = None


class AuditEvent(Record, kw_only=True):
    """A mutation or a refusal."""

    id: str
    at: Timestamp
    principal_id: Annotated[str | None, About("Null for a caller with no valid credential.")]
    principal: Annotated[str | None, About("Its name.")]
    key: Annotated[str | None, About("The key's id, or the setting that stood in for one.")]
    credential: Annotated[Credential | None, About("What was presented. A login or a token comes from `key`.")]
    via: Annotated[str | None, About("The OAuth client.")]
    door: Door
    operation: str
    target: Annotated[str | None, About("What it acted on.")]
    outcome: Annotated[str, About("`ok`, the failure's code, or for a tool its call's status.")]


class ActivityPage(Page, kw_only=True):
    data: list[AuditEvent]


@operation(
    "activity",
    "GET /api/activity",
    needs="activity:read",
    columns=("id", "at", "principal", "key", "door", "operation", "target", "outcome"),
)
def activity(ctx: Context, request: ListActivity) -> ActivityPage:
    """List mutations and refusals, newest first: your own, or for an admin everyone's.

    Example: taikit activity --since 1d --outcome forbidden
    """
    trail.catch_up(ctx)
    filters: dict[str, Any] = {
        "principal_id = ?": None if ctx.caller.is_admin else ctx.caller.principal,
        "principal_id IN (SELECT id FROM principals WHERE ? IN (id, name))": request.principal,
        "key_id = ?": request.key,
        "operation = ?": request.operation,
        "outcome = ?": request.outcome,
        "at >= ?": request.since and now() - seconds(request.since),
        "id > ?": request.after and int(request.after.removeprefix("evt_")),
    }
    given = {test: value for test, value in filters.items() if value is not None}
    source = f"audit WHERE {' AND '.join(given) or 'true'}"
    rows, meta = ctx.db.page(request, _COLUMNS, source, list(given.values()), newest_first=not request.after)
    return ActivityPage(data=list(map(_event, rows)), meta=meta)


def _event(row: Row) -> AuditEvent:
    number, at, *rest = row
    return AuditEvent(
        id=f"evt_{number}", at=moment(at), **dict(zip(AuditEvent.__struct_fields__[2:], rest, strict=True))
    )
