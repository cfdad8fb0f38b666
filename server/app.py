"""The HTTP adapter: one route that serves the whole table."""

import contextlib
import functools
import importlib
import time
from collections.abc import Callable
from typing import Any

import bottle
import msgspec
from msgspec.structs import replace

from taikit.context import Context
from taikit.core.errors import TaikitError
from taikit.core.fields import Request
from taikit.core.operation import EVENTS, JSON, Content, Operation, Stream
from taikit.dispatch import dispatch, typed_errors
from taikit.kit import Kit
from taikit.server import access_log, browsers, callers, compression, inputs, orgs, protocols
from taikit.server.crew import Crew
from taikit.server.events import Events, StartResponse
from taikit.server.studio import Studio

HEADERS = (("X-Content-Type-Options", "nosniff"), ("Cache-Control", "no-store"))

_encode = msgspec.json.Encoder().encode


@functools.cache
def _mcp_door() -> Any:
    """It needs the catalog and the guard, which a server loads only once it is asked for them."""
    return importlib.import_module("taikit.server.mcp_door")


class Adapter:
    def __init__(self, kit: Kit, crew: Crew, on_enqueued: Callable[[Context], None], *, development: bool) -> None:
        self._kit = kit
        self._crew = crew
        self._on_enqueued = on_enqueued
        self._development = development
        self._studio = Studio(kit.table)
        kit.table.load_plugins()
        self._bottle: Any = bottle.Bottle(catchall=False)
        # bottle routes on the decoded path, in which %2F splits a segment, so the table does the routing.
        self._bottle.route(r"<:re:[\s\S]*>", "ANY", self._serve, skip=True)

    def __call__(self, environ: dict[str, Any], start_response: StartResponse) -> Any:
        events = environ["taikit.events"] = Events(start_response)
        return self._bottle(environ, events.start_response)

    def _serve(self) -> bytes:
        started, environ = time.perf_counter(), bottle.request.environ
        method, path = environ["REQUEST_METHOD"], inputs.raw_path(environ["REQUEST_URI"])
        ctx = self._kit.context(callers.ANYONE)
        operation, content = self._answer(ctx, method, path, environ)
        status = content.status or (operation.status if operation else 200)
        if ctx.enqueued:
            self._on_enqueued(ctx)
        if ctx.settings.access_log:
            shown = operation.route.template if operation else access_log.without_secrets(path)
            access_log.write(environ["REMOTE_ADDR"], ctx.caller, method, shown, status, time.perf_counter() - started)
        if environ["taikit.events"].end(content.body):
            return b""
        response = bottle.response
        response.status = status
        response.content_type = content.media_type
        cors = browsers.cors(ctx.settings, environ.get("HTTP_ORIGIN"), operation)
        for name, value in (*HEADERS, *content.headers, *cors):
            (response.add_header if name == "Vary" else response.set_header)(name, value)
        return content.body

    def _answer(
        self, ctx: Context, method: str, path: str, environ: dict[str, Any]
    ) -> tuple[Operation | None, Content]:
        operation, parameters = None, dict[str, str]()
        try:
            with typed_errors():
                if browsers.is_preflight(environ):
                    operation = self._kit.table.at(environ["HTTP_ACCESS_CONTROL_REQUEST_METHOD"], path)
                    callers.refuse_foreign(ctx.settings, environ)
                    return operation, Content(
                        b"", JSON, tuple(browsers.preflight(ctx.settings, environ, operation)), 204
                    )
                if page := self._studio.answer(ctx.settings, method, path, environ):
                    return None, page
                orgs.refuse(path, environ)
                development = self._development and ctx.settings.is_on_loopback and callers.is_from_here(environ)
                operation, parameters = self._kit.table.find(method, path, development=development)
                callers.refuse_foreign(ctx.settings, environ)
                return operation, self._call(ctx, operation, parameters, environ)
        except TaikitError as error:
            return operation, protocols.failure(ctx.settings, operation, error, environ, parameters)

    def _call(self, ctx: Context, operation: Operation, parameters: dict[str, str], environ: dict[str, Any]) -> Content:
        if operation.protocol == "mcp":
            caller = _mcp_door().caller(ctx, environ, parameters.get("slug"))
        else:
            ctx.login, ctx.presented = browsers.presented_login(ctx.settings, environ), callers.presented(environ)
            wants_caller = operation.needs or operation.protocol in ("page", "ingest")
            caller = callers.identify(ctx, environ) if wants_caller else ctx.caller
            caller = (operation.name == "tick" and callers.by_tick_secret(ctx, environ)) or caller
        ctx.caller, login = replace(caller, address=environ["REMOTE_ADDR"]), ctx.login
        ctx.events = events = environ["taikit.events"]
        events.headers = (*HEADERS, *browsers.cors(ctx.settings, environ.get("HTTP_ORIGIN")))

        def read_input() -> Request:
            # Signing in is under the floor too, or another site could sign a browser in to its own account.
            # A page's form proves itself by its ticket.
            if (
                caller.credential == "login" or (operation.http_only and not operation.needs)
            ) and not operation.protocol:
                browsers.require_json(environ)
            return inputs.read(ctx, operation, parameters, environ)

        if operation.media_type == EVENTS:
            return self._stream(ctx, operation, read_input, events, is_head=environ["REQUEST_METHOD"] == "HEAD")
        reply = dispatch(ctx, operation, read_input)
        if isinstance(reply, Content):
            return compression.if_accepted(reply, environ) if operation.name == "openapi" else reply
        return Content(
            _encode(reply), JSON, () if ctx.login == login else (browsers.login_cookie(ctx.settings, ctx.login),)
        )

    def _stream(
        self, ctx: Context, operation: Operation, read_input: Callable[[], Request], events: Events, *, is_head: bool
    ) -> Content:
        with contextlib.ExitStack() as held:

            def admitted() -> Request:
                # After the caller is known, and before anything is stored.
                held.enter_context(self._crew.stream(ctx.settings.max_streams))
                return read_input()

            stream: Stream = dispatch(ctx, operation, admitted)
            if stream.events is None:
                return Content(b"", EVENTS, status=204)
            if is_head:
                return Content(b"", EVENTS, stream.headers)
            self._on_enqueued(ctx)
            events.headers = (*events.headers, *stream.headers)
            with self._crew.aside():
                events.relay(stream.events)
        return Content(b"", EVENTS)
