"""Calling the host product as its user: with the caller's own credential while present, and otherwise by *act-as*."""

import functools
import os
from typing import TYPE_CHECKING, Any

from taikit.access import principals
from taikit.connections import cipher
from taikit.context import Context
from taikit.core.clock import now
from taikit.core.outbound import origin_of
from taikit.core.settings import Settings
from taikit.tools.credential import Credential

if TYPE_CHECKING:
    from joserfc.jwk import ECKey

ACT_AS_SECONDS = 60
ALGORITHM = "ES256"
# The order of the curve P-256.
_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551


def credential_for(ctx: Context, url: str, tool: str, *, present: bool) -> Credential | None:
    """None for any origin but the host's. The operator's token, the admin token and a cookie go nowhere."""
    if not ctx.settings.host_origin or origin_of(url) != origin_of(ctx.settings.host_origin):
        return None
    if present and ctx.presented and ctx.caller.credential in ("key", "token"):
        return Credential("bearer", ctx.presented)
    return Credential("bearer", _act_as(ctx, origin_of(url), tool))


def public_keys(settings: Settings) -> list[dict[str, Any]]:
    key = _signing_key(cipher.key_for(settings, "act-as"))
    return [{**key.as_dict(private=False), "kid": key.thumbprint(), "use": "sig", "alg": ALGORITHM}]


def is_genuine(settings: Settings, token: str, audience: str) -> bool:
    """As a host would check it, by the public keys alone."""
    from joserfc import errors, jwk, jwt

    expected = jwt.JWTClaimsRegistry(
        iss={"essential": True, "value": settings.public_url},
        aud={"essential": True, "value": audience},
        exp={"essential": True},
    )
    try:
        keys = jwk.KeySet([jwk.ECKey.import_key(each) for each in public_keys(settings)])
        expected.validate(jwt.decode(token, keys, [ALGORITHM]).claims)
    except (errors.JoseError, ValueError):
        return False
    return True


def _act_as(ctx: Context, audience: str, tool: str) -> str:
    from joserfc import jwt

    user, issued = principals.find(ctx.db, ctx.principal), int(now())
    claims = {"iss": ctx.settings.public_url, "aud": audience, "sub": user.id, "name": user.name, "tool": tool}
    claims |= {"subject": user.subject, "host": user.host_id or ""} if user.subject else {}
    key = _signing_key(cipher.key_for(ctx.settings, "act-as"))
    times = {"iat": issued, "exp": issued + ACT_AS_SECONDS, "jti": os.urandom(12).hex()}
    return jwt.encode({"alg": ALGORITHM, "kid": key.thumbprint()}, {**claims, **times}, key)


@functools.lru_cache(maxsize=4)
def _signing_key(seed: bytes) -> "ECKey":
    """From our one key, so that every server on the database signs alike, and nothing more is stored."""
    from cryptography.hazmat.primitives.asymmetric import ec
    from joserfc.jwk import ECKey

    return ECKey.import_key(ec.derive_private_key(int.from_bytes(seed) % (_ORDER - 1) + 1, ec.SECP256R1()))
