"""Saving a design as a new app, or as the next version of one."""

from taikit.apps import building, checking, levels, stored
from taikit.apps.document import Design
from taikit.apps.stored import Lineage, StoredApp
from taikit.audit import trail
from taikit.context import Context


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
