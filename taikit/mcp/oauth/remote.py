"""Tokens of another issuer: JWTs, checked against its public keys."""

import contextlib
import threading
import time
import warnings
from typing import Any
from urllib.parse import urlsplit

import msgspec
from joserfc import errors, jwk, jws, jwt
from msgspec.structs import replace

from taikit.access import credentials, keys, principals, standing, tokens
from taikit.context import Context
from taikit.core.caller import OPERATOR, Caller
from taikit.core.errors import Unavailable
from taikit.core.outbound import Limits, NoReply, Outbound
from taikit.mcp import addresses
from taikit.mcp.oauth.clients import plain_name
from taikit.mcp.oauth.scopes import Scope

ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA", "Ed25519"]
LEEWAY = 30
KEEP_SECONDS = 600
RETRY_SECONDS = 5

_LIMITS = Limits(5, 1024 * 1024, redirects=True)
_REGISTRY = jws.JWSRegistry(algorithms=ALGORITHMS, strict_check_header=False)

# The library warns of the older name for Ed25519, which is the one that issuers use.
warnings.filterwarnings("ignore", "EdDSA is deprecated")


def identify(ctx: Context, secret: str, slug: str | None) -> Caller | None:
    settings = ctx.settings
    audiences = [settings.mcp_remote_audience or addresses.url(settings), addresses.url(settings, slug)]
    expected = jwt.JWTClaimsRegistry(
        leeway=LEEWAY,
        iss={"essential": True, "value": settings.mcp_remote_as or ""},
        aud={"essential": True, "values": audiences if slug else audiences[:1]},
        sub={"essential": True},
        exp={"essential": True},
    )
    try:
        header = jws.extract_compact(secret.encode(), registry=_REGISTRY).headers()
        known = ctx.resources.get(IssuerKeys).having(ctx, header.get("kid"))
        claims = jwt.decode(secret, known, registry=_REGISTRY).claims
        expected.validate(claims)
    except (errors.JoseError, ValueError, TypeError, AttributeError, RecursionError):
        return None
    return _caller(ctx, claims)


def _caller(ctx: Context, claims: dict[str, Any]) -> Caller | None:
    """`sub` names a key or a principal. A principal with no role of its own holds what its first key does."""
    db, subject = ctx.db, str(claims["sub"])
    if not subject.isprintable():
        return None
    key = keys.by_id(db, subject)
    user = key.owner if key else principals.get(db, subject)
    if user is None or user.id == OPERATOR or user.disabled_at is not None:
        return None
    if key is None and user.role is None:
        key = keys.first_of(db, user.id)
    if key.status != "active" if key else user.role is None:
        return None
    ended_at = tokens.ended_at(db, user.id, subject if key and key.id == subject else None)
    if int(ended_at) > claims.get("iat", 0):
        return None
    whole = standing.of_key(db, key, "mcp") if key else credentials.keyless_admin("mcp", "mcp_remote_as")
    named = claims.get("scope") or claims.get("scp") or ""
    scope = Scope.parse(map(str, named) if isinstance(named, list) else str(named).split(), writes_by_default=False)
    client = plain_name(str(claims.get("client_id") or claims.get("azp") or "")) or ctx.settings.mcp_remote_as
    facts = {"id": whole.key, "name": user.name, "role": scope.role, "lanes": scope.lanes}
    caller = replace(whole, credential="oauth", via=client, via_name=client, roles=whole.roles if key else ())
    return standing.narrowed(db, caller, scope.role, scope.lanes, user, facts)


class IssuerKeys:
    """Fetched again when they are old, or when a token names one that they lack, but never more than now and then."""

    def __init__(self) -> None:
        self._fetching = threading.Lock()
        self._source: tuple[str | None, str | None] | None = None
        self._keys: jwk.KeySet | None = None
        self._tried_at = self._fetched_at = -float("inf")

    def having(self, ctx: Context, key_id: Any) -> jwk.KeySet:
        source = ctx.settings.mcp_remote_as, ctx.settings.mcp_remote_jwks
        if source != self._source or not self._serve(key_id):
            with self._fetching:
                if source != self._source:
                    self._source, self._keys, self._tried_at = source, None, -float("inf")
                if not self._serve(key_id) and time.monotonic() - self._tried_at > RETRY_SECONDS:
                    # While the issuer is down, the keys that we have go on serving.
                    if fetched := _fetch(ctx):
                        self._keys, self._fetched_at = fetched, time.monotonic()
                    self._tried_at = time.monotonic()
        if self._keys is None:
            raise Unavailable("the issuer's public keys could not be fetched: check mcp_remote_as and mcp_remote_jwks")
        return self._keys

    def close(self) -> None:
        pass

    def _serve(self, key_id: Any) -> bool:
        is_fresh = self._keys is not None and time.monotonic() - self._fetched_at < KEEP_SECONDS
        return is_fresh and any(key_id in (None, key.kid) for key in self._keys or ())


def _fetch(ctx: Context) -> jwk.KeySet | None:
    issuer, location = ctx.settings.mcp_remote_as or "", ctx.settings.mcp_remote_jwks
    parts = urlsplit(issuer.rstrip("/"))
    origin, openid = f"{parts.scheme}://{parts.netloc}", "/.well-known/openid-configuration"
    places = (
        origin + addresses.ISSUER_METADATA + parts.path,
        origin + parts.path + openid,
        origin + openid + parts.path,
    )
    for place in () if location else dict.fromkeys(places):
        metadata = _document(ctx, place)
        if metadata.get("issuer") == issuer and isinstance(location := metadata.get("jwks_uri"), str):
            break
    listed, usable = _document(ctx, location).get("keys") if isinstance(location, str) else None, []
    for each in listed if isinstance(listed, list) else ():
        # A set may also hold keys of kinds that we have no use for.
        with contextlib.suppress(errors.JoseError, ValueError, TypeError, KeyError):
            usable.append(jwk.import_key(each))
    return jwk.KeySet(usable) if usable else None


def _document(ctx: Context, url: str) -> dict[str, Any]:
    with contextlib.suppress(NoReply, ValueError, RecursionError):
        reply = ctx.resources.get(Outbound).send("GET", url, {}, None, _LIMITS)
        if reply.status == 200:
            return msgspec.json.decode(reply.body, type=dict[str, Any])
    return {}
