"""OAuth's registration endpoint."""

from typing import Annotated, Any

import msgspec

from taikit.access import tokens
from taikit.context import Context
from taikit.core.fields import Body, Sent
from taikit.core.ids import new_id
from taikit.core.operation import JSON, Content, operation
from taikit.mcp.addresses import DOOR, is_issuer
from taikit.mcp.oauth import clients
from taikit.mcp.oauth.clients import AUTH_METHODS, PUBLIC, Metadata, StoredClient
from taikit.mcp.oauth.refusals import refusal


class Register(Sent, kw_only=True):
    metadata: Annotated[
        bytes, Body("redirect_uris, and any of client_name, grant_types and token_endpoint_auth_method.")
    ]


@operation(
    "mcp.register",
    f"POST {DOOR}/register",
    needs=None,
    creates=True,
    protocol="oauth",
    mounted=is_issuer,
    any_origin=True,
    media_type=JSON,
)
def register(ctx: Context, request: Register) -> Content:
    """Register an OAuth client. It can do nothing until a person consents, and without that is dropped in a week.

    Example: curl --json '{"redirect_uris": ["http://127.0.0.1/callback"]}' http://127.0.0.1:8000/api/mcp/register
    """
    client = StoredClient(clients.read(request.metadata, Metadata), new_id("cli"))
    if client.metadata.token_endpoint_auth_method not in AUTH_METHODS:
        raise refusal("invalid_client_metadata", f"token_endpoint_auth_method must be one of {', '.join(AUTH_METHODS)}")
    clients.admit(ctx)
    reply: dict[str, Any] = {"client_id": client.id, "client_id_issued_at": int(client.created_at)}
    if client.metadata.token_endpoint_auth_method != PUBLIC:
        reply |= {"client_secret": tokens.new_secret("client"), "client_secret_expires_at": 0}
        client.secret_hash = tokens.digest(reply["client_secret"])
    clients.save(ctx.db, client)
    ctx.target = client.id
    return Content.json(reply | {name: at for name, at in msgspec.structs.asdict(client.metadata).items() if at})
