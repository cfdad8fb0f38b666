"""Signing a person in for an issuer of tokens that is not taikit."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from taikit.access import keys, pages
from taikit.context import Context
from taikit.core.clock import now
from taikit.core.errors import Forbidden
from taikit.core.fields import About, Sent
from taikit.core.operation import HTML, Content, operation
from taikit.core.settings import Settings
from taikit.mcp import addresses
from taikit.mcp.addresses import DOOR
from taikit.mcp.oauth import clients, consent, redirects
from taikit.mcp.oauth.consent import ConsentForm
from taikit.mcp.oauth.refusals import refusal
from taikit.mcp.oauth.scopes import Scope

ALGORITHM = "HS256"
REQUEST_SECONDS = 300
ASSERTION_SECONDS = 60
LEEWAY = 30


class Federate(Sent, kw_only=True):
    request: Annotated[str, About("A JWT with iss, aud, exp, jti, redirect_uri, scopes and client_name.")] = ""


class Handshake(Struct):
    iss: str
    aud: str
    exp: float
    jti: Annotated[str, Meta(min_length=1)]
    redirect_uri: str
    scopes: list[str] = []
    client_name: str = ""

    @property
    def wanted(self) -> Scope:
        return Scope.parse(self.scopes, writes_by_default=True)


def _federates(settings: Settings) -> bool:
    return settings.mcp and settings.mcp_federation_secret is not None


@operation("mcp.federate", f"GET {DOOR}/federate", needs=None, protocol="page", mounted=_federates, media_type=HTML)
def federate(ctx: Context, request: Federate) -> Content:
    """Ask a person to be vouched for to an issuer, which has signed its request with mcp_federation_secret.

    Example: curl "http://127.0.0.1:8000/api/mcp/federate?request=$JWT"
    """
    asked = _verified(ctx, request.request)
    return pages.sign_in_first(ctx) or consent.ask(
        ctx,
        asked,
        client=clients.plain_name(asked.client_name) or clients.UNNAMED,
        vouched_by=None,
        redirect=asked.redirect_uri,
        wanted=asked.wanted,
        server="",
    )


@operation(
    "mcp.vouch",
    f"POST {DOOR}/federate",
    needs=None,
    protocol="page",
    mounted=_federates,
    redirects=True,
    media_type=HTML,
)
def vouch(ctx: Context, request: ConsentForm) -> Content:
    """Take that page's form, and send the browser back to the issuer with a signed `assertion` of who it is.

    Example: curl -b cookies -d "ticket=$TICKET&decision=approve" http://127.0.0.1:8000/api/mcp/federate
    """
    from joserfc import jwt

    asked = pages.redeem(ctx, request.ticket, Handshake)
    scope = consent.given(ctx, request, asked.wanted)
    ctx.target = f"{'approved' if scope else 'denied'} {asked.iss}"
    if scope is None:
        return Content.redirect(asked.redirect_uri, {"error": "access_denied"})
    # The subject is the key and not its owner, so that the issuer's tokens can do no more than that key.
    key = keys.by_id(ctx.db, ctx.caller.key or "")
    if key is None:
        raise Forbidden("only a key can be vouched for: sign in with one")
    issued = int(now())
    claims = {"iss": addresses.url(ctx.settings), "aud": asked.iss, "sub": key.id, "name": key.owner.name}
    claims |= {"scope": str(scope), "jti": asked.jti}
    assertion = jwt.encode({"alg": ALGORITHM}, {**claims, "iat": issued, "exp": issued + ASSERTION_SECONDS}, _key(ctx))
    return Content.redirect(asked.redirect_uri, {"assertion": assertion})


def _verified(ctx: Context, signed: str) -> Handshake:
    from joserfc import errors, jwt

    from taikit.core.outbound import origin_of

    try:
        asked = msgspec.convert(jwt.decode(signed, _key(ctx), [ALGORITHM]).claims, Handshake)
    except (errors.JoseError, ValueError, TypeError, AttributeError, RecursionError):
        raise refusal("invalid_request", f"request must be a whole JWT, signed with {ALGORITHM}") from None
    if asked.aud != addresses.url(ctx.settings) or ctx.settings.mcp_remote_as not in (None, asked.iss):
        raise refusal("invalid_request", "the request is for another audience, or from another issuer")
    if not now() < asked.exp <= now() + REQUEST_SECONDS + LEEWAY:
        raise refusal("invalid_request", "the request has expired, or lasts more than five minutes")
    if not redirects.is_allowed(asked.redirect_uri) or (origin_of(asked.redirect_uri) or None) != origin_of(asked.iss):
        raise refusal("invalid_request", "redirect_uri must be at the issuer's origin")
    return asked


def _key(ctx: Context) -> Any:
    from joserfc.jwk import OctKey

    return OctKey.import_key((ctx.settings.mcp_federation_secret or "").encode())
