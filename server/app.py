"""The HTTP adapter: one route that serves the whole table."""

import time
from collections.abc import Callable
from typing import Any

import bottle
import msgspec
from msgspec.structs import replace

from taikit.context import Context
from taikit.core.errors import TaikitError
from taikit.core.fields import Request
from taikit.core.operation import Content, Operation
from taikit.dispatch import dispatch, typed_errors
from taikit.kit import Kit
from taikit.server import access_log, browsers, callers, inputs, orgs
from taikit.server.baton import Baton
from taikit.validation import validator

JSON = "application/json"
HEADERS = (("X-Content-Type-Options", "nosniff"), ("Cache-Control", "no-store"))

_encode = msgspec.json.Encoder().encode


class Adapter:
    def __init__(self, kit: Kit, on_enqueued: Callable[[], None], *, development: bool) -> None:
        self._kit = kit
        self._on_enqueued = on_enqueued
        self._development = development
        self._baton = Baton()
        for name in kit.table.entries:
            kit.table.load(name)
            validator(name)
        self.app: Any = bottle.Bottle(catchall=False)
        # bottle routes on the decoded path, in which %2F splits a segment, so the table does the routing.
        self.app.route(r"<:re:[\s\S]*>", "ANY", self._serve, skip=True)

    def _serve(self) -> bytes:
        with self._baton.turn():
            started, environ = time.perf_counter(), bottle.request.environ
            method, path = environ["REQUEST_METHOD"], inputs.raw_path(environ["REQUEST_URI"])
            ctx = self._kit.context(callers.ANYONE)
            operation = None
            try:
                with typed_errors():
                    callers.refuse_foreign(ctx.settings, environ)
                    if browsers.is_preflight(environ):
                        status, content = 204, Content(b"", JSON, tuple(browsers.preflight(ctx.settings, environ)))
                    else:
                        orgs.refuse(path, environ)
                        development = (
                            self._development and ctx.settings.is_on_loopback and callers.is_from_here(environ)
                        )
                        operation, parameters = self._kit.table.find(method, path, development=development)
                        content = self._call(ctx, operation, parameters, environ)
                        status = content.status or operation.status
            except TaikitError as error:
                status, content = error.status, Content(_encode(error.envelope()), JSON, tuple(error.headers.items()))
            if ctx.enqueued:
                self._on_enqueued()
            if ctx.settings.access_log:
                shown = operation.route.template if operation else access_log.without_secrets(path)
                access_log.write(
                    environ["REMOTE_ADDR"], ctx.caller, method, shown, status, time.perf_counter() - started
                )
            response = bottle.response
            response.status = status
            response.content_type = content.media_type
            for name, value in (*HEADERS, *content.headers, *browsers.cors(ctx.settings, environ.get("HTTP_ORIGIN"))):
                response.set_header(name, value)
            return content.body

    def _call(self, ctx: Context, operation: Operation, parameters: dict[str, str], environ: dict[str, Any]) -> Content:
        ctx.login = login = browsers.presented_login(ctx.settings, environ)
        ctx.presented = callers.presented(environ)
        caller = callers.identify(ctx, environ) if operation.needs else callers.ANYONE
        ctx.caller = replace(caller, address=environ["REMOTE_ADDR"])

        def read_input() -> Request:
            # Signing in is under the floor too, or another site could sign a browser in to its own account.
            if caller.credential == "login" or operation.http_only:
                browsers.require_json(environ)
            return inputs.read(ctx, operation, parameters, environ)

        reply = dispatch(ctx, operation, read_input)
        if isinstance(reply, Content):
            return reply
        return Content(
            _encode(reply), JSON, () if ctx.login == login else (browsers.login_cookie(ctx.settings, ctx.login),)
        )
