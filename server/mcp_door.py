"""What HTTP adds to MCP: who is calling, and how a refusal is worded."""

from typing import Any

from msgspec.structs import replace

from taikit.context import Context
from taikit.core.caller import Caller
from taikit.core.errors import Forbidden, TaikitError
from taikit.core.operation import Content
from taikit.core.outbound import origin_of
from taikit.core.settings import Settings
from taikit.mcp import addresses
from taikit.mcp.calling import LacksScope
from taikit.mcp.oauth import bearer
from taikit.mcp.oauth.scopes import SUPPORTED
from taikit.mcp.protocol import RpcError, id_in
from taikit.server import browsers, callers


def caller(ctx: Context, environ: dict[str, Any], slug: str | None) -> Caller:
    """The cookie counts for nothing here, and the secret that was presented never goes on to a tool."""
    if "HTTP_ORIGIN" in environ and not _is_welcome(ctx.settings, environ):
        raise Forbidden("pages of that origin may not use MCP here: add it to cors_origins")
    if (secret := callers.presented(environ)) is not None:
        return bearer.identify(ctx, secret, slug, environ["REMOTE_ADDR"])
    return replace(callers.identify(ctx, environ), door="mcp")


def failure(settings: Settings, error: TaikitError, environ: dict[str, Any], slug: str | None) -> Content:
    content = Content.json(RpcError.of(error).reply(_request_id(environ)))
    if error.status == 401 or isinstance(error, LacksScope):
        return replace(content, headers=(("WWW-Authenticate", _challenge(settings, error, environ, slug)),))
    return content


def _request_id(environ: dict[str, Any]) -> str | int | None:
    """There is no body if waitress has refused it."""
    if (body := environ.get("wsgi.input")) is None:
        return None
    body.seek(0)
    return id_in(body.read())


def _is_welcome(settings: Settings, environ: dict[str, Any]) -> bool:
    origin = environ["HTTP_ORIGIN"]
    is_ours = origin == origin_of(settings.public_url) or callers.is_from_here(environ)
    return is_ours or browsers.is_listed(settings, origin)


def _challenge(settings: Settings, error: TaikitError, environ: dict[str, Any], slug: str | None) -> str:
    cause = "insufficient_scope" if error.status == 403 else "invalid_token" if callers.presented(environ) else None
    known = slug if slug and addresses.slug_at(settings, f"{addresses.DOOR}/{slug}") == slug else None
    parts = {"error": cause, "resource_metadata": addresses.metadata_url(settings, known), "scope": " ".join(SUPPORTED)}
    return "Bearer " + ", ".join(f'{name}="{value}"' for name, value in parts.items() if value)
