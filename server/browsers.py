"""What browsers need: CORS for pages with a token, and the login cookie under its CSRF floor."""

import re
from typing import Any

from taikit.core.caller import LOGIN_COOKIE
from taikit.core.clock import seconds
from taikit.core.errors import Forbidden
from taikit.core.operation import Operation, essence
from taikit.core.settings import Settings

Headers = list[tuple[str, str]]

_ANY_ORIGIN = [("Access-Control-Allow-Origin", "*")]


def cors(settings: Settings, origin: str | None, operation: Operation | None = None) -> Headers:
    """Credentials are never allowed, so no other origin can use the cookie, listed or not."""
    if operation and operation.any_origin:
        return _ANY_ORIGIN
    if not settings.cors_origins:
        return []
    if origin is None or not is_listed(settings, origin):
        return [("Vary", "Origin")]
    return [
        ("Vary", "Origin"),
        ("Access-Control-Allow-Origin", "*" if "*" in settings.cors_origins else origin),
        ("Access-Control-Expose-Headers", "Retry-After, WWW-Authenticate, X-Taikit-Thread-Id"),
    ]


def is_listed(settings: Settings, origin: str) -> bool:
    listed = (
        re.sub(r"^(http:.*):80$|^(https:.*):443$", r"\1\2", at.lower().rstrip("/")) for at in settings.cors_origins
    )
    return "*" in settings.cors_origins or origin in listed


def is_preflight(environ: dict[str, Any]) -> bool:
    return environ["REQUEST_METHOD"] == "OPTIONS" and "HTTP_ACCESS_CONTROL_REQUEST_METHOD" in environ


def preflight(settings: Settings, environ: dict[str, Any], operation: Operation | None) -> Headers:
    if not (operation and operation.any_origin) and not is_listed(settings, environ.get("HTTP_ORIGIN", "")):
        raise Forbidden("pages of that origin may not call this server: add it to cors_origins")
    # MCP's headers are not known beforehand, since a tool can have its arguments repeated in some.
    asked = environ.get("HTTP_ACCESS_CONTROL_REQUEST_HEADERS", "").lower()
    allowed = [
        "authorization",
        "content-type",
        "x-api-key",
        *re.findall(r"\bmcp-[a-z0-9-]+|last-event-id|x-taikit-upload", asked),
    ]
    return [
        ("Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE"),
        ("Access-Control-Allow-Headers", ", ".join(allowed)),
        ("Access-Control-Max-Age", "600"),
    ]


def presented_login(settings: Settings, environ: dict[str, Any]) -> str | None:
    # Other programs on this host set cookies that a strict parser would give up at.
    found = (
        re.search(rf"(?:^|;)\s*{_name(settings)}=(\w+)", environ["HTTP_COOKIE"]) if "HTTP_COOKIE" in environ else None
    )
    return found[1] if found else None


def login_cookie(settings: Settings, secret: str | None) -> tuple[str, str]:
    lifetime = seconds(settings.login_lifetime) if secret else 0
    secure = "; Secure" if _is_https(settings) else ""
    return "Set-Cookie", f"{_name(settings)}={secret or ''}; Max-Age={lifetime}; Path=/; HttpOnly; SameSite=Lax{secure}"


def require_json(environ: dict[str, Any]) -> None:
    """A page of another origin can send this type only after a preflight, which never allows cookies."""
    media_type = essence(environ.get("CONTENT_TYPE", ""))
    if environ["REQUEST_METHOD"] not in ("GET", "HEAD") and media_type != "application/json":
        raise Forbidden("a request that relies on the login cookie needs Content-Type: application/json")


def _name(settings: Settings) -> str:
    # With the prefix, a browser takes the cookie from this very host alone, and not from a neighbour.
    return f"__Host-{LOGIN_COOKIE}" if _is_https(settings) else LOGIN_COOKIE


def _is_https(settings: Settings) -> bool:
    return (settings.base_url or "").startswith("https:")
