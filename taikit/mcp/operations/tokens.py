"""OAuth's token and revocation endpoints."""

import hmac
import re
from typing import Annotated, Any

from msgspec.structs import replace

from taikit.access import credentials, permit, rates, tokens
from taikit.access.operations.tokens import CreateToken, user_for
from taikit.access.tokens import Token
from taikit.audit import trail
from taikit.context import Context
from taikit.core.clock import now
from taikit.core.errors import Conflict, Forbidden, Invalid
from taikit.core.fields import About
from taikit.core.ids import new_id
from taikit.core.operation import JSON, Content, operation
from taikit.core.pkce import challenge_of
from taikit.mcp.addresses import DOOR, is_issuer
from taikit.mcp.oauth import issuing
from taikit.mcp.oauth.clients import CODE, REFRESH, StoredClient
from taikit.mcp.oauth.issuing import Consent
from taikit.mcp.oauth.naming import FromClient, proven
from taikit.mcp.oauth.refusals import refusal, required, unproven
from taikit.mcp.oauth.scopes import Scope

EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange"
ACCESS_TOKEN = "urn:ietf:params:oauth:token-type:access_token"
USER_ID = "urn:taikit:params:oauth:token-type:user-id"
SERVICE_CLIENT = "taikit-service"
GRANT_TYPES = [CODE, REFRESH, EXCHANGE]

_BAD_CODE = "Authorization code is invalid or expired"
_BAD_REFRESH = "Refresh token is invalid or expired"


class TokenRequest(FromClient, kw_only=True):
    grant_type: Annotated[str | None, About(f"`{CODE}`, `{REFRESH}` or `{EXCHANGE}`.")] = None
    code: Annotated[str | None, About("From the redirect.")] = None
    code_verifier: Annotated[str | None, About("With a code.")] = None
    redirect_uri: Annotated[str | None, About("With a code: where it was sent.")] = None
    refresh_token: Annotated[str | None, About("It is replaced by the one in the reply.")] = None
    subject_token: Annotated[str | None, About("In an exchange: what your product knows its user by.")] = None
    subject_token_type: Annotated[str | None, About(f"In an exchange: `{USER_ID}`.")] = None
    requested_token_type: Annotated[str, About("In an exchange; only an access token is issued.")] = ACCESS_TOKEN
    audience: Annotated[list[str], About("In an exchange, as `resource`.")] = []
    scope: Annotated[str, About("In an exchange, by default `read`. In a refresh, no more than was granted.")] = ""
    resource: Annotated[list[str], About("The address of the door, or of a sub-server.")] = []


class RevokeToken(FromClient, kw_only=True):
    token: Annotated[str | None, About("An access token; or a refresh token, which ends all of its consent.")] = None


@operation(
    "mcp.token",
    f"POST {DOOR}/token",
    needs=None,
    protocol="oauth",
    mounted=is_issuer,
    any_origin=True,
    batched=True,
    media_type=JSON,
)
def token(ctx: Context, request: TokenRequest) -> Content:
    """Trade a code, a refresh token or a service key for an access token to the MCP door.

    Example: curl -d "grant_type=refresh_token&refresh_token=$REFRESH_TOKEN&client_id=$CLIENT_ID" http://127.0.0.1:8000/api/mcp/token
    """
    if request.grant_type == EXCHANGE:
        return Content.json(_exchange(ctx, request))
    if request.grant_type not in (CODE, REFRESH):
        code = "unsupported_grant_type" if request.grant_type else "invalid_request"
        raise refusal(code, f"grant_type must be one of {', '.join(GRANT_TYPES)}")
    client = proven(ctx, request)
    return Content.json((_redeem if request.grant_type == CODE else _refresh)(ctx, request, client))


@operation(
    "mcp.revoke",
    f"POST {DOOR}/revoke",
    needs=None,
    protocol="oauth",
    mounted=is_issuer,
    any_origin=True,
    media_type=JSON,
)
def revoke(ctx: Context, request: RevokeToken) -> Content:
    """Revoke a token. The reply is empty, also for one that does not exist.

    Example: curl -d "token=$REFRESH_TOKEN&client_id=$CLIENT_ID" http://127.0.0.1:8000/api/mcp/revoke
    """
    secret = required(request.token, "token")
    client_id = SERVICE_CLIENT if request.client[0] == SERVICE_CLIENT else proven(ctx, request).id
    found = tokens.find(ctx.db, "access", secret) or tokens.find(ctx.db, "refresh", secret)
    if found is None:
        # Nothing changes, so a stranger adds no row.
        ctx.audited = True
    elif found.via != client_id:
        raise refusal("invalid_client", "that token was issued to another client")
    else:
        _acting_for(ctx, found)
        if found.uses is None:
            tokens.end(ctx.db, secret)
        else:
            issuing.end(ctx.db, Consent.of(found))
    return Content(b"", "text/plain")


