"""Reviewing remixes. An approval is of one hash, and of nothing that is saved later."""

import difflib
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from taikit.access import principals
from taikit.apps import baselines, levels, stored
from taikit.apps.document import Design
from taikit.apps.operations.apps import OneApp, Reference, Words, mounted
from taikit.apps.stored import Approval, Rejection, Snapshot, StoredApp
from taikit.context import Context
from taikit.core.clock import moment, now
from taikit.core.errors import Conflict, Forbidden, Unauthorized
from taikit.core.fields import About, Argument, Name, Option, Record, Request, Timestamp
from taikit.core.page import Page, PageRequest
from taikit.inbox import notifications

Hash = Annotated[str, Meta(min_length=1, max_length=64)]


class ApproveReview(OneApp, kw_only=True):
    version_hash: Annotated[Hash, Argument("As `apps ship-diff` gave it.", metavar="HASH")]


class RejectReview(OneApp, kw_only=True):
    note: Annotated[Words, Argument("Why, for its author.")]
    version_hash: Annotated[Hash | None, Option("Only if this is still the latest.", metavar="HASH")] = None


class ApproveInClient(Request, kw_only=True):
    app_id: Reference
    approved_by: Annotated[Name, Option("Who is said to have approved it.")] = "local-dev"


class WaitingReview(Record, kw_only=True):
    app_id: str
    name: str
    component: str | None
    author: str
    version: int
    version_hash: str
    submitted_at: Timestamp


class WaitingReviewPage(Page, kw_only=True):
    data: list[WaitingReview]


class ShipDiff(Record, kw_only=True):
    app_id: str
    version: int
    version_hash: Annotated[str, About("Approving takes this.")]
    against: Annotated[Literal["approved", "baseline", "nothing"], About("The last approved version, if there is one.")]
    against_hash: str | None
    new_tools: Annotated[list[str], About("Those that only this version can call.")]
    diff: Annotated[str, About("Unified, of the two documents as JSON.")]


class InClientApproval(Record, kw_only=True):
    app_id: str
    version: int
    version_hash: str
    approved_by: str
    at: Timestamp


class ReviewRejection(Record, kw_only=True):
    app_id: str
    version_hash: str
    note: str
    by: str
    at: Timestamp


@mounted(
    "apps.review-queue", "GET /api/apps/review-queue", "apps:read", columns=("appId", "name", "author", "versionHash")
)
def review_queue(ctx: Context, request: PageRequest) -> WaitingReviewPage:
    """List the remixes that wait for a reviewer. Without apps:review, it is empty.

    Example: taikit apps review-queue
    """
    test = "awaits_review = 1" if ctx.caller.may("apps:review") else "false"
    rows, meta = ctx.db.page(request, stored.COLUMNS, f"apps WHERE {test}")
    waiting = [
        WaitingReview(
            app_id=app.id,
            name=app.latest.design.name,
            component=app.component,
            author=principals.name_of(ctx.db, app.latest.author or app.owner),
            version=app.version,
            version_hash=app.latest.design.digest,
            submitted_at=moment(app.updated_at),
        )
        for app in map(stored.from_row, rows)
        if app.latest
    ]
    return WaitingReviewPage(data=waiting, meta=meta)


@mounted("apps.ship-diff", "GET /api/apps/{id}/ship-diff", "apps:read")
def ship_diff(ctx: Context, request: OneApp) -> ShipDiff:
    """Show how an app's latest version differs from the last approved one, or else from its baseline.

    Example: taikit apps ship-diff Search
    """
    app = levels.find_with_drafts(ctx, request.id)
    latest, baseline = _latest(app, None), baselines.get(ctx.db, app.component)
    before = app.approval.snapshot.design if app.approval else baseline.design if baseline else None
    against: Literal["approved", "baseline", "nothing"] = (
        "approved" if app.approval else "baseline" if baseline else "nothing"
    )
    changed = difflib.unified_diff(
        _lines(before), _lines(latest.design), against, f"version {app.version}", lineterm=""
    )
    return ShipDiff(
        app_id=app.id,
        version=app.version,
        version_hash=latest.design.digest,
        against=against,
        against_hash=before.digest if before else None,
        new_tools=[tool for tool in latest.design.tools if not before or tool not in before.tools],
        diff="\n".join(changed),
    )


