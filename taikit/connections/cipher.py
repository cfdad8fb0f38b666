"""Encrypting credentials, under a key that is kept outside the database."""

import contextlib
import os

from taikit.core.errors import Unavailable
from taikit.core.files import locked, write_private
from taikit.core.late import base64, hmac, secrets
from taikit.core.settings import Settings

KEY_FILE = "secret.key"


def key_for(settings: Settings, purpose: str) -> bytes:
    """The setting's, or else that of the home's file, which is made on first use."""
    master = settings.secret_key or _stored(settings)
    if not master:
        with locked(settings.home):
            if not (master := _stored(settings)):
                write_private(settings.path(KEY_FILE), master := secrets.token_hex(32))
    return hmac.digest(master.encode(), purpose.encode(), "sha256")


def has_key(settings: Settings) -> bool:
    return bool(settings.secret_key or _stored(settings))


def seal(settings: Settings, owner: str, plain: bytes) -> str:
    """It opens only for the same `owner`, so it cannot be moved to another row."""
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    nonce = os.urandom(12)
    return base64.b64encode(
        nonce + AESGCM(key_for(settings, "credentials")).encrypt(nonce, plain, owner.encode())
    ).decode()


def unseal(settings: Settings, owner: str, sealed: str) -> bytes:
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    data = base64.b64decode(sealed)
    with contextlib.suppress(InvalidTag):
        if has_key(settings):
            return AESGCM(key_for(settings, "credentials")).decrypt(data[:12], data[12:], owner.encode())
    raise Unavailable(
        f"this credential was encrypted under another key: set secret_key to the {KEY_FILE} of the home that stored it,"
        " or connect again"
    )


def _stored(settings: Settings) -> str:
    try:
        with open(settings.path(KEY_FILE), encoding="utf-8-sig", errors="replace") as file:
            return file.read().strip()
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise Unavailable(f"{KEY_FILE} in the home cannot be read ({error.strerror})") from None
