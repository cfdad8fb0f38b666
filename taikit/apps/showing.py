"""An app as one caller is shown it: which version, and why there is none."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, UnsetType

from taikit.access import principals
from taikit.apps import levels
from taikit.apps.document import Node, Query
from taikit.apps.levels import Level
from taikit.apps.stored import Snapshot, Status, StoredApp
from taikit.context import Context
from taikit.core.clock import moment
from taikit.core.errors import Conflict
from taikit.core.fields import About, Record, Timestamp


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


def seed_of(app: StoredApp, snapshot: Snapshot | None) -> AppSeed:
    lineage = snapshot and snapshot.lineage
    return AppSeed(
        component=app.component or "",
        baseline=lineage.baseline or None if lineage else None,
        instructions=lineage.instructions if lineage else app.progress.wishes,
        props=app.progress.props,
    )


def summary_of(ctx: Context, app: StoredApp) -> AppSummary:
    return AppSummary(**_summary(ctx, app, snapshot_for(ctx, app)))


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


def _note(ctx: Context, app: StoredApp) -> str | None:
    rejection = app.progress.rejection
    return rejection.note if rejection and app.review_state == "rejected" and levels.sees_drafts(ctx, app) else None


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
