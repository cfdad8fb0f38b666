"""Where an API is served, and the credentials that it takes."""

from typing import Any, Literal
from urllib.parse import urljoin, urlsplit

from msgspec import Struct

from taikit.tools.openapi.binding import VARIABLE
from taikit.tools.openapi.references import mapping, sequence, text


class Scheme(Struct, kw_only=True):
    name: str
    kind: Literal["header", "query", "cookie", "bearer", "basic", "oauth2"]
    parameter: str | None = None
    """The name of the header, query parameter or cookie."""
    authorize_url: str | None = None
    token_url: str | None = None
    scopes: list[str] = []


def server_url(document: dict[str, Any], url: str | None) -> str | None:
    """The first server that has an absolute URL."""
    for server in map(mapping, sequence(document.get("servers")) or [{"url": "/"}]):
        address = text(server.get("url"))
        for name, variable in mapping(server.get("variables")).items():
            if (default := mapping(variable).get("default")) is not None:
                address = address.replace(f"{{{name}}}", str(default))
        if not VARIABLE.search(address) and (found := _absolute(address or "/", url)):
            return found.rstrip("/")
    return None


def swagger_url(document: dict[str, Any], url: str | None) -> str | None:
    origin = urlsplit(url or "https:")
    schemes = sequence(document.get("schemes"))
    scheme = next((each for each in ("https", "http") if each in schemes), origin.scheme)
    host = text(document.get("host"))
    address = f"{scheme}://{host}" if host else f"{origin.scheme}://{origin.netloc}"
    found = _absolute(f"{address}/{text(document.get('basePath')).lstrip('/')}", None)
    return found and found.rstrip("/")


def read_scheme(name: str, declared: dict[str, Any], base_url: str | None) -> Scheme | None:
    """None for a kind of credential that cannot be sent."""
    kind, place = text(declared.get("type")), declared.get("in")
    if kind == "http":
        kind = text(declared.get("scheme")).lower()
    if kind == "apiKey" and place in ("header", "query", "cookie") and text(declared.get("name")):
        return Scheme(name=name, kind=place, parameter=text(declared["name"]))
    if kind == "basic":
        return Scheme(name=name, kind="basic")
    if kind in ("bearer", "openIdConnect"):
        return Scheme(name=name, kind="bearer")
    if kind != "oauth2":
        return None
    # Swagger 2 has its one flow in the scheme itself.
    flows = mapping(declared.get("flows"))
    known = ("authorizationCode", "clientCredentials", "password", "implicit")
    flow = next((mapping(flows[each]) for each in known if each in flows), declared)
    base = base_url and f"{base_url}/"
    return Scheme(
        name=name,
        kind="oauth2",
        authorize_url=_absolute(text(flow.get("authorizationUrl")), base),
        token_url=_absolute(text(flow.get("tokenUrl")), base),
        scopes=list(mapping(flow.get("scopes"))),
    )


def _absolute(address: str, base: str | None) -> str | None:
    try:
        joined = urljoin(base or "", address)
        parts = urlsplit(joined)
    except ValueError:
        return None
    return joined if address and parts.scheme in ("http", "https") and parts.hostname else None
