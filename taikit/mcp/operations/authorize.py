"""OAuth's authorization endpoint."""

import re
from typing import Annotated

from msgspec import Struct

from taikit.access import pages
from taikit.context import Context
from taikit.core.clock import now
from taikit.core.errors import Malformed
from taikit.core.fields import About, Header, Sent
from taikit.core.ids import new_id
from taikit.core.operation import HTML, Content, operation
from taikit.mcp import addresses
from taikit.mcp.addresses import DOOR, is_issuer
from taikit.mcp.oauth import consent, documents, issuing, redirects
from taikit.mcp.oauth.consent import ConsentForm
from taikit.mcp.oauth.issuing import Consent
from taikit.mcp.oauth.refusals import in_oauth_words, refusal
from taikit.mcp.oauth.scopes import Scope


class Authorize(Sent, kw_only=True):
    client_id: Annotated[str, About("From registration, or the https address of a metadata document.")] = ""
    redirect_uri: Annotated[str | None, About("One of the client's. It may be left out if there is just one.")] = None
    response_type: Annotated[str | None, About("`code`.")] = None
    code_challenge: Annotated[str, About("The base64url SHA-256 of the verifier.")] = ""
    code_challenge_method: Annotated[str | None, About("`S256`.")] = None
    state: Annotated[str | None, About("It is given back.")] = None
    scope: Annotated[str, About("`read`, `write` and `lane:NAME`; by default the first two.")] = ""
    resource: Annotated[list[str], About("The address of the door, or of a sub-server.")] = []
    accept: Annotated[str, Header("Accept", "With text/html, no fault is sent on to an unknown site.")] = ""


class Authorization(Struct):
    """A request that has been checked, and waits for consent."""

    client: str
    redirect_uri: str
    state: str | None
    challenge: str
    scope: Scope
    server: str


@operation(
    "mcp.authorize",
    f"GET {DOOR}/authorize",
    needs=None,
    protocol="page",
    mounted=is_issuer,
    redirects=True,
    media_type=HTML,
)
def authorize(ctx: Context, request: Authorize) -> Content:
    """Ask a person to let a client in. An unknown client or redirect is refused here, and never redirected to.

    Example: curl "http://127.0.0.1:8000/api/mcp/authorize?client_id=$CLIENT_ID&response_type=code&code_challenge=$CHALLENGE&code_challenge_method=S256"
    """
    client = documents.resolve(ctx, request.client_id)
    registered = client.metadata.redirect_uris
    uri = request.redirect_uri or (registered[0] if len(registered) == 1 else "")
    if not (redirects.is_allowed(uri) and any(redirects.matches(each, uri) for each in registered)):
        raise refusal("invalid_request", "redirect_uri is not one that this client has registered")
    try:
        server = _checked(ctx, request)
    except Malformed as error:
        # Anyone can register a site, and a link to us must not take a person there unasked.
        if HTML in request.accept and client.consented_at is None and not redirects.is_local(uri):
            raise
        return _back(ctx, uri, request.state, in_oauth_words(error), status=302)
    wanted = Scope.parse(request.scope.split(), writes_by_default=True)
    return pages.sign_in_first(ctx) or consent.ask(
        ctx,
        Authorization(client.id, uri, request.state, request.code_challenge, wanted, server),
        client=client.name,
        vouched_by=None if client.fresh_until is None else redirects.destination(client.id),
        redirect=uri,
        wanted=wanted,
        server=server,
    )


@operation(
    "mcp.consent",
    f"POST {DOOR}/authorize",
    needs=None,
    protocol="page",
    mounted=is_issuer,
    redirects=True,
    media_type=HTML,
)
def give_consent(ctx: Context, request: ConsentForm) -> Content:
    """Take the consent page's form, and send the browser back to the client with a code or a denial.

    Example: curl -b cookies -d "ticket=$TICKET&decision=approve&scope=write" http://127.0.0.1:8000/api/mcp/authorize
    """
    asked = pages.redeem(ctx, request.ticket, Authorization)
    scope = consent.given(ctx, request, asked.scope)
    ctx.target = f"{'approved' if scope else 'denied'} {asked.client}"
    if scope is None:
        return _back(ctx, asked.redirect_uri, asked.state, {"error": "access_denied"})
    ctx.db.update("mcp_clients", {"consented_at": now()}, id=asked.client)
    given = Consent(ctx.principal, asked.client, new_id("cns"), scope, asked.server)
    code, _ = issuing.issue(
        ctx, "code", given, issuing.CODE_SECONDS, challenge=asked.challenge, redirect=asked.redirect_uri
    )
    return _back(ctx, asked.redirect_uri, asked.state, {"code": code})


def _checked(ctx: Context, request: Authorize) -> str:
    """Gives the sub-server's slug."""
    if request.response_type != "code":
        code = "unsupported_response_type" if request.response_type else "invalid_request"
        raise refusal(code, "response_type must be code")
    if request.code_challenge_method != "S256" or not re.fullmatch("[A-Za-z0-9_-]{43}", request.code_challenge):
        raise refusal("invalid_request", "PKCE with code_challenge_method=S256 is required")
    return issuing.server_named(ctx, request.resource) or ""


def _back(ctx: Context, uri: str, state: str | None, told: dict[str, str], status: int = 303) -> Content:
    return Content.redirect(uri, {**told, "state": state, "iss": addresses.url(ctx.settings)}, status)
