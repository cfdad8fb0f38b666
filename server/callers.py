"""Who sent a request."""

from typing import Any
from urllib.parse import urlsplit

from taikit.access import credentials
from taikit.context import Context
from taikit.core.caller import Caller
from taikit.core.errors import Forbidden
from taikit.core.settings import Settings, is_loopback

ANYONE = Caller(door="http")


def identify(ctx: Context, environ: dict[str, Any]) -> Caller:
    """A header wins over the cookie, even a wrong one."""
    secret = environ.get("HTTP_X_API_KEY")
    if secret is None:
        # A proxy's own Basic sign-in is no credential of ours.
        scheme, _, secret = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "bearer":
            caller = credentials.identify_login(ctx.db, ctx.settings, ctx.login) if ctx.login else ANYONE
            is_open = ctx.settings.no_auth and not scheme and caller.principal is None
            return credentials.keyless_admin("http", "no_auth") if is_open else caller
    return credentials.identify(ctx.db, ctx.settings, secret.strip(), "http", environ["REMOTE_ADDR"])


def refuse_foreign(settings: Settings, environ: dict[str, Any]) -> None:
    if settings.no_auth and not is_from_here(environ):
        raise Forbidden("without keys, only a loopback Host is served, and no page from another origin: use a key")


def is_from_here(environ: dict[str, Any]) -> bool:
    """Any web page can reach a loopback server: by its own name through DNS, or across origins."""
    port = _loopback_port(f"http://{environ.get('HTTP_HOST', 'localhost')}")
    return port is not None and ("HTTP_ORIGIN" not in environ or _loopback_port(environ["HTTP_ORIGIN"]) == port)


def _loopback_port(origin: str) -> int | None:
    try:
        parts = urlsplit(origin)
        plain = parts.scheme == "http" and parts.username is None and not parts.path
        return parts.port or 80 if plain and is_loopback(parts.hostname or "") else None
    except ValueError:
        return None
