"""An app's versions."""

from typing import Annotated

from msgspec.structs import asdict

from taikit.apps import building, levels
from taikit.apps.document import Node, Query
from taikit.apps.operations.apps import OneApp, Reference, mounted
from taikit.apps.saving import revised
from taikit.apps.showing import AppDocument, shown
from taikit.apps.stored import HISTORY, KEPT_VERSIONS
from taikit.context import Context
from taikit.core.clock import moment
from taikit.core.errors import NotFound
from taikit.core.fields import About, EarlierVersion, Record, Timestamp
from taikit.core.page import Page, PageRequest


class ListAppVersions(PageRequest, kw_only=True):
    id: Reference


class RestoreApp(OneApp, kw_only=True):
    version: EarlierVersion


class AppVersion(Record, kw_only=True):
    version: int
    version_hash: str
    note: Annotated[str, About("How it came about; from words, those.")]
    author: Annotated[str | None, About("Its name.")]
    created_at: Timestamp
    name: str
    description: str | None
    queries: dict[str, Query]
    view: Node


class AppVersionPage(Page, kw_only=True):
    data: list[AppVersion]


@mounted("apps.history", "GET /api/apps/{id}/history", "apps:read", columns=("version", "author", "createdAt", "note"))
def history(ctx: Context, request: ListAppVersions) -> AppVersionPage:
    """List an app's last 50 versions, newest first.

    Example: taikit apps history Memory
    """
    app = levels.find_with_drafts(ctx, request.id)
    found, meta = HISTORY.page(ctx.db, app.id, request)
    versions = [
        AppVersion(
            version=each.number,
            version_hash=each.body.design.digest,
            note=each.note,
            author=each.author_name,
            created_at=moment(each.created_at),
            **asdict(each.body.design),
        )
        for each in found
    ]
    return AppVersionPage(data=versions, meta=meta)


@mounted("apps.restore", "POST /api/apps/{id}/restore", batched=True)
def restore(ctx: Context, request: RestoreApp) -> AppDocument:
    """Save an earlier version as the latest.

    Example: taikit apps restore Memory 1
    """
    app = levels.find(ctx, request.id, "editor")
    building.require_idle(app, None)
    earlier = HISTORY.get(ctx.db, app.id, request.version)
    if earlier is None:
        raise NotFound(f"the app has no such version, and keeps its last {KEPT_VERSIONS}: see `taikit apps history`")
    return shown(ctx, revised(ctx, app, earlier.body.design, earlier.body.lineage, f"restored {earlier.number}"))
