"""What tells a client, or a person, how to connect."""

from collections.abc import Callable
from typing import Annotated

import taikit
from taikit.access import pages
from taikit.context import Context
from taikit.core.errors import NotFound
from taikit.core.fields import InPath, Sent
from taikit.core.operation import HTML, JSON, Content, Handler, operation
from taikit.core.settings import Settings
from taikit.mcp import addresses, servers
from taikit.mcp.addresses import DOOR, ISSUER_METADATA, RESOURCE_METADATA, is_issuer, is_open
from taikit.mcp.oauth import scopes
from taikit.mcp.oauth.clients import AUTH_METHODS
from taikit.mcp.operations.tokens import GRANT_TYPES
from taikit.mcp.protocol import VERSIONS


class Discover(Sent, kw_only=True):
    path: Annotated[str, InPath("The door's own path, with or without that of base_url.")] = ""


def _published(name: str, path: str, mounted: Callable[[Settings], bool] = is_open) -> Callable[[Handler], Handler]:
    return operation(
        name, f"GET {path}", needs=None, protocol="oauth", mounted=mounted, any_origin=True, media_type=JSON
    )


@_published("mcp.resource", f"{RESOURCE_METADATA}/{{path:path}}")
@_published("mcp.resource-at-root", RESOURCE_METADATA)
def resource_metadata(ctx: Context, request: Discover) -> Content:
    """Get the metadata of the door or a sub-server as a protected resource (RFC 9728).

    Example: curl http://127.0.0.1:8000/.well-known/oauth-protected-resource/api/mcp
    """
    return Content.json(
        {
            "resource": addresses.url(ctx.settings, _slug(ctx, request)),
            "resource_name": "taikit",
            "authorization_servers": [ctx.settings.mcp_remote_as or addresses.url(ctx.settings)],
            "scopes_supported": scopes.SUPPORTED,
            "bearer_methods_supported": ["header"],
        }
    )


@_published("mcp.issuer", f"{ISSUER_METADATA}/{{path:path}}", is_issuer)
@_published("mcp.issuer-at-root", ISSUER_METADATA, is_issuer)
def issuer_metadata(ctx: Context, request: Discover) -> Content:
    """Get the metadata of the authorization server (RFC 8414).

    Example: curl http://127.0.0.1:8000/.well-known/oauth-authorization-server/api/mcp
    """
    _slug(ctx, request)
    issuer = addresses.url(ctx.settings)
    return Content.json(
        {
            "issuer": issuer,
            "authorization_endpoint": f"{issuer}/authorize",
            "token_endpoint": f"{issuer}/token",
            "revocation_endpoint": f"{issuer}/revoke",
            "registration_endpoint": f"{issuer}/register",
            "scopes_supported": scopes.SUPPORTED,
            "response_types_supported": ["code"],
            "response_modes_supported": ["query"],
            "grant_types_supported": GRANT_TYPES,
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": AUTH_METHODS,
            "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
            "client_id_metadata_document_supported": True,
            "authorization_response_iss_parameter_supported": True,
        }
    )


@_published("mcp.card", f"{DOOR}/server-card")
@_published("mcp.card-at-root", "/.well-known/mcp-server-card")
@_published("mcp.card-as-file", "/.well-known/mcp/server-card.json")
def server_card(ctx: Context, request: Sent) -> Content:
    """Get the server card, which says where the door is and which revisions it speaks.

    Example: curl http://127.0.0.1:8000/.well-known/mcp/server-card.json
    """
    remote = {"type": "streamable-http", "url": addresses.url(ctx.settings), "supportedProtocolVersions": VERSIONS}
    return Content.json(
        {
            "$schema": "https://static.modelcontextprotocol.io/schemas/v2/server-card.schema.json",
            "name": "taikit/taikit",
            "title": "taikit",
            "version": taikit.__version__,
            "description": (taikit.__doc__ or "").partition("\n")[0],
            "remotes": [remote],
        }
    )


@operation("mcp.connect", f"GET {DOOR}/connect", needs=None, protocol="page", mounted=is_open, media_type=HTML)
def connect(ctx: Context, request: Sent) -> Content:
    """Get the page that tells a person how to connect their client.

    Example: curl http://127.0.0.1:8000/api/mcp/connect
    """
    return pages.render(ctx, "mcp/connect.html", url=addresses.url(ctx.settings), base=ctx.settings.public_url)


def _slug(ctx: Context, request: Discover) -> str:
    """Only the door's exact paths are answered, so that another product's documents on this origin are not shadowed."""
    slug = addresses.slug_at(ctx.settings, f"/{request.path}")
    if slug is None or (slug and not servers.get(ctx.db, slug)):
        raise NotFound("no MCP server has that path")
    return slug
