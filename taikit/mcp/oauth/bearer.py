"""From the secret that an MCP request presents to its caller. The principal is looked up again every time."""

from taikit.access import credentials, tokens
from taikit.access.tokens import PREFIXES
from taikit.context import Context
from taikit.core.caller import Caller

_NOBODY = Caller(door="mcp", credential="oauth")


def identify(ctx: Context, secret: str, slug: str | None, address: str) -> Caller:
    """`slug` is that of the sub-server which was addressed."""
    settings = ctx.settings
    if secret.startswith(PREFIXES["access"]):
        token = None if settings.mcp_remote_as else tokens.find(ctx.db, "access", secret)
        if token is None or token.details["server"] not in ("", slug):
            return _NOBODY
        return credentials.bearer_of(ctx.db, settings, token, secret, "mcp") or _NOBODY
    caller = credentials.identify(ctx.db, settings, secret, "mcp", address)
    if caller.principal is None and settings.mcp_remote_as and secret.count(".") == 2:
        from taikit.mcp.oauth import remote

        return remote.identify(ctx, secret, slug) or _NOBODY
    return caller
