"""Who may do what with an app. To whoever may not see one, it is not there."""

from typing import Any, Literal, get_args

from taikit.access import principals, roles
from taikit.apps import stored
from taikit.apps.stored import StoredApp
from taikit.context import Context
from taikit.core.errors import Conflict, Forbidden, NotFound
from taikit.store.database import among

Level = Literal["viewer", "editor", "owner"]

_ORDER: tuple[Level, ...] = get_args(Level)
_SHARED = "FROM app_shares WHERE (principal_id = ? OR role IN ?)"


def level_of(ctx: Context, app: StoredApp) -> Level | None:
    if app.owner == ctx.principal or ctx.caller.may("apps:manage"):
        return "owner"
    rows = ctx.db.rows(f"SELECT level {_SHARED} AND app_id = ?", ctx.principal, _roles(ctx), app.id)
    levels: list[Level] = [row[0] for row in rows]
    if is_reviewer(ctx, app):
        levels.append("viewer")
    return max(levels, key=_ORDER.index, default=None)


def is_reviewer(ctx: Context, app: StoredApp) -> bool:
    return bool(app.review) and ctx.caller.may("apps:review")


def sees_drafts(ctx: Context, app: StoredApp) -> bool:
    return level_of(ctx, app) != "viewer" or is_reviewer(ctx, app)


def visible(ctx: Context) -> tuple[str, list[Any]]:
    """A test of a row of `apps`, and its parameters."""
    if ctx.caller.may("apps:manage"):
        return "true", []
    return f"(owner = ? OR id IN (SELECT app_id {_SHARED}))", [ctx.principal, ctx.principal, _roles(ctx)]


def find(ctx: Context, reference: str, needed: Level = "viewer") -> StoredApp:
    """By id, or by name: the caller's own before another's."""
    app = stored.get(ctx.db, reference.removeprefix("app:")) or _named(ctx, reference)
    level = app and level_of(ctx, app)
    if app is None or level is None:
        raise NotFound("no app that you may see has that id or name: see `taikit apps list`")
    ctx.target = app.id
    if _ORDER.index(level) < _ORDER.index(needed):
        raise Forbidden(f"this needs the level {needed} on the app, and yours is {level}: ask its owner, or fork it")
    return app


def find_with_drafts(ctx: Context, reference: str) -> StoredApp:
    """For what shows versions that no reviewer has approved."""
    app = find(ctx, reference)
    return find(ctx, app.id, "editor") if app.review and not is_reviewer(ctx, app) else app


def require_lasting(ctx: Context) -> None:
    if principals.find(ctx.db, ctx.principal).is_ephemeral:
        raise Forbidden("an ephemeral principal cannot own an app, which would outlast it")


def _named(ctx: Context, name: str) -> StoredApp | None:
    test, parameters = visible(ctx)
    found = stored.select(ctx.db, "owner = ? AND name = ? LIMIT 10", ctx.principal, name)
    found = found or stored.select(ctx.db, f"{test} AND name = ? LIMIT 10", *parameters, name)
    if len(found) > 1:
        raise Conflict(f"several apps have that name: use one of {', '.join(each.id for each in found)}")
    return next(iter(found), None)


def _roles(ctx: Context) -> among:
    """A caller's roles include those that only narrow it, such as that of the key which minted its token."""
    held, found = ctx.caller.power, (roles.get(ctx.db, name) for name in ctx.caller.roles)
    return among(
        role.name
        for role in found
        if role and role.power.permissions <= held.permissions and all(map(held.holds, role.power.lanes))
    )
