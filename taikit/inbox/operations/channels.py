"""Choose where notifications, approvals and questions are announced."""

from typing import Annotated
from urllib.parse import urlsplit

from msgspec import UNSET, Meta, UnsetType

from taikit.access import principals
from taikit.context import Context
from taikit.core import signatures
from taikit.core.clock import optional_moment
from taikit.core.errors import Conflict, Forbidden, Invalid, NotFound
from taikit.core.fields import About, Argument, Name, Option, Record, Request, Secret, Shaped, Slug, Timestamp
from taikit.core.index import CHANNEL_KINDS
from taikit.core.operation import operation
from taikit.core.page import Page, PageRequest, page_of
from taikit.inbox import channels
from taikit.inbox.channels import NotificationKind, Secrets, Setup, StoredChannel
from taikit.plugins import installed

PATH = "/api/notifications/channels"

Mailbox = Annotated[str, Shaped("[A-Za-z0-9._%+-]{1,64}@[A-Za-z0-9.-]{1,255}", "a mail address")]


class OneChannel(Request, kw_only=True):
    name: Annotated[Slug, Argument("The channel's name.")]


class AddChannel(OneChannel, kw_only=True):
    kind: Annotated[
        Name, Argument("`webhook` (signed), `slack` (or a webhook like it), `ntfy`, `smtp`, or a plugin's.")
    ]
    address: Annotated[
        str,
        Shaped("[!-~]{1,2048}", "an address"),
        Secret("Its URL, with any user and password; for mail, smtp:// or smtps://."),
    ]
    only: Annotated[list[NotificationKind], Meta(max_length=4), Option("Only these kinds of notification.")] = []
    principal: Annotated[Name | None, Option("Only what is for this principal; by default, everyone's.")] = None
    to: Annotated[list[Mailbox], Meta(max_length=50), Option("For mail: who gets it.")] = []
    sender: Annotated[
        Mailbox | None, Option("For mail: who it is from; by default, the first who gets it.", "--from")
    ] = None


class Channel(Record, kw_only=True):
    name: str
    kind: str
    host: Annotated[str, About("The rest of its address is never shown.")]
    only: list[NotificationKind]
    principal: str | None
    to: list[str]
    sent_at: Annotated[Timestamp | None, About("When it last took a notification.")]
    error: Annotated[str | None, About("Why the latest attempt failed.")]
    secret: Annotated[str, About("What a new webhook is signed with. It is shown this once.")] | UnsetType = UNSET


class ChannelPage(Page, kw_only=True):
    data: list[Channel]


class RemovedChannel(Record, kw_only=True):
    name: str


@operation("channels.add", f"POST {PATH}", needs="system:write", creates=True)
def add_channel(ctx: Context, request: AddChannel) -> Channel:
    """Add a channel. Its address is read from stdin, since it is often a secret.

    Example: taikit channels add phone ntfy --only failure <<< http://127.0.0.1:8000/my-topic
    """
    if not ctx.caller.is_admin:
        raise Forbidden("a channel gets what is for others, and may be at a private address, so only an admin adds one")
    if request.kind not in CHANNEL_KINDS and request.kind not in (added := installed.names_at("channels")):
        raise Invalid.field("kind", f"must be one of {', '.join([*CHANNEL_KINDS, *added])}", "enum")
    if (request.kind == "smtp") != bool(request.to):
        raise Invalid.field("to", "is for the kind smtp, which needs it")
    if channels.get(ctx.db, request.name):
        raise Conflict("a channel already has that name: remove it first")
    setup = Setup(
        kind=request.kind,
        host=_host(request),
        kinds=request.only,
        principal=request.principal and principals.find(ctx.db, request.principal).id,
        to=request.to,
        sender=request.sender or next(iter(request.to), None),
    )
    secrets = Secrets(request.address, signatures.new_secret() if request.kind == "webhook" else None)
    ctx.target = request.name
    shown = _shown(ctx, channels.add(ctx.db, ctx.settings, request.name, setup, secrets))
    shown.secret = secrets.signing or UNSET
    return shown


@operation("channels.list", f"GET {PATH}", needs="system:read", columns=("name", "kind", "host", "sentAt", "error"))
def list_channels(ctx: Context, request: PageRequest) -> ChannelPage:
    """List the channels, and how the latest sending went.

    Example: taikit channels list
    """
    page, meta = page_of(request, channels.every(ctx.db))
    return ChannelPage(data=[_shown(ctx, each) for each in page], meta=meta)


@operation("channels.remove", f"DELETE {PATH}/{{name}}", needs="system:write", destructive=True)
def remove_channel(ctx: Context, request: OneChannel) -> RemovedChannel:
    """Remove a channel.

    Example: taikit channels remove phone
    """
    if not ctx.db.run("DELETE FROM channels WHERE name = ?", request.name):
        raise NotFound("no channel has that name: see `taikit channels list`")
    ctx.target = request.name
    return RemovedChannel(name=request.name)


def _host(request: AddChannel) -> str:
    schemes = ("smtp", "smtps") if request.kind == "smtp" else ("https", "http")
    try:
        address = urlsplit(request.address)
        if address.scheme in schemes and address.hostname and address.port != 0:
            return address.hostname
    except ValueError:
        pass
    raise Invalid.field("address", f"must begin with {' or '.join(f'{at}://' for at in schemes)} and a host")


def _shown(ctx: Context, channel: StoredChannel) -> Channel:
    setup = channel.setup
    return Channel(
        name=channel.name,
        kind=setup.kind,
        host=setup.host,
        only=setup.kinds,
        principal=setup.principal and principals.name_of(ctx.db, setup.principal),
        to=setup.to,
        sent_at=optional_moment(channel.sent_at),
        error=channel.error,
    )
