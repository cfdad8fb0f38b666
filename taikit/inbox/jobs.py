"""Sending notifications on, with retries."""

from taikit.context import Context
from taikit.core.clock import now
from taikit.core.errors import Unavailable, Upstream
from taikit.core.job import job
from taikit.inbox import channels, notifications
from taikit.inbox.notifications import Dispatch


# Queued jobs and `jobs list` know this kind as "notice".
@job("notice", attempts=8, pool="sending")
def send_notification(ctx: Context, payload: Dispatch) -> None:
    from taikit.inbox import sending

    channel, notification = channels.get(ctx.db, payload.channel), notifications.get(ctx.db, payload.notification)
    if channel is None or notification is None:
        return
    try:
        sending.send(ctx, channel, notification)
    except (Upstream, Unavailable) as error:
        with ctx.db.transaction(durable=False):
            ctx.db.update("channels", {"error": error.message}, name=channel.name)
        raise
    with ctx.db.transaction(durable=False):
        ctx.db.update("channels", {"error": None, "sent_at": now()}, name=channel.name)
