"""Read the feed of notifications."""

from typing import Annotated

from msgspec.structs import asdict

from taikit.access import principals
from taikit.audit import trail
from taikit.context import Context
from taikit.core.errors import Invalid
from taikit.core.fields import About, Argument, Name, Option, Request
from taikit.core.operation import operation
from taikit.core.page import Page, PageRequest
from taikit.inbox import notifications
from taikit.inbox.channels import NotificationKind
from taikit.inbox.notifications import Notification
from taikit.resources import texts
from taikit.resources.texts import Text


class Notify(Request, kw_only=True):
    message: Annotated[Text, Argument("What to say: a plain string, or {content | id, kwargs} to render.")]
    title: Annotated[Name | None, Option("By default, the message's first line.")] = None
    to: Annotated[Name | None, Option("The principal whose feed it goes to; by default, your own.")] = None


class ListNotifications(PageRequest, kw_only=True):
    kind: Annotated[NotificationKind | None, Option("Only those of this kind.")] = None


class Notified(Notification, kw_only=True):
    channels: Annotated[list[str], About("Those that it is being sent to.")]


class NotificationPage(Page, kw_only=True):
    data: list[Notification]


@operation("notify", "POST /api/notifications", needs="inbox:write", creates=True, batched=True, mcp=True)
def notify(ctx: Context, request: Notify) -> Notified:
    """Tell people something, in the feed and on the channels that are set up.

    Example: taikit notify "The backup has finished"
    """
    message = texts.render(ctx, request.message, "message")
    if not message.strip():
        raise Invalid.field("message", "must not be blank")
    recipient = principals.find(ctx.db, request.to).id if request.to else ctx.principal
    with trail.change(ctx):
        title = request.title or message.strip().partition("\n")[0]
        ctx.target, channels = notifications.post(ctx, "message", recipient, title, message)
        posted = notifications.get(ctx.db, ctx.target)
    assert posted
    return Notified(**asdict(posted), channels=channels)


@operation(
    "notifications.list", "GET /api/notifications", needs="credential", columns=("createdAt", "kind", "to", "title")
)
def list_notifications(ctx: Context, request: ListNotifications) -> NotificationPage:
    """List the notifications that are for you or from you, newest first; for an admin, everyone's.

    Example: taikit notifications list
    """
    source, parameters = "notifications WHERE kind = coalesce(?, kind)", list[str | None]([request.kind])
    if not ctx.caller.is_admin:
        source += " AND ? IN (recipient, sender)"
        parameters.append(ctx.principal)
    rows, meta = ctx.db.page(request, notifications.COLUMNS, source, parameters, newest_first=True)
    return NotificationPage(data=[notifications.shown(ctx.db, row) for row in rows], meta=meta)
