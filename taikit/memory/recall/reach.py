"""What one search may see."""

from collections.abc import Sequence

from taikit.context import Context
from taikit.core.clock import now
from taikit.core.power import GLOBAL, PRIVATE
from taikit.docs import sync
from taikit.store.database import among
from taikit.store.mentions import RECALLED_TYPES, RecalledType
from taikit.store.word_index import Filter

Reach = dict[RecalledType, Filter]
Key = tuple[RecalledType, int]
"""The type of an item, and the id of its doc or its mention."""


def reach_of(ctx: Context, types: Sequence[RecalledType], project: str | None, scopes: Sequence[str]) -> Reach:
    """It brings the docs up to date, so call it before the snapshot."""
    wanted = [each for each in RECALLED_TYPES if each in (types or RECALLED_TYPES)]
    reach: Reach = {each: _records(project) for each in wanted if each != "doc"}
    if "doc" in wanted and ctx.caller.may("docs:read"):
        reach["doc"] = _docs(ctx, project, scopes)
    return reach


def facts_in(scopes: Sequence[str]) -> Reach:
    ours = "SELECT 1 FROM mentions m WHERE m.id = w.rowid AND m.scope IN ? AND coalesce(m.expires_at > ?, true)"
    return {"fact": Filter(f"EXISTS ({ours})", [among(scopes), now()])}


def _docs(ctx: Context, project: str | None, scopes: Sequence[str]) -> Filter:
    seen = sync.refresh(ctx, lambda root: project in (None, root.project))
    # `impact` keeps the text of a root that has vanished, to be safe. Here it would be quoting deleted files.
    present = among(root.id for root, absence in seen if not absence)
    every_lane = ctx.caller.is_operator and not scopes
    if every_lane and ctx.caller.holds(PRIVATE) and project is None and len(present) == len(seen):
        return Filter()
    test = "EXISTS (SELECT 1 FROM laned_docs d WHERE d.id = w.rowid AND d.root_id IN ?"
    if every_lane:
        return Filter(f"{test} AND d.lane <> ?)", [present, "" if ctx.caller.holds(PRIVATE) else PRIVATE])
    return Filter(f"{test} AND d.lane IN ?)", [present, among(scopes or [GLOBAL])])


def _records(project: str | None) -> Filter:
    unexpired = "w.rowid NOT IN (SELECT id FROM mentions WHERE expires_at <= ?)"
    if project is None:
        return Filter(unexpired, [now()])
    ours = "EXISTS (SELECT 1 FROM mentions m WHERE m.id = w.rowid AND coalesce(m.project = ?, true))"
    return Filter(f"{unexpired} AND {ours}", [now(), project])