def _redeem(ctx: Context, request: TokenRequest, client: StoredClient) -> dict[str, Any]:
    secret = required(request.code, "code")
    # It is claimed before anything about it is checked, and stays claimed whatever the checks say.
    with ctx.db.transaction():
        code = tokens.find(ctx.db, "code", secret)
        if code and code.uses:
            tokens.mark_used(ctx.db, secret, code)
    if code is None or code.via != client.id:
        raise refusal("invalid_grant", _BAD_CODE)
    _acting_for(ctx, code)
    is_verified = _verifies(request.code_verifier or "", code.details["challenge"])
    if not code.uses:
        if is_verified:
            # Two parties hold the code and its verifier, and nothing says which is the client.
            with ctx.db.transaction():
                issuing.end(ctx.db, Consent.of(code))
        raise refusal("invalid_grant", _BAD_CODE)
    required(request.code_verifier, "code_verifier")
    if not is_verified:
        raise refusal("invalid_grant", "PKCE verification failed")
    if request.redirect_uri not in (None, code.details["redirect"]):
        raise refusal("invalid_grant", "redirect_uri differs from the one that the code was sent to")
    whole = Consent.of(code)
    with trail.change(ctx):
        _as_its_issuer(ctx, tokens.find(ctx.db, "code", secret), secret, _BAD_CODE)
        return issuing.token_reply(ctx, _narrowed(ctx, whole, request), renewing=whole if client.refreshes else None)


def _refresh(ctx: Context, request: TokenRequest, client: StoredClient) -> dict[str, Any]:
    secret = required(request.refresh_token, "refresh_token")
    if not client.refreshes:
        raise refusal("unauthorized_client", "this client registered without refresh tokens")
    with ctx.db.transaction():
        found = tokens.find(ctx.db, "refresh", secret)
        if found is None or found.via != client.id:
            raise refusal("invalid_grant", _BAD_REFRESH)
        _acting_for(ctx, found)
        if found.uses or now() - found.details["usedAt"] <= ctx.settings.mcp_refresh_grace:
            _as_its_issuer(ctx, found, secret, _BAD_REFRESH)
            if found.uses:
                tokens.mark_used(ctx.db, secret, found)
            whole = Consent.of(found)
            reply = issuing.token_reply(ctx, _narrowed(ctx, whole, request), renewing=whole)
            trail.record(ctx)
            return reply
        issuing.end(ctx.db, Consent.of(found))
    raise refusal(
        "invalid_grant", "Refresh token was used before, so all that came with it is revoked: authorize again"
    )


def _exchange(ctx: Context, request: TokenRequest) -> dict[str, Any]:
    """It is `tokens create` in OAuth's words, and under the same checks."""
    address = ctx.caller.address
    host = credentials.identify(ctx.db, ctx.settings, request.client[1] or "", "http", address)
    if host.principal is None:
        raise unproven("client_secret must be an API key that has tokens:write")
    ctx.caller = replace(host, address=address, via=SERVICE_CLIENT)
    rates.charge(ctx.db, host)
    subject = required(request.subject_token, "subject_token")
    if (request.subject_token_type, request.requested_token_type) != (USER_ID, ACCESS_TOKEN):
        raise refusal("invalid_request", f"only a subject_token_type of {USER_ID} is exchanged, for {ACCESS_TOKEN}")
    scope = Scope.parse(request.scope.split(), writes_by_default=False)
    server = issuing.server_named(ctx, request.resource + request.audience) or ""
    try:
        asked = {"subject": subject, "role": scope.role, "lanes": scope.lanes, "ttl": "1h"}
        wanted = permit.accepted(ctx, host, ctx.table.load("tokens.create"), asked)
        assert isinstance(wanted, CreateToken)
        with trail.change(ctx):
            user = user_for(ctx, wanted, issuing.ACCESS_SECONDS)
            reply = issuing.token_reply(
                ctx, Consent(user.id, SERVICE_CLIENT, new_id("cns"), scope, server), renewing=None
            )
    except (Forbidden, Invalid, Conflict) as error:
        raise refusal("unauthorized_client" if error.status == 403 else "invalid_request", error.message) from None
    return reply | {"issued_token_type": ACCESS_TOKEN}


def _acting_for(ctx: Context, found: Token) -> None:
    """For the audit row."""
    ctx.caller = replace(ctx.caller, principal=found.principal_id, key=found.family, credential="oauth", via=found.via)
    ctx.target = found.via


def _as_its_issuer(ctx: Context, found: Token | None, secret: str, otherwise: str) -> None:
    """What follows is issued on the strength of the key that consented, as that stands now."""
    issuer = found and credentials.issuer(ctx.db, ctx.settings, found, secret, "http")
    if not found or not issuer:
        raise refusal("invalid_grant", otherwise)
    ctx.caller = replace(issuer, credential="oauth", via=found.via, secret_expires_at=found.expires_at)


def _narrowed(ctx: Context, whole: Consent, request: TokenRequest) -> Consent:
    server = issuing.server_named(ctx, request.resource)
    if server and whole.server not in ("", server):
        raise refusal("invalid_target", "resource is not the one that was authorized")
    scope = whole.scope
    if request.grant_type == REFRESH and request.scope:
        # Clients ask again for all that they first asked for, of which the person may have granted less.
        asked = Scope.parse(request.scope.split(), writes_by_default=True)
        scope = Scope(scope.writes and asked.writes, tuple(at for at in scope.lanes if at in asked.lanes))
    return replace(whole, scope=scope, server=whole.server or server or "")


def _verifies(verifier: str, challenge: str) -> bool:
    if not re.fullmatch("[A-Za-z0-9._~-]{43,128}", verifier):
        return False
    return hmac.compare_digest(challenge_of(verifier).encode(), challenge.encode())
