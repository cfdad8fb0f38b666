"""Declaring an operation, once. Its command, route, contract entry and reference page follow from this."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from taikit.core.declarations import Declarations, annotated
from taikit.core.fields import Request
from taikit.core.power import Permission

if TYPE_CHECKING:
    from taikit.core.settings import Settings

Handler = TypeVar("Handler", bound=Callable[..., Any])

Needs = Permission | Literal["credential"] | None
Protocol = Literal["mcp", "oauth", "page", "ingest", "raw"]

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
HTML = "text/html"
EVENTS = "text/event-stream"

# A browser runs nothing that is in one of these.
_HARMLESS = ("image/png", "image/jpeg", "image/gif", "image/webp", "text/plain")

PATH_PARAMETER = re.compile(r"\{(\w+)(:path)?\}")


def essence(media_type: str) -> str:
    """Without its parameters, and in lower case."""
    return media_type.partition(";")[0].strip().lower()


class Route(Struct, frozen=True):
    """A method and a path pattern, in which `{id}` is one segment and `{id:path}` may span several."""

    method: str
    pattern: str

    @property
    def template(self) -> str:
        """The path as OpenAPI writes it."""
        return PATH_PARAMETER.sub(r"{\1}", self.pattern)

    @property
    def parameters(self) -> dict[str, bool]:
        """Each path parameter, and whether it spans segments."""
        return {name: bool(spans) for name, spans in PATH_PARAMETER.findall(self.pattern)}

    @property
    def has_body(self) -> bool:
        return self.method not in ("GET", "DELETE")

    def path(self, values: Mapping[str, Any]) -> str:
        from urllib.parse import quote

        return PATH_PARAMETER.sub(lambda found: quote(str(values[found[1]]), safe=""), self.pattern)


class Content(Struct, frozen=True):
    """A reply that travels as it is, with no envelope."""

    body: bytes
    media_type: str
    headers: tuple[tuple[str, str], ...] = ()
    status: int | None = None

    @classmethod
    def json(cls, value: Any, status: int | None = None) -> "Content":
        return cls(msgspec.json.encode(value), JSON, status=status)

    @classmethod
    def file(cls, name: str, media_type: str, data: bytes) -> "Content":
        """A user's, which must never be a page of our origin."""
        from urllib.parse import quote

        how, media_type = (
            ("inline", media_type) if media_type in _HARMLESS else ("attachment", "application/octet-stream")
        )
        headers = {
            "Content-Disposition": f"{how}; filename*=UTF-8''{quote(name, safe='')}",
            "Content-Security-Policy": "default-src 'none'; sandbox",
        }
        return cls(data, media_type + "; charset=utf-8" * (media_type == "text/plain"), tuple(headers.items()))

    @classmethod
    def redirect(cls, address: str, added: Mapping[str, str | None], status: int = 303) -> "Content":
        """On to an address, with more in its query."""
        from urllib.parse import urlencode

        start, mark, fragment = address.partition("#")
        query = urlencode({name: value for name, value in added.items() if value is not None})
        onward = f"{start}{'&' if '?' in start else '?'}{query}{mark}{fragment}"
        return cls(b"", "text/plain", (("Location", onward),), status)


class Stream(Struct, frozen=True):
    """Server-sent events: the data of some at a time, or of none after a quiet while. None is 204."""

    events: Iterable[list[bytes]] | None
    headers: tuple[tuple[str, str], ...] = ()


class Operation(Struct, frozen=True, kw_only=True):
    name: str
    route: Route
    handler: Callable[[Any, Any], Any]
    request: type[Request]
    response: type
    needs: Needs
    mutates: bool
    status: int
    destructive: bool
    local_only: bool
    http_only: bool
    development: bool
    offline: bool
    member_action: str | None
    batched: bool
    redirects: bool
    upload: bool
    mcp: bool
    protocol: Protocol | None
    any_origin: bool
    mounted: "Callable[[Settings], bool] | None"
    media_type: str | None
    columns: tuple[str, ...]


declared: Declarations[Operation] = Declarations()


def operation(
    name: str,
    route: str,
    *,
    needs: Needs,
    mutates: bool | None = None,
    creates: bool = False,
    accepts: bool = False,
    empty: bool = False,
    destructive: bool = False,
    local_only: bool = False,
    http_only: bool = False,
    development: bool = False,
    offline: bool = False,
    member_action: str | None = None,
    batched: bool = False,
    redirects: bool = False,
    upload: bool = False,
    mcp: bool = False,
    protocol: Protocol | None = None,
    any_origin: bool = False,
    mounted: "Callable[[Settings], bool] | None" = None,
    media_type: str | None = None,
    columns: tuple[str, ...] = (),
) -> Callable[[Handler], Handler]:
    """Declare `handler(ctx, request) -> response`. Its docstring gives the summary, help and `Example:`.

    needs          The permission that a caller must hold, or any valid "credential". None makes it public.
    mutates        By default, whatever is not a GET. It is audited, and waits out a reload.
    creates        It answers 201.
    accepts        It answers 202.
    empty          It answers 204, and has no command.
    local_only     It names a server path or a command, so only the operator may call it.
    http_only      It is for a browser or a probe, and has no command.
    development    It is served under `serve --dev` alone.
    offline        It works while the database cannot be reached, and is then not audited.
    member_action  It is also offered as the member action of this name.
    batched        It runs long, and so commits in steps, one of them through `trail.change`.
                   Otherwise it shares one transaction with its audit row.
    redirects      It may answer 302 or 303.
    upload         Its body may be as large as an upload.
    mcp            It is a tool too, which MCP clients are offered.
    protocol       Its input is a `Sent`, and it fails in this protocol's shape; `raw` in ours. It has no command.
    any_origin     A page of any origin may call it.
    mounted        It is 404 unless this holds of the settings.
    media_type     It returns Content of this type; or with EVENTS a Stream, and has no command.
    columns        The fields of a list that a table shows.
    """
    method, pattern = route.split()

    def declare(handler: Handler) -> Handler:
        made = Operation(
            name=name,
            route=Route(method, pattern),
            handler=handler,
            request=annotated(handler, "request"),
            response=annotated(handler, "return"),
            needs=needs,
            mutates=method != "GET" if mutates is None else mutates,
            status=201 if creates else 202 if accepts else 204 if empty else 200,
            destructive=destructive,
            local_only=local_only,
            http_only=http_only or development or empty or protocol is not None or media_type == EVENTS,
            development=development,
            offline=offline,
            member_action=member_action,
            batched=batched or offline,
            redirects=redirects,
            upload=upload,
            mcp=mcp,
            protocol=protocol,
            any_origin=any_origin,
            mounted=mounted,
            media_type=media_type,
            columns=columns,
        )
        declared.add(name, handler, made)
        return handler

    return declare
