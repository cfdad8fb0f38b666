"""Link a phone, so that you can talk to the agent by text message."""

import hashlib
import re
from typing import Annotated
from urllib.parse import quote

import msgspec
from msgspec import UNSET, Meta, UnsetType

from taikit.access import credentials, pages, tokens
from taikit.access.credentials import Standing
from taikit.access.limits import require_minter
from taikit.access.tokens import Token
from taikit.agent.provider import require_model
from taikit.context import Context
from taikit.core.caller import OPERATOR
from taikit.core.clock import moment, now
from taikit.core.errors import Unverified
from taikit.core.fields import About, Header, Name, NoInput, Option, Record, Request, Sent, Timestamp
from taikit.core.operation import HTML, Content, operation
from taikit.jobs.queue import enqueue
from taikit.store.database import as_text
from taikit.texting import carrier, links
from taikit.texting.jobs import Texted

PATH = "/api/channels/text"


class OpenLinkPage(Sent, kw_only=True):
    user_agent: Annotated[str, Header("User-Agent", "A phone's is sent on to its messages.")] = ""


class InboundText(Request, kw_only=True):
    event_id: Annotated[Name, Option("A repeat of it does nothing.")]
    channel: Annotated[Name, Option("Such as sms.")] = "text"
    sender: Annotated[Name, Option("The phone's number.")] = msgspec.field(name="from")
    text: Annotated[str, Meta(max_length=16_000), Option("What it wrote.")]
    conversation_id: Annotated[Name | None, Option("By default, the number.")] = None
    received_at: Annotated[Name | None, Option("When the carrier had it. taikit goes by the order of arrival.")] = None


class Taken(Record, kw_only=True):
    ok: bool


class LinkCode(Record, kw_only=True):
    number: Annotated[str, About("Where to text it.")]
    code: str
    url: Annotated[str, About("An sms: link that fills both in.")]
    expires_at: Timestamp


class PhoneStatus(Record, kw_only=True):
    linked: bool
    phone: str | UnsetType = UNSET


class CarrierSecrets(Record, kw_only=True):
    bearer: Annotated[str, About(f"What the carrier sends to {PATH}/inbound.")]
    webhook_secret: Annotated[str, About("What replies to text_url are signed with.")]


@operation("text.link", f"POST {PATH}/codes", needs="threads:write", creates=True)
def new_code(ctx: Context, request: NoInput) -> LinkCode:
    """Get a code, which works once and for 15 minutes. The phone that texts it speaks with your key's rights.

    Example: taikit text link
    """
    carrier.require_set_up(ctx.settings)
    require_model(ctx.settings)
    require_minter(ctx.caller)
    details, until = {"standing": as_text(Standing.of(ctx.caller))}, now() + links.CODE_SECONDS
    links.void_code(ctx.db, ctx.principal)
    token = Token(ctx.principal, ctx.caller.key or OPERATOR, until, 1, details)
    code, number = tokens.issue(ctx.db, "text", token, links.new_code()), str(ctx.settings.text_number)
    # iOS wants `&` before the body, and Android `?`. Both take this.
    return LinkCode(
        number=number, code=code, url=f"sms:{number}?&body={quote(f'LINK {code}')}", expires_at=moment(until)
    )


@operation("text.link-page", f"GET {PATH}/link", needs=None, protocol="page", redirects=True, media_type=HTML)
def link_page(ctx: Context, request: OpenLinkPage) -> Content:
    """Get a page with the number, a code and a QR code. A phone is sent straight on to its messages.

    Example: curl -H "x-api-key: $KEY" http://127.0.0.1:8000/api/channels/text/link
    """
    if login := pages.sign_in_first(ctx):
        return login
    made: LinkCode = ctx.invoke("text.link", NoInput())["data"]
    if re.search("iPhone|iPod|Android.*Mobi", request.user_agent[:512]):
        return Content(b"", "text/plain", (("Location", made.url),), 302)
    import segno

    picture = segno.make(made.url, micro=False).svg_data_uri(scale=6, light="white")
    return pages.render(ctx, "texting/link.html", made=made, picture=picture)


@operation("text.inbound", f"POST {PATH}/inbound", needs=None, accepts=True, http_only=True)
def inbound(ctx: Context, request: InboundText) -> Taken:
    """Hand a text over, with the bearer that `taikit text secrets` gives. It is stored now, and answered later.

    Example: curl -H "Authorization: Bearer $BEARER" --json @text.json http://127.0.0.1:8000/api/channels/text/inbound
    """
    if not ctx.settings.text_secret or not credentials.same(ctx.presented or "", carrier.bearer(ctx.settings)):
        raise Unverified("this needs the bearer that `taikit text secrets` gives")
    carrier.require_set_up(ctx.settings)
    require_model(ctx.settings)
    digest, phone = hashlib.sha256(f"text {request.event_id}".encode()).hexdigest(), request.sender
    is_new = ctx.db.run("INSERT INTO deliveries VALUES (?, ?) ON CONFLICT DO NOTHING", digest, now())
    if is_new and request.text.strip():
        texted = Texted(phone, request.conversation_id or phone, request.text, now())
        enqueue(ctx, "text-in", texted, ordering_key=f"from {phone}")
    return Taken(ok=True)


@operation("text.status", f"GET {PATH}", needs="threads:read")
def status(ctx: Context, request: NoInput) -> PhoneStatus:
    """Show which phone is linked to you.

    Example: taikit text status
    """
    link = links.find(ctx.db, owner=ctx.principal)
    if link is None or credentials.as_it_stands(ctx.db, ctx.settings, link.caller) is None:
        return PhoneStatus(linked=False)
    return PhoneStatus(linked=True, phone=link.phone)


@operation("text.unlink", f"DELETE {PATH}", needs="threads:write", destructive=True)
def unlink(ctx: Context, request: NoInput) -> PhoneStatus:
    """Unlink your phone, and void any code. Its threads stay.

    Example: taikit text unlink
    """
    ctx.db.run("DELETE FROM phones WHERE owner = ?", ctx.principal)
    links.void_code(ctx.db, ctx.principal)
    return PhoneStatus(linked=False)


@operation("text.secrets", f"GET {PATH}/secrets", needs="system:write", local_only=True)
def secrets(ctx: Context, request: NoInput) -> CarrierSecrets:
    """Show what the carrier has to be given. Both follow from text_secret, and the first can speak for any phone.

    Example: taikit text secrets
    """
    carrier.require_set_up(ctx.settings)
    return CarrierSecrets(bearer=carrier.bearer(ctx.settings), webhook_secret=carrier.webhook_secret(ctx.settings))
