"""The service that carries texts: how it proves itself, and how a text is handed to it."""

import base64
import hmac
from urllib.parse import quote, urlencode

import msgspec

from taikit.context import Context
from taikit.core import signatures
from taikit.core.errors import Unimplemented, Upstream
from taikit.core.operation import FORM, JSON
from taikit.core.outbound import Limits, Outbound, basic_auth
from taikit.core.settings import MIB, Settings

TWILIO = "https://api.twilio.com"
MAX_CHARACTERS = 1600
TIMEOUT = 15


def require_set_up(settings: Settings) -> None:
    if not (settings.text_secret and settings.text_number and (settings.text_url or settings.text_account)):
        raise Unimplemented(
            "the text channel is not set up: set TAIKIT_TEXT_SECRET and TAIKIT_TEXT_NUMBER, and either"
            " TAIKIT_TEXT_ACCOUNT and TAIKIT_TEXT_TOKEN for Twilio, or TAIKIT_TEXT_URL for a webhook"
        )


def bearer(settings: Settings) -> str:
    return _derived(settings, "inbound").hex()


def webhook_secret(settings: Settings) -> str:
    return signatures.PREFIX + base64.b64encode(_derived(settings, "outbound")).decode()


def pieces(text: str) -> list[str]:
    """Twilio counts a character outside the basic plane as two."""
    size = MAX_CHARACTERS if max(text, default="") <= "\uffff" else MAX_CHARACTERS // 2
    return [text[start : start + size] for start in range(0, len(text), size)]


def send(ctx: Context, message_id: str, phone: str, conversation: str, text: str) -> None:
    settings = ctx.settings
    require_set_up(settings)
    if account := settings.text_account:
        url = f"{(settings.text_url or TWILIO).rstrip('/')}/2010-04-01/Accounts/{quote(account, safe='')}/Messages.json"
        headers = {"Content-Type": FORM} | basic_auth(f"{account}:{settings.text_token or ''}")
        body = urlencode({"To": phone, "From": settings.text_number, "Body": text}).encode()
    else:
        url = settings.text_url or ""
        body = msgspec.json.encode(
            {"to": phone, "from": settings.text_number, "conversationId": conversation, "text": text}
        )
        headers = {"Content-Type": JSON} | signatures.signed(webhook_secret(settings), message_id, body)
    reply = ctx.resources.get(Outbound).ask("POST", url, headers, body, Limits(TIMEOUT, MIB))
    if not 200 <= reply.status < 300:
        raise Upstream(f"the carrier of texts answered {reply.status}")


def _derived(settings: Settings, purpose: str) -> bytes:
    return hmac.digest((settings.text_secret or "").encode(), f"taikit-text-{purpose}".encode(), "sha256")
