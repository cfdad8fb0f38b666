"""Builds as jobs, and what apps do when a lower feature has news for them."""

from taikit.access.roles import RoleDeleted
from taikit.apps import building, stored
from taikit.apps.building import Build
from taikit.context import Context
from taikit.core.job import job


@job("app-build", attempts=1)
def build(ctx: Context, payload: Build) -> None:
    building.carry_out(ctx, payload)


@job("role-deleted", inline=True)
def role_deleted(ctx: Context, payload: RoleDeleted) -> None:
    """Or a later role of the same name would inherit its shares."""
    for (app_id,) in ctx.db.rows("DELETE FROM app_shares WHERE role = ? RETURNING app_id", payload.name):
        for app in stored.select(ctx.db, "id = ?", app_id):
            stored.save(ctx.db, app)
