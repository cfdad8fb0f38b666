"""See and revoke the clients that have connected by OAuth."""

from typing import Annotated, Literal

from taikit.access import principals
from taikit.access.limits import require_above
from taikit.context import Context
from taikit.core.clock import moment, optional_moment
from taikit.core.errors import Forbidden, NotFound
from taikit.core.fields import About, Argument, Name, Option, Record, Request, Shaped, Timestamp
from taikit.core.operation import operation
from taikit.core.page import Page, PageRequest, page_of
from taikit.guard.withdrawal import withdraw_consent
from taikit.mcp import addresses
from taikit.mcp.addresses import DOOR
from taikit.mcp.oauth import clients, issuing
from taikit.mcp.oauth.clients import StoredClient
from taikit.mcp.oauth.issuing import Consent


class RevokeClient(Request, kw_only=True):
    id: Annotated[str, Shaped("[!-~]{1,512}", "a client's id"), Argument("The client's id.")]
    principal: Annotated[Name | None, Option("Only what this principal has allowed it.")] = None


class ClientAccess(Record, kw_only=True):
    """One consent."""

    principal: str
    principal_id: str
    scope: str
    resource: str
    expires_at: Annotated[Timestamp | None, About("Unless the client refreshes it.")]


class McpClient(Record, kw_only=True):
    id: str
    name: Annotated[str, About("The client's own choice.")]
    kind: Annotated[Literal["registered", "document", "service"], About("How it made itself known.")]
    redirect_uris: list[str]
    principals: Annotated[list[str], About("The names of those whom it can act for.")]
    access: list[ClientAccess]
    created_at: Timestamp | None


class McpClientPage(Page, kw_only=True):
    data: list[McpClient]


class RevokedClient(Record, kw_only=True):
    id: str
    revoked: Annotated[int, About("How many consents were ended.")]


@operation("mcp.clients.list", f"GET {DOOR}/clients", needs="credential", columns=("id", "name", "kind", "principals"))
def list_clients(ctx: Context, request: PageRequest) -> McpClientPage:
    """List the clients that can act for you; with principals:read, every client.

    Example: taikit mcp clients list
    """
    sees_all = ctx.caller.may("principals:read")
    known = {client.id: client for client in clients.every(ctx.db)}
    by_client: dict[str, list[Consent]] = {client_id: [] for client_id in known} if sees_all else {}
    for consent in issuing.consents(ctx.db):
        if sees_all or consent.principal == ctx.principal:
            by_client.setdefault(consent.client, []).append(consent)
    page, meta = page_of(request, sorted(by_client, key=lambda client_id: not by_client[client_id]))
    return McpClientPage(data=[_shown(ctx, at, known.get(at), by_client[at]) for at in page], meta=meta)


@operation("mcp.clients.revoke", f"DELETE {DOOR}/clients/{{id:path}}", needs="credential", destructive=True)
def revoke_client(ctx: Context, request: RevokeClient) -> RevokedClient:
    """End a client's tokens, grants and waiting calls: yours, or with principals:write everyone's.

    It gets in again only by a new consent.

    Example: taikit mcp clients revoke "$(taikit mcp clients list --jq .data[0].id)"
    """
    db, manages = ctx.db, ctx.caller.may("principals:write")
    if not manages and request.principal not in (None, ctx.principal, principals.name_of(db, ctx.principal)):
        raise Forbidden("revoking what another principal has allowed needs principals:write")
    whose = (request.principal and principals.find(db, request.principal).id) if manages else ctx.principal
    ended = [at for at in issuing.consents(db) if at.client == request.id and whose in (None, at.principal)]
    ctx.target = request.id
    for other in {consent.principal for consent in ended} - {ctx.principal}:
        if principal := principals.get(db, other):
            require_above(db, ctx.caller, principal)
    if request.id.startswith("atm_"):
        raise NotFound("that is an automation: see `taikit automations disable`")
    db.run("DELETE FROM tokens WHERE via = ? AND principal_id = coalesce(?, principal_id)", request.id, whose)
    if not withdraw_consent(db, request.id, whose) and not ended and not (manages and clients.get(db, request.id)):
        raise NotFound("no client of yours has that id: see `taikit mcp clients list`")
    return RevokedClient(id=request.id, revoked=len(ended))


def _shown(ctx: Context, client_id: str, client: StoredClient | None, consents: list[Consent]) -> McpClient:
    access = [
        ClientAccess(
            principal=principals.name_of(ctx.db, each.principal),
            principal_id=each.principal,
            scope=str(each.scope),
            resource=addresses.url(ctx.settings, each.server),
            expires_at=optional_moment(each.expires_at),
        )
        for each in consents
    ]
    return McpClient(
        id=client_id,
        name=client.name if client else "Service-key exchange",
        kind="service" if client is None else "registered" if client.fresh_until is None else "document",
        redirect_uris=client.metadata.redirect_uris if client else [],
        principals=sorted({each.principal for each in access}),
        access=access,
        created_at=moment(client.created_at) if client else None,
    )
