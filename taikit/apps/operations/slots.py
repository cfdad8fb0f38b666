"""See the slots that your pages mount, which `apps place` fills."""

from typing import Annotated

from msgspec import UNSET, Meta, UnsetType

from taikit.apps import levels, sealing, slots, stored
from taikit.apps.document import Label
from taikit.apps.operations.apps import OneApp, mounted
from taikit.apps.showing import reason_of
from taikit.apps.slots import MAX_SLOTS, SLOT, SlotName
from taikit.apps.stored import Status
from taikit.context import Context
from taikit.core.clock import moment, now, seconds
from taikit.core.fields import About, Argument, NoInput, Option, Record, Request, Shaped, Timestamp
from taikit.core.operation import Content
from taikit.core.page import Limit, Page, PageRequest, page_of
from taikit.store.database import among
from taikit.store.tables import SLOT_DECAY

JAVASCRIPT = "text/javascript"
# Finer than this, each view of a page would be a write.
SEEN_SECONDS = 3600


class Place(OneApp, kw_only=True):
    slot: Annotated[SlotName, Argument("The slot's name.")]


class ListPlacements(PageRequest, kw_only=True):
    slots: Annotated[
        Annotated[str, Shaped(f"({SLOT}(,{SLOT}){{0,199}})?", "up to 200 names of slots, with commas between")] | None,
        Option("Only these, with commas between."),
    ] = None
    limit: Limit = 200


class MountedSlot(Record, kw_only=True, forbid_unknown_fields=True):
    id: SlotName
    label: Label


class ReportSlots(Request, kw_only=True):
    slots: Annotated[list[MountedSlot], Meta(max_length=200), Option("[{id, label}]")]


class Placement(Record, kw_only=True):
    slot: str
    app: str
    title: str
    status: Status
    reason: Annotated[str | None, About("Unless it is ready.")]
    takes_props: Annotated[bool, About("It is a remix, and the caller may set its props.")]


class PlacementPage(Page, kw_only=True):
    data: list[Placement]


class Placed(Record, kw_only=True):
    evicted: Annotated[str, About("The app that the slot held.")] | UnsetType = UNSET


class Noted(Record, kw_only=True):
    pass


class Slot(Record, kw_only=True):
    id: str
    label: str
    last_seen: Annotated[Timestamp, About("To the hour.")]


class SlotPage(Page, kw_only=True):
    data: list[Slot]


@mounted("apps.place", "POST /api/apps/{id}/place", "apps:read")
def place(ctx: Context, request: Place) -> Placed:
    """Put an app in a slot of your own pages, in place of what it held.

    Example: taikit apps place Memory dashboard
    """
    return Placed(evicted=slots.place(ctx.db, ctx.principal, request.slot, levels.find(ctx, request.id).id) or UNSET)


@mounted("apps.placements", "GET /api/apps/placements", "apps:read", columns=("slot", "app", "title", "status"))
def placements(ctx: Context, request: ListPlacements) -> PlacementPage:
    """List what your slots hold.

    Example: taikit apps placements --slots dashboard,sidebar
    """
    rows = ctx.db.rows("SELECT slot, app_id FROM placements WHERE owner = ? ORDER BY slot", ctx.principal)
    held = {slot: app_id for slot, app_id in rows if request.slots is None or slot in request.slots.split(",")}
    apps = {app.id: (app, levels.level_of(ctx, app)) for app in stored.select(ctx.db, "id IN ?", among(held.values()))}
    found = [
        Placement(
            slot=slot,
            app=app.id,
            title=app.name,
            status=app.status,
            reason=reason_of(ctx, app),
            takes_props=bool(app.component) and level != "viewer" and ctx.caller.may("apps:write"),
        )
        for slot, (app, level) in ((slot, apps[app_id]) for slot, app_id in held.items() if app_id in apps)
        if level
    ]
    page, meta = page_of(request, found)
    return PlacementPage(data=page, meta=meta)


@mounted("apps.unplace", "POST /api/apps/{id}/unplace", "apps:read")
def unplace(ctx: Context, request: Place) -> Noted:
    """Take an app out of a slot, if it is there.

    Example: taikit apps unplace Memory dashboard
    """
    sql = "DELETE FROM placements WHERE owner = ? AND slot = ? AND app_id = ?"
    ctx.db.run(sql, ctx.principal, request.slot, levels.find(ctx, request.id).id)
    return Noted()


@mounted("slots.report", "POST /api/slots", "apps:read", mutates=False)
def report(ctx: Context, request: ReportSlots) -> Noted:
    """Say which slots a page of yours mounts. Like a key's last use, it is noted and not audited.

    Example: taikit slots report --slots '[{"id": "dashboard", "label": "Dashboard"}]'
    """
    sql = "SELECT slot, label FROM slots WHERE owner = ? AND seen_at > ?"
    fresh: dict[str, str] = dict(ctx.db.rows(sql, ctx.principal, now() - SEEN_SECONDS))
    if due := {each.id: each.label for each in request.slots if fresh.get(each.id) != each.label}:
        with ctx.db.transaction(durable=False):
            ctx.db.run("DELETE FROM slots WHERE owner = ? AND slot IN ?", ctx.principal, among(due))
            rows = [(ctx.principal, slot, label, now()) for slot, label in due.items()]
            ctx.db.run_many("INSERT INTO slots (owner, slot, label, seen_at) VALUES (?, ?, ?, ?)", rows)
            newest = f"SELECT position FROM slots WHERE owner = ? ORDER BY position DESC LIMIT {MAX_SLOTS}"
            ctx.db.run(f"DELETE FROM slots WHERE owner = ? AND position NOT IN ({newest})", *[ctx.principal] * 2)
    return Noted()


@mounted("slots.list", "GET /api/slots", "apps:read")
def list_slots(ctx: Context, request: PageRequest) -> SlotPage:
    """List the slots that your pages have mounted in the last 30 days.

    Example: taikit slots list
    """
    source, since = "slots WHERE owner = ? AND seen_at > ?", now() - seconds(SLOT_DECAY)
    rows, meta = ctx.db.page(request, "position, slot, label, seen_at", source, [ctx.principal, since])
    return SlotPage(data=[Slot(id=row[1], label=row[2], last_seen=moment(row[3])) for row in rows], meta=meta)


@mounted("slots.script", "GET /api/slots/element.js", None, media_type=JAVASCRIPT, http_only=True, any_origin=True)
def script(ctx: Context, request: NoInput) -> Content:
    """Get the script that defines the elements taikit-slot and taikit-app.

    Example: curl http://127.0.0.1:8000/api/slots/element.js
    """
    return Content(
        sealing.script("element.js").encode(), f"{JAVASCRIPT}; charset=utf-8", (("Cache-Control", "max-age=300"),)
    )
