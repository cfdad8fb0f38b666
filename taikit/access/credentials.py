"""From a presented secret to a caller. Nothing is cached, so a revocation holds from the next request."""

import contextlib
import hmac
import os
import tempfile

from taikit.access import keys, tokens
from taikit.core.caller import OPERATOR, Caller, Door
from taikit.core.clock import now
from taikit.core.errors import Forbidden
from taikit.core.settings import Settings, is_loopback
from taikit.store.database import Database, as_fault

OPERATOR_KEY = "operator.key"
# Finer than this, recording each key's last use would turn every read into a write.
LAST_USE_SECONDS = 60


def identify(db: Database, settings: Settings, secret: str, door: Door, address: str) -> Caller:
    """Whoever `secret` proves, calling from `address`. An unknown or malformed secret proves nobody."""
    if settings.admin_token and _same(secret, settings.admin_token):
        return keyless_admin(door, "admin_token")
    if secret.startswith(tokens.PREFIXES["operator"]) and _same(secret, _operator_secret(settings)):
        if not is_loopback(address):
            raise Forbidden("the operator's token is accepted from loopback only: use a key")
        return Caller.operator(door)
    key = keys.by_secret(db, secret)
    if key is None or key.status != "active":
        return Caller(door=door)
    if key.last_used_at is None or abs(now() - key.last_used_at) > LAST_USE_SECONDS:
        try:
            keys.mark_used(db, key.id)
        except Exception as error:
            # A full disk does not stop reads.
            if as_fault(error) is None:
                raise
    return key.as_caller(door)


def keyless_admin(door: Door, setting: str) -> Caller:
    """An admin by the operator's settings. Audit rows name the setting in place of a key."""
    return Caller(door=door, principal=OPERATOR, role="admin", key=setting)


def write_operator_key(settings: Settings) -> None:
    """Servers that share a home share its token, so one that is there is kept."""
    if _operator_secret(settings):
        return
    with tempfile.NamedTemporaryFile("w", dir=settings.home, delete=False) as file:
        file.write(tokens.new_secret("operator"))
    os.replace(file.name, settings.path(OPERATOR_KEY))


def _operator_secret(settings: Settings) -> str:
    with contextlib.suppress(OSError, ValueError), open(settings.path(OPERATOR_KEY), encoding="ascii") as file:
        return file.read().strip()
    return ""


def _same(presented: str, known: str) -> bool:
    return hmac.compare_digest(tokens.digest(presented), tokens.digest(known))
