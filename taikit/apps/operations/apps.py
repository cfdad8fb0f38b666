"""Make small live pages over tools, from a sentence or a file."""

from collections.abc import Callable
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from taikit.apps import baselines, building, levels, stored
from taikit.apps.document import Description, Design, Node, Queries
from taikit.apps.saving import added, revised
from taikit.apps.showing import AppDocument, AppSummary, require_built, shown, summary_of
from taikit.apps.stored import Lineage, StoredApp
from taikit.audit import trail
from taikit.context import Context
from taikit.core.errors import Invalid
from taikit.core.fields import About, Argument, Deleted, Name, Option, Record, Request, Shaped
from taikit.core.operation import Handler, Needs, operation
from taikit.core.page import Page, PageRequest
from taikit.store.mentions import clipped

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
        ctx.target, claim = app.id, building.begin(ctx, app, building.build_of(ctx, app, None, None, [request.prompt]))
    return shown(ctx, building.set_going(ctx, app, claim))


@mounted("apps.list", "GET /api/apps", "apps:read", columns=("id", "name", "status", "owner", "level", "version"))
def list_apps(ctx: Context, request: PageRequest) -> AppPage:
    """List your apps and those that are shared with you, newest first.

    Example: taikit apps list
    """
    test, parameters = levels.visible(ctx)
    rows, meta = ctx.db.page(request, stored.COLUMNS, f"apps WHERE {test}", parameters, newest_first=True)
    apps = map(stored.from_row, rows)
    return AppPage(data=[summary_of(ctx, app) for app in apps], meta=meta)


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
        claim = building.begin(ctx, app, building.build_of(ctx, app, start, lineage, [instruction]))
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
