"""A home behind a server."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

import msgspec

from taikit.context import Progress, no_progress
from taikit.core.errors import Invalid, NotFound, Unauthorized, Unavailable, from_envelope
from taikit.core.index import PLUGIN_ROUTES
from taikit.core.operation import EVENTS, JSON, Route
from taikit.core.outbound import Limits, Outbound, Reply
from taikit.core.page import MAX_LIMIT
from taikit.core.patience import past_reloads
from taikit.core.placing import placing_of
from taikit.core.settings import URL, Settings
from taikit.core.sources import load_settings
from taikit.session import Session, as_json
from taikit.table import table


class Remote(Session):
    def __init__(self, url: str, key: str | None, timeout: float) -> None:
        if not re.fullmatch(URL, url):
            raise Invalid("the server's address must be an http:// or https:// address, with no credentials")
        self.url = url.rstrip("/").removesuffix("/api")
        self._headers = {"Content-Type": "application/json"}
        if key := (key or "").strip():
            if not key.isascii() or not key.isprintable():
                raise Unauthorized("the key holds characters that no key has: copy it again")
            self._headers["x-api-key"] = key
        self._outbound, self._limits = Outbound(), Limits(timeout)
        self._learned: dict[str, tuple[Route, bool]] = {}

    def send(self, name: str, data: dict[str, Any]) -> Any:
        route, is_content = self._way_to(name)
        url, body = self._request(name, data)

        def exchange() -> Any:
            reply = self._outbound.send(route.method, url, self._headers, body, self._limits)
            return reply.body if is_content and reply.status == 200 else self._envelope(reply)

        return past_reloads(exchange)

    def send_for_all(self, name: str, data: dict[str, Any]) -> Any:
        data = data | {"limit": MAX_LIMIT}
        whole = page = self.send(name, data)
        while cursor := page["meta"].get("cursor"):
            page = self.send(name, data | {"cursor": cursor})
            whole = page | {"data": whole["data"]}
            whole["data"] += page["data"]
        whole["meta"]["returned"] = len(whole["data"])
        return whole

    def ingest(self, *paths: Any, **fields: Any) -> Any:
        """As `call("docs.ingest", ...)` does in a home, but read the files here and send their contents."""
        return self.send_files(self.wire_names(fields) | {"paths": paths}, load_settings(), no_progress)

    def send_files(self, data: dict[str, Any], settings: Settings, progress: Progress) -> Any:
        from taikit.docs.models import Ingest
        from taikit.docs.sending import send_roots

        request = table().accept(table().load("docs.ingest"), as_json(data))
        assert isinstance(request, Ingest)
        return {"data": msgspec.to_builtins(send_roots(self, request, settings, progress))}

    def post(self, path: str, headers: dict[str, str], body: bytes) -> Reply:
        """To a protocol's endpoint, with the key."""
        return self._outbound.send("POST", self.url + path, self._headers | headers, body, self._limits)

    def close(self) -> None:
        self._outbound.close()

    def _way_to(self, name: str) -> tuple[Route, bool]:
        """An operation's route, and whether its reply has no envelope. The server may have a plugin that we lack."""
        if name not in self._learned:
            try:
                entry = table().entry(name)
                return entry.route, entry.reply == "content"
            except NotFound:
                if "." not in name or name.partition(".")[0] in table().groups:
                    raise
                self._learned |= _plugin_routes(self.send("openapi", {}))
                if name not in self._learned:
                    raise
        return self._learned[name]

    def _request(self, name: str, data: dict[str, Any]) -> tuple[str, bytes | None]:
        route, data = self._way_to(name)[0], as_json(data)
        if name in self._learned:
            if missing := next((at for at in route.parameters if at not in data), None):
                raise Invalid.field(missing, "is required", "required")
        elif not route.has_body or route.parameters:
            # A path or a query cannot carry a value's type, so the server could not tell what is wrong with it.
            table().accept(table().load(name), data)
        rest = {field: value for field, value in data.items() if field not in route.parameters}
        url = self.url + route.path(data) + ("" if route.has_body else _query(rest))
        return url, msgspec.json.encode(rest) if route.has_body else None

    def _send_bytes(self, name: str, body: bytes, fields: dict[str, str]) -> Any:
        operation = table().load(name)
        placing = placing_of(operation)
        path = operation.route.pattern + _query({field: fields[field] for field in placing.fields})
        headers = {header: fields[field] for field, header in placing.headers.items()}
        return past_reloads(lambda: self._envelope(self.post(path, headers, body)))

    def _events(self, name: str, data: dict[str, Any]) -> Iterator[bytes]:
        if table().load(name).media_type != EVENTS:
            raise Invalid(f"{name} is no stream")
        method, (url, body) = table().entry(name).route.method, self._request(name, data)

        def begin() -> Iterator[bytes]:
            status, headers, lines = self._outbound.open(method, url, self._headers, body, self._limits.timeout)
            if status != 204 and not headers.get("Content-Type", "").startswith(EVENTS):
                self._envelope(Reply(status, headers, b"\n".join(lines)))
            return (line.removeprefix(b"data: ") for line in lines if line.startswith(b"data: "))

        events: Iterator[bytes] = past_reloads(begin)
        return events

    def _envelope(self, reply: Reply) -> Any:
        try:
            envelope = msgspec.json.decode(reply.body, type=dict[str, Any])
        except (ValueError, RecursionError):
            envelope = {}
        if 200 <= reply.status < 300 and "data" in envelope:
            return envelope
        if "error" in envelope and "code" in envelope:
            raise from_envelope(reply.status, envelope, reply.headers)
        fix = (
            "a proxy says so when the server behind it is down"
            if reply.status in (502, 503, 504)
            else "check the address"
        )
        raise Unavailable(f"{self.url} answered {reply.status}, but not as taikit does: {fix}")


def _plugin_routes(openapi: bytes) -> dict[str, tuple[Route, bool]]:
    found = {}
    try:
        for path, methods in msgspec.json.decode(openapi)["paths"].items():
            for method, described in methods.items() if path.startswith(PLUGIN_ROUTES) else ():
                reply = next(iter(described["responses"].values())).get("content", {}).get(JSON, {}).get("schema", {})
                found[described["operationId"]] = Route(method.upper(), path), not reply.keys() & {"$ref", "properties"}
    except (ValueError, LookupError, TypeError, AttributeError):
        raise Unavailable("the server's /openapi.json is not taikit's: check the address") from None
    return found


def _query(fields: dict[str, Any]) -> str:
    given = {name: str(value).lower() if isinstance(value, bool) else value for name, value in fields.items()}
    query = urlencode({name: value for name, value in given.items() if value is not None}, doseq=True)
    return f"?{query}" if query else ""
