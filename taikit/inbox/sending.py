"""Sending one notification to one channel. Its text stays text: it can set no header, link or mention."""

import base64
import contextlib
import html
import smtplib
import ssl
from email.message import EmailMessage
from email.utils import format_datetime
from urllib.parse import SplitResult, unquote, urlsplit

import msgspec

from taikit.context import Context
from taikit.core import signatures
from taikit.core.errors import TaikitError, Upstream, internal_error
from taikit.core.operation import JSON
from taikit.core.outbound import Limits, Outbound, basic_auth
from taikit.core.settings import MIB, is_loopback
from taikit.inbox.channels import StoredChannel
from taikit.inbox.notifications import Notification
from taikit.plugins import installed

TIMEOUT = 15
# ntfy makes an attachment of anything longer.
NTFY_BYTES = 4000
SLACK_CHARACTERS = 30_000


def send(ctx: Context, channel: StoredChannel, notification: Notification) -> None:
    """Raises Upstream, whose message holds nothing of the address but its host."""
    secrets, kind = channel.secrets(ctx.settings), channel.setup.kind
    address, title, message = urlsplit(secrets.address), notification.title, notification.message
    text = "\n".join(filter(None, [message, notification.link]))
    if kind == "smtp":
        _mail(channel, address, notification, text)
    elif kind == "ntfy":
        headers = {"Content-Type": "text/plain; charset=utf-8", "Title": _as_header(title)}
        _post(ctx, address, headers, text.encode()[:NTFY_BYTES].decode(errors="ignore").encode())
    elif kind == "slack":
        whole = text if message.startswith(title.removesuffix("…")) else f"{title}\n{text}"
        body = {"text": html.escape(whole[:SLACK_CHARACTERS], quote=False), "mrkdwn": False, "unfurl_links": False}
        _post(ctx, address, {"Content-Type": JSON}, msgspec.json.encode(body))
    elif kind == "webhook":
        event = {"type": f"notification.{notification.kind}", "timestamp": notification.created_at}
        sent = msgspec.json.encode(event | {"data": notification})
        signed = signatures.signed(secrets.signing or "", notification.id, sent)
        _post(ctx, address, {"Content-Type": JSON} | signed, sent)
    else:
        _through_plugin(ctx, kind, secrets.address, notification)


def _through_plugin(ctx: Context, kind: str, address: str, notification: Notification) -> None:
    if (deliver := installed.added("channels", kind)) is None:
        raise Upstream(f"no installed plugin has the kind {kind}: install it, or remove the channel")
    try:
        deliver(ctx, address, notification)
    except Exception as error:
        # Another exception's text may hold the address.
        raise Upstream((error if isinstance(error, TaikitError) else internal_error()).with_id) from None


def _post(ctx: Context, address: SplitResult, headers: dict[str, str], body: bytes) -> None:
    user, at, host = address.netloc.rpartition("@")
    if at:
        headers |= basic_auth(unquote(user))
    url = address._replace(netloc=host).geturl()
    reply = ctx.resources.get(Outbound).ask("POST", url, headers, body, Limits(TIMEOUT, MIB))
    if not 200 <= reply.status < 300:
        raise Upstream(f"{host} answered {reply.status}")


def _mail(channel: StoredChannel, address: SplitResult, notification: Notification, text: str) -> None:
    mail, host = EmailMessage(), address.hostname or ""
    # The library would decode an encoded word in a subject, line breaks and all.
    mail["Subject"] = notification.title.replace("=?", "= ?")
    mail["From"], mail["To"] = channel.setup.sender, ", ".join(channel.setup.to)
    mail["Date"], mail["Message-ID"] = format_datetime(notification.created_at), f"<{notification.id}@taikit>"
    mail["Auto-Submitted"] = "auto-generated"
    mail.set_content(text, cte="quoted-printable")
    try:
        with contextlib.closing(_connected(address)) as server:
            if address.username:
                server.login(unquote(address.username), unquote(address.password or ""))
            server.send_message(mail)
            with contextlib.suppress(OSError):
                server.quit()
    except smtplib.SMTPResponseException as error:
        raise Upstream(f"{host} answered {error.smtp_code}") from None
    except (OSError, UnicodeError) as error:
        raise Upstream(f"{host} did not take the mail ({type(error).__name__})") from None


def _connected(address: SplitResult) -> smtplib.SMTP:
    host, checking = address.hostname or "", ssl.create_default_context()
    if address.scheme == "smtps":
        return smtplib.SMTP_SSL(host, address.port or 465, "taikit", timeout=TIMEOUT, context=checking)
    with contextlib.ExitStack() as on_failure:
        server = on_failure.enter_context(
            contextlib.closing(smtplib.SMTP(host, address.port or 587, "taikit", TIMEOUT))
        )
        server.ehlo()
        if not is_loopback(host) and (server.has_extn("starttls") or address.username):
            # This fails if it is not offered, so a password never travels in the clear.
            server.starttls(context=checking)
        on_failure.pop_all()
    return server


def _as_header(text: str) -> str:
    """As it is, or else as an encoded word."""
    return text if text.isascii() and "=?" not in text else f"=?UTF-8?B?{base64.b64encode(text.encode()).decode()}?="
