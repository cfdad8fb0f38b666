"""Who may read a lane, and who may change a root."""

from taikit.context import Context
from taikit.core.errors import Forbidden
from taikit.docs.roots import Root


def require_lane(ctx: Context, lane: str) -> None:
    if not ctx.caller.holds(lane):
        raise Forbidden(f"that has text in the lane {lane}, which the key lacks")


def require_say_over(ctx: Context, root: Root) -> None:
    """Whoever uploaded a root may change it. Anyone else has to hold every lane in it."""
    if not (root.uploaded and root.owner == ctx.caller.principal):
        for (lane,) in [(root.lane,), *ctx.db.rows("SELECT DISTINCT lane FROM laned_docs WHERE root_id = ?", root.id)]:
            require_lane(ctx, lane)
