"""waitress's connections, made to keep the wire's rules before the application sees a request."""

import contextlib
import copy
import http
import socket
import time
from collections.abc import Callable
from typing import Any

import msgspec
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.task import ErrorTask

from taikit.core.errors import Malformed, TaikitError, TooLarge, Unimplemented, internal_error
from taikit.live import Live
from taikit.server import access_log
from taikit.server.app import HEADERS, JSON
from taikit.server.browsers import cors

BodyLimit = Callable[[str, str], int]
"""The most bytes that a body may have, by method and request target."""

LINGER_SECONDS = 5


class Parser(HTTPRequestParser):
    """Holds each body to its own route's limit, as soon as the headers have declared its length."""

    adj: Any
    request_uri: str
    command: Any
    body_limit: BodyLimit

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        if self.body_rcv is not None:
            self.adj = copy.copy(self.adj)
            self.adj.max_request_body_size = self.body_limit(self.command, self.request_uri) + 1

    def received(self, data: bytes) -> int:
        consumed = super().received(data)
        if self.error or self.completed:
            # waitress would answer `Expect: 100-continue`, and so invite the body that it has refused.
            self.expect_continue = False
        return consumed


class Refusal(ErrorTask):
    """waitress's own errors, as JSON."""

    channel: "Channel"
    request: Any

    def execute(self) -> None:
        status, settings = self.request.error.code, self.channel.live.settings
        body = msgspec.json.encode(self._error(status).envelope())
        self.status = f"{status} {http.HTTPStatus(status).phrase}"
        self.response_headers = [("Content-Type", JSON), *HEADERS, *cors(settings, self.request.headers.get("ORIGIN"))]
        self.set_close_on_finish()
        self.content_length = len(body)
        self.channel.refused = True
        if settings.access_log:
            access_log.write(self.channel.addr[0], None, getattr(self.request, "command", "-"), "-", status, 0)
        self.write(body)

    def _error(self, status: int) -> TaikitError:
        match status:
            case 400:
                return Malformed("malformed HTTP request")
            case 413:
                limit = self.request.adj.max_request_body_size - 1
                return TooLarge(f"the body is over this route's limit of {limit:,} bytes: send less at a time")
            case 431:
                return TooLarge("the headers or the address are too large")
            case 501:
                return Unimplemented("that transfer encoding is not supported: send a Content-Length")
        return internal_error()


class Channel(HTTPChannel):
    """After a refusal it goes on reading for a moment, and discards what comes.

    Closing at once would reset the connection of a client that is still sending, which would lose our answer.
    """

    error_task_class = Refusal
    addr: Any
    socket: Any
    refused = False
    _linger_until = 0.0

    def __init__(self, *arguments: Any, body_limit: BodyLimit, live: Live, **options: Any) -> None:
        self._body_limit = body_limit
        self.live = live
        super().__init__(*arguments, **options)

    def parser_class(self, adjustments: Any) -> Parser:  # type: ignore[override]
        parser = Parser(adjustments)
        parser.body_limit = self._body_limit
        return parser

    @property
    def busy(self) -> bool:
        return bool(self.requests or self.request is not None or self.total_outbufs_len)

    def readable(self) -> bool:
        if self._linger_until and time.monotonic() > self._linger_until:
            self.will_close = True
        return super().readable()

    def writable(self) -> bool:
        # A thread that is sending holds this lock, and wakes the loop when it is done. waitress would poll
        # meanwhile, spinning on the GIL that the thread needs in order to finish.
        if not super().writable() or not self.outbuf_lock.acquire(blocking=False):
            return False
        self.outbuf_lock.release()
        return True

    def received(self, data: bytes) -> bool:
        return False if self.refused else super().received(data)

    def handle_close(self) -> None:
        if self.refused and self.connected and not self._linger_until:
            with contextlib.suppress(OSError):
                self.socket.shutdown(socket.SHUT_WR)
                self._linger_until = time.monotonic() + LINGER_SECONDS
                self.will_close = False
                return
        super().handle_close()
