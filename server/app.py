"""The HTTP adapter: one route that serves the whole table."""

import time
from collections.abc import Mapping
from typing import Any

import bottle
import msgspec

from taikit.core.errors import TaikitError
from taikit.core.operation import Content
from taikit.dispatch import dispatch, typed_errors
from taikit.kit import Kit
from taikit.server import access_log, callers, inputs
from taikit.server.baton import Baton
from taikit.validation import validator

JSON = "application/json"
HEADERS = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}

_encode = msgspec.json.Encoder().encode


def build_app(kit: Kit) -> Any:
    for name in kit.table.entries:
        kit.table.load(name)
        validator(name)
    app = bottle.Bottle(catchall=False)
    baton = Baton()

    def serve() -> Any:
        with baton.turn():
            return _serve(kit, bottle.request.environ)

    # bottle routes on the decoded path, in which %2F splits a segment, so the table does the routing.
    app.route(r"<:re:[\s\S]*>", "ANY", serve, skip=True)
    return app


def _serve(kit: Kit, environ: dict[str, Any]) -> Any:
    started = time.perf_counter()
    method, path = environ["REQUEST_METHOD"], inputs.raw_path(environ["REQUEST_URI"])
    operation = caller = None
    headers: Mapping[str, str] = {}
    try:
        with typed_errors():
            callers.refuse_foreign(kit.settings, environ)
            operation, parameters = kit.table.find(method, path)
            caller = callers.identify(kit, environ) if operation.needs else callers.ANYONE
            reply = dispatch(kit.context(caller), operation, lambda: inputs.read(kit, operation, parameters, environ))
            status, content = (operation.status, reply if isinstance(reply, Content) else Content(_encode(reply), JSON))
    except TaikitError as error:
        status, content, headers = error.status, Content(_encode(error.envelope()), JSON), error.headers
    if kit.settings.access_log:
        shown = operation.route.template if operation else access_log.without_secrets(path)
        access_log.write(environ["REMOTE_ADDR"], caller, method, shown, status, time.perf_counter() - started)
    response = bottle.response
    response.status = status
    response.content_type = content.media_type
    for name, value in (*HEADERS.items(), *headers.items()):
        response.set_header(name, value)
    return content.body