@mounted("apps.reject-review", "POST /api/apps/{id}/reject-review", "apps:review")
def reject(ctx: Context, request: RejectReview) -> ReviewRejection:
    """Reject a remix's latest version. Nothing is deleted, and what was approved before goes on serving.

    Example: taikit apps reject-review Search "Keep the title"
    """
    app = _reviewed(levels.find(ctx, request.id))
    digest, by = _latest(app, request.version_hash).design.digest, principals.name_of(ctx.db, ctx.principal)
    if app.review_state == "approved":
        raise Conflict("its latest version is approved already")
    app.progress.rejection = Rejection(digest, request.note, by, now())
    stored.save(ctx.db, app)
    title = f"{by} rejected version {app.version} of {app.name}"
    notifications.post(ctx, "message", app.owner, title, f"{title}. See `taikit apps show {app.id}`.", about=app.id)
    return ReviewRejection(app_id=app.id, version_hash=digest, note=request.note, by=by, at=moment(now()))


@mounted("apps.approve-review", "POST /api/apps/{id}/approve-review", "apps:review")
def approve(ctx: Context, request: ApproveReview) -> InClientApproval:
    """Let the version that you have read be served. Only an admin approves its own work.

    Example: taikit apps approve-review Search "$(taikit apps ship-diff Search --jq .data.versionHash)"
    """
    app = _reviewed(levels.find(ctx, request.id))
    latest = _latest(app, request.version_hash)
    if ctx.principal in (app.owner, latest.author) and not ctx.caller.is_admin:
        raise Forbidden("a reviewer does not approve its own work: ask another")
    return _approved(ctx, app, latest, principals.name_of(ctx.db, ctx.principal))


@mounted("apps.approve-in-client", "POST /api/dev/inclient-approval", "credential", development=True)
def approve_in_client(ctx: Context, request: ApproveInClient) -> InClientApproval:
    """Approve the latest version of an app that you may edit, with no reviewer.

    Example: curl -H "x-api-key: $KEY" -d '{"appId": "Search"}' http://127.0.0.1:8000/api/dev/inclient-approval
    """
    if principals.find(ctx.db, ctx.principal).is_ephemeral:
        raise Unauthorized("an ephemeral principal approves nothing: sign in")
    if not ctx.caller.may("apps:write"):
        raise Forbidden("this needs apps:write")
    app = levels.find(ctx, request.app_id, "editor")
    return _approved(ctx, app, _latest(app, None), request.approved_by)


def _approved(ctx: Context, app: StoredApp, snapshot: Snapshot, by: str) -> InClientApproval:
    app.approval, app.progress.rejection = Approval(snapshot, by, now()), None
    stored.save(ctx.db, app)
    ctx.target = f"{app.id} {snapshot.design.digest}"
    return InClientApproval(
        app_id=app.id, version=snapshot.number, version_hash=snapshot.design.digest, approved_by=by, at=moment(now())
    )


def _reviewed(app: StoredApp) -> StoredApp:
    if not app.review:
        raise Conflict("this app is no remix of a baseline that is marked for review")
    return app


def _latest(app: StoredApp, pinned: str | None) -> Snapshot:
    if app.latest is None:
        raise Conflict("it has no version yet")
    if pinned not in (None, app.latest.design.digest):
        raise Conflict("that is not the hash of its latest version: read `taikit apps ship-diff` again")
    return app.latest


def _lines(design: Design | None) -> list[str]:
    return msgspec.json.format(msgspec.json.encode(design)).decode().split("\n") if design else []
