"""Who sent a request."""

from typing import Any
from urllib.parse import urlsplit

from taikit.access import credentials
from taikit.core.caller import Caller
from taikit.core.errors import Forbidden
from taikit.core.settings import Settings, is_loopback
from taikit.kit import Kit

ANYONE = Caller(door="http")


def identify(kit: Kit, environ: dict[str, Any]) -> Caller:
    secret = environ.get("HTTP_X_API_KEY")
    if secret is None:
        if "HTTP_AUTHORIZATION" not in environ:
            return credentials.keyless_admin("http", "no_auth") if kit.settings.no_auth else ANYONE
        scheme, _, secret = environ["HTTP_AUTHORIZATION"].partition(" ")
        if scheme.lower() != "bearer":
            return ANYONE
    return credentials.identify(kit.store.database(), kit.settings, secret.strip(), "http", environ["REMOTE_ADDR"])


def refuse_foreign(settings: Settings, environ: dict[str, Any]) -> None:
    """With no keys, any web page could reach a loopback server: by its own name through DNS, or across origins."""
    if not settings.no_auth:
        return
    host, origin = environ.get("HTTP_HOST", "localhost"), environ.get("HTTP_ORIGIN")
    if _loopback_port(f"http://{host}") is None:
        raise Forbidden("without keys, only a loopback Host is served: use 127.0.0.1 or localhost")
    if origin is not None and _loopback_port(origin) != _loopback_port(f"http://{host}"):
        raise Forbidden("without keys, a page from another origin is not served: use a key")


def _loopback_port(origin: str) -> int | None:
    try:
        parts = urlsplit(origin)
        plain = parts.scheme == "http" and parts.username is None and not parts.path
        return parts.port or 80 if plain and is_loopback(parts.hostname or "") else None
    except ValueError:
        return None
