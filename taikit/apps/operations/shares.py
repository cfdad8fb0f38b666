"""Sharing an app. Whoever opens it does so with their own rights."""

from typing import Annotated

from msgspec import Meta

from taikit.access import principals, roles
from taikit.apps import levels, stored
from taikit.apps.levels import Level
from taikit.apps.operations.apps import OneApp, mounted
from taikit.apps.stored import StoredApp
from taikit.context import Context
from taikit.core.clock import now
from taikit.core.errors import Conflict, NotFound
from taikit.core.fields import About, Argument, Name, Record

MAX_SHARES = 1000


class Unshare(OneApp, kw_only=True):
    principal: Annotated[Name, Argument("A principal's id or name, or role:NAME.")]


class Share(Unshare, kw_only=True):
    level: Annotated[Level, Argument("A viewer opens and forks it, an editor changes it, and an owner shares it.")]


class AppShare(Record, kw_only=True):
    principal: Annotated[str, About("Its id, or role:NAME.")]
    name: str
    level: Level


class AppShares(Record, kw_only=True):
    grants: list[AppShare]


class AppAccess(AppShares, kw_only=True):
    level: Annotated[Level | None, About("The caller's.")]
    orgs: Annotated[list[str], Meta(max_length=0), About("taikit has none: share with a role.")]


@mounted("apps.shares", "GET /api/apps/{id}/grants", "apps:read")
def list_shares(ctx: Context, request: OneApp) -> AppAccess:
    """Show your level on an app, and whom it is shared with.

    Example: taikit apps shares Memory
    """
    app = levels.find(ctx, request.id)
    return AppAccess(level=levels.level_of(ctx, app), grants=_shares(ctx, app), orgs=[])


@mounted("apps.share", "PUT /api/apps/{id}/grants/{principal}")
def share(ctx: Context, request: Share) -> AppShares:
    """Share an app with a principal, or with all who have a role.

    Example: taikit apps share Memory role:viewer viewer
    """
    app = levels.find(ctx, request.id, "owner")
    column, grantee = _grantee(ctx, request.principal)
    if grantee is None:
        raise NotFound("no principal or role has that name: a role is written role:NAME")
    if grantee == app.owner:
        raise Conflict("that is its owner, who stays so")
    ctx.target = f"{app.id} {grantee} {request.level}"
    if not ctx.db.update("app_shares", {"level": request.level}, app_id=app.id, **{column: grantee}):
        if ctx.db.value("SELECT count(*) FROM app_shares WHERE app_id = ?", app.id) >= MAX_SHARES:
            raise Conflict(f"it has {MAX_SHARES:,} shares already: share it with a role")
        ctx.db.insert("app_shares", {"app_id": app.id, column: grantee, "level": request.level, "created_at": now()})
    stored.save(ctx.db, app)
    return AppShares(grants=_shares(ctx, app))


@mounted("apps.unshare", "DELETE /api/apps/{id}/grants/{principal}")
def unshare(ctx: Context, request: Unshare) -> AppShares:
    """Take a share back.

    Example: taikit apps unshare Memory role:viewer
    """
    app = levels.find(ctx, request.id, "owner")
    column, grantee = _grantee(ctx, request.principal)
    if grantee is None and not ctx.db.row("SELECT 1 FROM principals WHERE id = ?", request.principal):
        raise NotFound("no principal or role has that name: see `taikit apps shares`")
    ctx.target = f"{app.id} {grantee or request.principal}"
    ctx.db.run(f"DELETE FROM app_shares WHERE app_id = ? AND {column} = ?", app.id, grantee or request.principal)
    stored.save(ctx.db, app)
    return AppShares(grants=_shares(ctx, app))


def _grantee(ctx: Context, named: str) -> tuple[str, str | None]:
    """The column that names it, and its value there."""
    if named.startswith("role:"):
        role = roles.get(ctx.db, named.removeprefix("role:"))
        return "role", role.name if role else None
    principal = principals.get(ctx.db, named.removeprefix("principal:"))
    return "principal_id", principal.id if principal else None


def _shares(ctx: Context, app: StoredApp) -> list[AppShare]:
    rows = ctx.db.rows("SELECT principal_id, role, level FROM app_shares WHERE app_id = ? ORDER BY position", app.id)
    return [
        AppShare(principal=who or f"role:{role}", name=role or principals.name_of(ctx.db, who), level=level)
        for who, role, level in rows
    ]
