"""Tokens of another issuer: JWTs, checked against its public keys."""

import warnings
from typing import Any

from joserfc import errors, jws, jwt
from msgspec.structs import replace

from taikit.access import credentials, keys, principals, standing, tokens
from taikit.context import Context
from taikit.core.caller import OPERATOR, Caller
from taikit.mcp import addresses
from taikit.mcp.oauth.clients import plain_name
from taikit.mcp.oauth.issuer_keys import IssuerKeys
from taikit.mcp.oauth.scopes import Scope

ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA", "Ed25519"]
LEEWAY = 30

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
