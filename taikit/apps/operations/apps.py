"""Make small live pages over tools, from a sentence or a file."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import replace

from taikit.access import principals
from taikit.access.credentials import Standing
from taikit.apps import baselines, building, checking, levels, stored
from taikit.apps.building import Build
from taikit.apps.document import Description, Design, Node, Queries, Query
from taikit.apps.levels import Level
from taikit.apps.stored import Lineage, Snapshot, Status, StoredApp
from taikit.audit import trail
from taikit.context import Context
from taikit.core.clock import moment
from taikit.core.errors import Conflict, Invalid
from taikit.core.fields import About, Argument, Deleted, Name, Option, Record, Request, Shaped, Timestamp
from taikit.core.operation import Handler, Needs, operation
from taikit.core.page import Page, PageRequest
from taikit.store.mentions import clipped

MAX_INSTRUCTIONS = 50

Reference = Annotated[Name, Argument("The app's id or name.", metavar="APP")]
Words = Annotated[str, Meta(max_length=4000), Shaped(r"\s*[^\s\x00][^\x00]*", "some words")]
Seen = Annotated[
    Annotated[int, Meta(ge=0, le=2**31 - 1)] | None,
    Option("The version that you have seen. With a later one, it fails."),
]

NAME = Option("Its title.")
DESCRIPTION = Option("What it is for.")
QUERIES = Option("{NAME: {tool, args?}}. The view reads each one's output as $NAME.")
VIEW = Option("A tree from the kit, as docs/apps.md has it.")


def mounted(name: str, route: str, needs: Needs = "apps:write", **flags: Any) -> Callable[[Handler], Handler]:
    return operation(name, route, needs=needs, mounted=lambda settings: settings.apps, **flags)


class OneApp(Request, kw_only=True):
    id: Reference


class CreateApp(Request, kw_only=True):
    prompt: Annotated[Words | None, Argument("What it is to show and do, in words.")] = None
    name: Annotated[Name | None, NAME] = None
    description: Annotated[Description | None, DESCRIPTION] = None
    queries: Annotated[Queries, QUERIES] = {}
    view: Annotated[Node | None, VIEW] = None


class SaveApp(OneApp, kw_only=True):
    name: Annotated[Name, NAME]
    description: Annotated[Description | None, DESCRIPTION] = None
    queries: Annotated[Queries, QUERIES] = {}
    view: Annotated[Node, VIEW]
    version: Seen = None


class EditApp(OneApp, kw_only=True):
    instruction: Annotated[Words, Argument("What to change, in words.")]
    version: Seen = None


class AppSeed(Record, kw_only=True):
    """Where a remix comes from."""

    component: str
    baseline: Annotated[str | None, About("The hash of the baseline that it was last seeded from.")]
    instructions: Annotated[list[str], About("What a reseeding replays.")]
    props: dict[str, Any]


class AppReview(Record, kw_only=True):
    state: Annotated[Literal["waiting", "approved", "rejected"], About("Of the latest version.")]
    serving: Annotated[int | None, About("The approved version.")]
    note: Annotated[str | None, About("With `rejected`.")]


class AppSummary(Record, kw_only=True):
    id: str
    name: str
    description: str | None
    status: Annotated[Status, About("`ready` once there is a version to serve.")]
    reason: Annotated[str | None, About("Why there is none.")]
    owner: Annotated[str, About("Its name.")]
    level: Annotated[Level, About("The caller's.")]
    version: int
    updated_at: Timestamp


class AppDocument(AppSummary, kw_only=True):
    """A viewer is given the version that is served, and an editor or a reviewer the latest."""

    version_hash: str | None
    queries: dict[str, Query]
    view: Annotated[Node | None, About("Null until it is built.")]
    seed: AppSeed | UnsetType = UNSET
    forked_from: str | UnsetType = UNSET
    review: Annotated[AppReview, About("If its baseline is marked for review.")] | UnsetType = UNSET
    created_at: Timestamp


class AppPage(Page, kw_only=True):
    data: list[AppSummary]


class FailedInstruction(Record, kw_only=True):
    instruction: str
    reason: str


class EditResult(Record, kw_only=True):
    app: AppDocument
    version: int
    failed: Annotated[list[FailedInstruction], About("What a reseeding could not replay.")]


@mounted("apps.create", "POST /api/apps", creates=True, batched=True)
def create(ctx: Context, request: CreateApp) -> AppDocument:
    """Make an app from a document, or from a sentence. A server builds that behind its answer, which is `pending`.

    Example: taikit apps create --file examples/apps/memory.yaml
    """
    levels.require_lasting(ctx)
    if request.prompt is None:
        if request.view is None or request.name is None:
            raise Invalid.field("name" if request.view else "view", "is required, unless there is a prompt", "required")
        return shown(ctx, added(ctx, design_of(request), "created from a document"))
    if request.name or request.description or request.queries or request.view:
        raise Invalid.field("prompt", "stands alone: give words or a document, not both", "oneOf")
    building.require_agent(ctx)
    app = StoredApp.new(ctx.principal, clipped(request.prompt, 60))
    app.progress.wishes = [request.prompt]
    with trail.change(ctx):
        ctx.target, claim = app.id, building.begin(ctx, app, build_of(ctx, app, None, None, [request.prompt]))
    return shown(ctx, building.set_going(ctx, app, claim))


@mounted("apps.list", "GET /api/apps", "apps:read", columns=("id", "name", "status", "owner", "level", "version"))
def list_apps(ctx: Context, request: PageRequest) -> AppPage:
    """List your apps and those that are shared with you, newest first.

    Example: taikit apps list
    """
    test, parameters = levels.visible(ctx)
    rows, meta = ctx.db.page(request, stored.COLUMNS, f"apps WHERE {test}", parameters, newest_first=True)
    apps = map(stored.from_row, rows)
    return AppPage(data=[AppSummary(**_summary(ctx, app, snapshot_for(ctx, app))) for app in apps], meta=meta)


@mounted("apps.show", "GET /api/apps/{id}", "apps:read")
def show(ctx: Context, request: OneApp) -> AppDocument:
    """Show an app's document, as YAML that `apps save` takes back.

    Example: taikit apps show Memory
    """
    return shown(ctx, levels.find(ctx, request.id))


@mounted("apps.save", "PUT /api/apps/{id}", batched=True)
def save(ctx: Context, request: SaveApp) -> AppDocument:
    """Replace an app's document. If it is not valid, the last version goes on serving.

    Example: taikit apps show Memory | taikit apps save Memory --file -
    """
    app = levels.find(ctx, request.id, "editor")
    building.require_idle(app, request.version)
    design = design_of(request)
    if app.latest and app.latest.design.digest == design.digest:
        return shown(ctx, app)
    lineage = (app.latest and app.latest.lineage) or (Lineage("") if app.component else None)
    return shown(ctx, revised(ctx, app, design, lineage and replace(lineage, by_hand=True), "saved from a document"))


@mounted("apps.edit", "POST /api/apps/{id}/edit", batched=True)
def edit(ctx: Context, request: EditApp) -> EditResult:
    """Change an app by an instruction, and wait for it. For one whose build failed, this tries that again too.

    Example: taikit apps edit Memory "Put the form first"
    """
    building.require_agent(ctx)
    with trail.change(ctx):
        app = levels.find(ctx, request.id, "editor")
        building.require_idle(app, request.version)
        start: Design | None
        if app.latest:
            start, lineage, instruction = app.latest.design, app.latest.lineage, request.instruction
        else:
            baseline = baselines.find(ctx.db, app.component) if app.component else None
            start, lineage = (baseline.design, Lineage(baseline.design.digest)) if baseline else (None, None)
            instruction = "\n".join(dict.fromkeys([*app.progress.wishes, request.instruction]))
        claim = building.begin(ctx, app, build_of(ctx, app, start, lineage, [instruction]))
    after = building.see_through(ctx, app, claim)
    return EditResult(app=shown(ctx, after), version=after.version, failed=[])


@mounted("apps.fork", "POST /api/apps/{id}/fork", creates=True, batched=True)
def fork(ctx: Context, request: OneApp) -> AppDocument:
    """Make a copy of your own, with no shares and no history. A copy of a reviewed remix is reviewed too.

    Example: taikit apps fork Memory
    """
    levels.require_lasting(ctx)
    original = levels.find(ctx, request.id)
    snapshot = require_built(ctx, original)
    design = replace(snapshot.design, name=f"{snapshot.design.name[:120]} (copy)")
    app = StoredApp.new(
        ctx.principal, design.name, component=original.component, review=original.review, forked_from=original.id
    )
    app.progress.props, app.progress.passed = original.progress.props, original.progress.passed
    return shown(ctx, added(ctx, design, f"forked from {original.id}", app, snapshot.lineage))


@mounted("apps.delete", "DELETE /api/apps/{id}", destructive=True)
def delete(ctx: Context, request: OneApp) -> Deleted:
    """Delete an app, with its history, shares and placements.

    Example: taikit apps delete "Memory (copy)"
    """
    app = levels.find(ctx, request.id, "owner")
    stored.delete(ctx.db, app)
    return Deleted(id=app.id, deleted=True)


def design_of(request: Any) -> Design:
    return Design(name=request.name, description=request.description, queries=request.queries, view=request.view)


def build_of(ctx: Context, app: StoredApp, start: Design | None, lineage: Lineage | None, words: list[str]) -> Build:
    if lineage:
        lineage = replace(lineage, instructions=[*lineage.instructions, *words])
        if len(lineage.instructions) > MAX_INSTRUCTIONS:
            raise Conflict(f"a remix keeps at most {MAX_INSTRUCTIONS} instructions: restore an earlier version")
    standing, note = Standing.of(ctx.caller), "; ".join(words)
    return Build(app=app.id, standing=standing, start=start, lineage=lineage, instructions=words, note=note)


def added(
    ctx: Context, design: Design, note: str, app: StoredApp | None = None, lineage: Lineage | None = None
) -> StoredApp:
    checking.check(ctx, design)
    app = app or StoredApp.new(ctx.principal, design.name)
    with trail.change(ctx):
        ctx.target = app.id
        stored.add_version(ctx.db, app, design, lineage, note, ctx.principal)
    return app


def revised(ctx: Context, before: StoredApp, design: Design, lineage: Lineage | None, note: str) -> StoredApp:
    checking.check(ctx, design)
    with trail.change(ctx):
        app = levels.find(ctx, before.id, "editor")
        building.require_idle(app, before.version)
        stored.add_version(ctx.db, app, design, lineage, note, ctx.principal)
    return app


def snapshot_for(ctx: Context, app: StoredApp) -> Snapshot | None:
    return app.latest if not app.review or levels.sees_drafts(ctx, app) else app.served


def require_built(ctx: Context, app: StoredApp) -> Snapshot:
    if snapshot := snapshot_for(ctx, app):
        return snapshot
    raise Conflict(f"it has no version yet: {reason_of(ctx, app)}")


def reason_of(ctx: Context, app: StoredApp) -> str | None:
    if app.served:
        return None
    if app.review_state:
        note = _note(ctx, app)
        return f"a reviewer rejected it: {note}" if note else "it waits for a reviewer"
    return "it is being built" if app.is_building else app.setback.reason


def _note(ctx: Context, app: StoredApp) -> str | None:
    rejection = app.progress.rejection
    return rejection.note if rejection and app.review_state == "rejected" and levels.sees_drafts(ctx, app) else None


def seed_of(app: StoredApp, snapshot: Snapshot | None) -> AppSeed:
    lineage = snapshot and snapshot.lineage
    return AppSeed(
        component=app.component or "",
        baseline=lineage.baseline or None if lineage else None,
        instructions=lineage.instructions if lineage else app.progress.wishes,
        props=app.progress.props,
    )


def shown(ctx: Context, app: StoredApp) -> AppDocument:
    snapshot, state, note = snapshot_for(ctx, app), app.review_state, _note(ctx, app)
    return AppDocument(
        **_summary(ctx, app, snapshot),
        version_hash=snapshot.design.digest if snapshot else None,
        queries=snapshot.design.queries if snapshot else {},
        view=snapshot.design.view if snapshot else None,
        seed=seed_of(app, snapshot) if app.component else UNSET,
        forked_from=app.forked_from or UNSET,
        review=AppReview(state=state, serving=app.served.number if app.served else None, note=note) if state else UNSET,
        created_at=moment(app.created_at),
    )


def _summary(ctx: Context, app: StoredApp, snapshot: Snapshot | None) -> dict[str, Any]:
    return {
        "id": app.id,
        "name": snapshot.design.name if snapshot else app.name,
        "description": snapshot and snapshot.design.description,
        "status": app.status,
        "reason": reason_of(ctx, app),
        "owner": principals.name_of(ctx.db, app.owner),
        "level": levels.level_of(ctx, app),
        "version": snapshot.number if snapshot else 0,
        "updated_at": moment(app.updated_at),
    }
