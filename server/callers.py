"""Who sent a request."""

from typing import Any
from urllib.parse import urlsplit

from taikit.access import credentials
from taikit.context import Context
from taikit.core import signatures
from taikit.core.caller import Caller
from taikit.core.errors import Forbidden
from taikit.core.settings import Settings, is_loopback

ANYONE = Caller(door="http")


def presented(environ: dict[str, Any]) -> str | None:
    """The secret in a header. A proxy's own Basic sign-in is no credential of ours."""
    if (secret := environ.get("HTTP_X_API_KEY")) is None:
        scheme, _, secret = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
    return str(secret.strip())


def identify(ctx: Context, environ: dict[str, Any]) -> Caller:
    """A header wins over the cookie, even a wrong one."""
    if ctx.presented is not None:
        return credentials.identify(ctx.db, ctx.settings, ctx.presented, "http", environ["REMOTE_ADDR"])
    caller = credentials.identify_login(ctx.db, ctx.settings, ctx.login) if ctx.login else ANYONE
    is_open = ctx.settings.no_auth and "HTTP_AUTHORIZATION" not in environ and caller.principal is None
    return credentials.keyless_admin("http", "no_auth") if is_open else caller


def by_tick_secret(ctx: Context, environ: dict[str, Any]) -> Caller | None:
    """For `tick` alone."""
    if not (secret := ctx.settings.tick_secret):
        return None
    headers = {
        f"webhook-{at}": environ.get(f"HTTP_WEBHOOK_{at.upper()}", "") for at in ("id", "timestamp", "signature")
    }
    body = environ["wsgi.input"].read()
    environ["wsgi.input"].seek(0)
    if credentials.same(ctx.presented or "", secret) or signatures.is_standard(secret, headers, body):
        return credentials.keyless_admin("http", "tick_secret")
    return None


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
