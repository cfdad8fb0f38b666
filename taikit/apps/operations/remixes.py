"""Remixes: a user's own copy of a baseline."""

from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from taikit.apps import baselines, building, checking, levels, slots, stored
from taikit.apps.operations.apps import EditResult, FailedInstruction, OneApp, Words, mounted
from taikit.apps.operations.baselines import Component
from taikit.apps.showing import AppDocument, AppSeed, require_built, seed_of, shown
from taikit.apps.slots import SlotName
from taikit.apps.stored import Lineage, StoredApp
from taikit.audit import trail
from taikit.context import Context
from taikit.core.errors import Conflict
from taikit.core.fields import Argument, Option, Request

BY_HAND = FailedInstruction(
    instruction="(a saved document)", reason="only instructions can be replayed: the history has the version before"
)


class Seed(Request, kw_only=True):
    component: Component
    instruction: Annotated[Words | None, Argument("What to change, in words. Without it, no model is needed.")] = None
    slot: Annotated[SlotName | None, Option("Place it in this slot.")] = None


class SetProps(OneApp, kw_only=True):
    props: Annotated[dict[str, Any], Meta(max_length=1000), Option("What the page has for it.")]


@mounted("apps.seed", "POST /api/apps/seed", creates=True, batched=True)
def seed(ctx: Context, request: Seed) -> AppDocument:
    """Remix a baseline. You have one remix of each: asking again gives that one as it is, unless its build failed.

    Example: taikit apps seed search --slot sidebar
    """
    levels.require_lasting(ctx)
    baseline, claim = baselines.find(ctx.db, request.component), None
    if request.instruction is None:
        checking.check(ctx, baseline.design)
    with trail.change(ctx):
        baseline = baselines.find(ctx.db, request.component)
        mine = "owner = ? AND component = ? AND forked_from IS NULL"
        app = next(iter(stored.select(ctx.db, mine, ctx.principal, baseline.component)), None)
        app = app or StoredApp.new(
            ctx.principal, baseline.design.name, component=baseline.component, review=int(baseline.review)
        )
        ctx.target, lineage = app.id, Lineage(baseline.design.digest)
        if app.latest is None and not app.is_building:
            app.progress.props = baseline.props | app.progress.props
            if request.instruction is None:
                stored.add_version(ctx.db, app, baseline.design, lineage, "seeded", ctx.principal)
            else:
                building.require_agent(ctx)
                app.progress.wishes = words = [request.instruction]
                claim = building.begin(ctx, app, building.build_of(ctx, app, baseline.design, lineage, words))
        if request.slot:
            slots.place(ctx.db, ctx.principal, request.slot, app.id)
    return shown(ctx, building.set_going(ctx, app, claim) if claim else app)


@mounted("apps.reseed", "POST /api/apps/{id}/reseed", batched=True)
def reseed(ctx: Context, request: OneApp) -> EditResult:
    """Replay a remix's instructions on its baseline as that now is. Those that fail are listed, and kept.

    Example: taikit apps reseed Search
    """
    with trail.change(ctx):
        app = _remix(ctx, request.id)
        building.require_idle(app, None)
        baseline, before = baselines.find(ctx.db, app.component or ""), require_built(ctx, app).lineage
        if words := before.instructions if before else []:
            building.require_agent(ctx)
        build = building.build_of(ctx, app, baseline.design, Lineage(baseline.design.digest), words)
        claim = building.begin(ctx, app, replace(build, is_replay=True, note="reseeded"))
    after = building.see_through(ctx, app, claim)
    failed = [FailedInstruction(instruction=each, reason=why) for each, why in after.progress.unapplied.items()]
    failed += [BY_HAND] if before and before.by_hand else []
    return EditResult(app=shown(ctx, after), version=after.version, failed=failed)


@mounted("apps.props", "POST /api/apps/{id}/props")
def set_props(ctx: Context, request: SetProps) -> AppSeed:
    """Set a remix's props. Each that its baseline declares is as given, or else its default. It makes no version.

    Example: taikit apps props Search --props '{"query": "backups"}'
    """
    app = _remix(ctx, request.id)
    baseline = baselines.get(ctx.db, app.component)
    declared = baseline.props if baseline else app.progress.props
    app.progress.props = {name: request.props.get(name, default) for name, default in declared.items()}
    app.progress.passed = [name for name in declared if name in request.props]
    checking.check_props(app.progress.props)
    stored.save(ctx.db, app)
    return seed_of(app, app.latest)


def _remix(ctx: Context, reference: str) -> StoredApp:
    app = levels.find(ctx, reference, "editor")
    if app.component is None:
        raise Conflict("this app is no remix: `taikit apps seed` makes one from a baseline")
    return app
