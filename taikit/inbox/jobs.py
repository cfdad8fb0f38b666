"""Sending notifications on, with retries."""

from taikit.context import Context
from taikit.core.clock import now
from taikit.core.errors import Unavailable, Upstream
from taikit.core.job import job
from taikit.inbox import channels, notices
from taikit.inbox.notices import Dispatch


@job("notice", attempts=8, pool="notices")
def send_notice(ctx: Context, payload: Dispatch) -> None:
    from taikit.inbox import sending

    channel, notice = channels.get(ctx.db, payload.channel), notices.get(ctx.db, payload.notification)
    if channel is None or notice is None:
        return
    try:
        sending.send(ctx, channel, notice)
    except (Upstream, Unavailable) as error:
        with ctx.db.transaction(durable=False):
            ctx.db.update("channels", {"error": error.message}, name=channel.name)
        raise
    with ctx.db.transaction(durable=False):
        ctx.db.update("channels", {"error": None, "sent_at": now()}, name=channel.name)
