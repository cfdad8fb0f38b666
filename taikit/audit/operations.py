"""Read the audit trail."""

from typing import Annotated, Any

from msgspec import Meta

from taikit.audit import trail
from taikit.context import Context
from taikit.core.caller import Credential, Door
from taikit.core.clock import moment, now, seconds
from taikit.core.fields import About, Duration, Name, Option, Record, Request, Shaped, Timestamp
from taikit.core.operation import operation
from taikit.core.page import Page, PageRequest
from taikit.store.database import Row

EventId = Annotated[str, Shaped("evt_[0-9]{1,15}", "the id of an event, such as evt_12")]

_NAME = "(SELECT name FROM principals WHERE principals.id = principal_id)"
_COLUMNS = f"id, at, principal_id, {_NAME}, key_id, credential, via, door, operation, target, outcome"

# SQLite's cast cuts the fraction off, PostgreSQL's rounds, and only some builds of SQLite have floor().
_SECOND = "(CAST(at AS BIGINT) - CASE WHEN CAST(at AS BIGINT) > at THEN 1 ELSE 0 END)"
_WIDTHS = ("1m", "2m", "5m", "10m", "15m", "30m", "1h", "2h", "3h", "6h", "12h", "1d", "2d", "1w", "30d", "1y", "100y")
SHORTEST_SPAN = 1800

_Principal = Annotated[Name | None, Option("Only this principal, by id or name.")]
_Key = Annotated[Name | None, Option("Only this key, by id.")]
_Operation = Annotated[Name | None, Option("Only this operation, such as keys.create.")]
_Outcome = Annotated[Name | None, Option("Only this outcome: ok, or a code such as forbidden.")]
_Since = Annotated[Duration | None, Option("Only this far back.", metavar="DURATION")]


class CountActivity(Request, kw_only=True):
    principal: _Principal = None
    key: _Key = None
    operation: _Operation = None
    outcome: _Outcome = None
    since: _Since = None
    buckets: Annotated[int, Meta(ge=2, le=1000), Option("The most buckets. Each is a round length of time.")] = 64


class ListActivity(PageRequest, kw_only=True):
    principal: _Principal = None
    key: _Key = None
    operation: _Operation = None
    outcome: _Outcome = None
    since: _Since = None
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


class OutcomeCount(Record, kw_only=True):
    at: Annotated[Timestamp, About("Where its bucket starts.")]
    outcome: str
    count: int


class ActivityCounts(Record, kw_only=True):
    start: Annotated[Timestamp, About("Of the first bucket, which holds `since` or else the oldest event.")]
    end: Annotated[Timestamp, About("Of the last bucket, which holds the present.")]
    bucket_seconds: int
    total: int
    counts: Annotated[list[OutcomeCount], About("Oldest first. None is zero.")]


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
    source, values = _visible(ctx, request, request.after)
    rows, meta = ctx.db.page(request, _COLUMNS, source, values, newest_first=not request.after)
    return ActivityPage(data=list(map(_event, rows)), meta=meta)


@operation("activity-counts", "GET /api/activity/counts", needs="activity:read")
def activity_counts(ctx: Context, request: CountActivity) -> ActivityCounts:
    """Count the events that `activity` lists, by bucket of time and by outcome.

    Example: taikit activity-counts --since 7d --buckets 8
    """
    trail.catch_up(ctx)
    # Read before the filter reads the clock, so that no event lies before the first bucket.
    asked_at = int(now())
    source, values = _visible(ctx, request)
    with ctx.db.snapshot():
        # Another server's clock may be ahead of this one's.
        last = int(max(now(), ctx.db.value("SELECT max(at) FROM audit") or 0))
        if request.since:
            first = max(0, asked_at - seconds(request.since))
        else:
            first = int(min(last - SHORTEST_SPAN, ctx.db.value(f"SELECT min(at) FROM {source}", *values) or last))
        width = next(each for each in map(seconds, _WIDTHS) if last // each - first // each < request.buckets)
        sql = f"SELECT {_SECOND} / {width}, outcome, count(*) FROM {source} GROUP BY 1, 2"
        rows = sorted(map(tuple, ctx.db.rows(sql, *values)))
    return ActivityCounts(
        start=moment(first // width * width),
        end=moment((last // width + 1) * width),
        bucket_seconds=width,
        total=sum(row[2] for row in rows),
        counts=[OutcomeCount(at=moment(at * width), outcome=outcome, count=count) for at, outcome, count in rows],
    )


def _visible(ctx: Context, request: ListActivity | CountActivity, after: str | None = None) -> tuple[str, list[Any]]:
    """What follows FROM, and its parameters."""
    filters: dict[str, Any] = {
        "principal_id = ?": None if ctx.caller.is_admin else ctx.caller.principal,
        "principal_id IN (SELECT id FROM principals WHERE ? IN (id, name))": request.principal,
        "key_id = ?": request.key,
        "operation = ?": request.operation,
        "outcome = ?": request.outcome,
        "at >= ?": request.since and now() - seconds(request.since),
        "id > ?": after and int(after.removeprefix("evt_")),
    }
    given = {test: value for test, value in filters.items() if value is not None}
    return f"audit WHERE {' AND '.join(given) or 'true'}", list(given.values())


def _event(row: Row) -> AuditEvent:
    number, at, *rest = row
    return AuditEvent(
        id=f"evt_{number}", at=moment(at), **dict(zip(AuditEvent.__struct_fields__[2:], rest, strict=True))
    )
