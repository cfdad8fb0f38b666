"""The signatures of webhooks, each over the untouched bytes of a body."""

import contextlib
import re
from collections.abc import Mapping
from typing import Literal

from taikit.core.clock import moment, now
from taikit.core.late import base64, hmac, secrets

Scheme = Literal["standard", "github", "stripe"]
Headers = Mapping[str, str]
"""By name, in lower case."""

PREFIX = "whsec_"
WINDOW = 300
MIN_KEY_BYTES = 16
MIN_TEXT_LENGTH = 8


def new_secret() -> str:
    """Every scheme can use it."""
    return PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def fault_of(secret: str, scheme: Scheme) -> str | None:
    if scheme == "standard":
        is_sound = len(_decoded(secret) or b"") >= MIN_KEY_BYTES
        return None if is_sound else f"must be {PREFIX} and the base64 of at least {MIN_KEY_BYTES} bytes"
    is_sound = len(secret) >= MIN_TEXT_LENGTH and secret.isprintable() and secret == secret.strip()
    return None if is_sound else f"must be one line of at least {MIN_TEXT_LENGTH} characters"


def verifies(scheme: Scheme, secret: str, headers: Headers, body: bytes) -> bool:
    return {"standard": is_standard, "github": _is_githubs, "stripe": _is_stripes}[scheme](secret, headers, body)


def is_standard(secret: str, headers: Headers, body: bytes) -> bool:
    """A secret that is no base64 is its own key."""
    from standardwebhooks import Webhook, WebhookVerificationError

    keys = (_decoded(secret), None if secret.startswith(PREFIX) else secret.encode())
    for key in filter(None, keys):
        with contextlib.suppress(WebhookVerificationError, ValueError, OverflowError):
            Webhook(key).verify(body, dict(headers), json_parse=False)
            return True
    return False


def signed(secret: str, message_id: str, body: bytes) -> dict[str, str]:
    """The headers of a Standard Webhook."""
    from standardwebhooks import Webhook

    at = moment(now())
    signature = Webhook(secret).sign(message_id, at, body)
    return {"webhook-id": message_id, "webhook-timestamp": str(int(at.timestamp())), "webhook-signature": signature}


def _is_githubs(secret: str, headers: Headers, body: bytes) -> bool:
    return _matches(f"sha256={_hex_digest(secret, body)}", headers.get("x-hub-signature-256", ""))


def _is_stripes(secret: str, headers: Headers, body: bytes) -> bool:
    parts = [part.strip().partition("=") for part in headers.get("stripe-signature", "").split(",")]
    sent_at = next((value for name, _, value in parts if name == "t"), "")
    if not re.fullmatch("[0-9]{1,12}", sent_at) or abs(now() - int(sent_at)) > WINDOW:
        return False
    expected = _hex_digest(secret, f"{sent_at}.".encode() + body)
    return any(name == "v1" and _matches(expected, value) for name, _, value in parts)


def _hex_digest(secret: str, message: bytes) -> str:
    return hmac.new(secret.encode(), message, "sha256").hexdigest()


def _matches(expected: str, sent: str) -> bool:
    return hmac.compare_digest(expected.encode(), sent.encode())


def _decoded(secret: str) -> bytes | None:
    text = secret.removeprefix(PREFIX).rstrip("=")
    try:
        return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        return None
