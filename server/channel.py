"""waitress's connections, made to keep the wire's rules before the application sees a request."""

import contextlib
import copy
import functools
import http
import socket
import time
from typing import Any

from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser, ParsingError
from waitress.task import ErrorTask, WSGITask
from waitress.utilities import Error, build_http_date

from taikit.core.errors import Malformed, TaikitError, TooLarge, Unavailable, Unimplemented, internal_error
from taikit.core.operation import JSON, Operation
from taikit.kit import Kit
from taikit.server import access_log, protocols
from taikit.server.app import HEADERS
from taikit.server.browsers import cors
from taikit.server.inputs import raw_path

LINGER_SECONDS = 5
SMALL_BYTES = 64 * 1024


@functools.lru_cache(maxsize=8)
def _limited(adjustments: Any, limit: int) -> Any:
    limited = copy.copy(adjustments)
    limited.max_request_body_size = limit + 1
    return limited


class _NoRoom(Error):
    code = 503


class Parser(HTTPRequestParser):
    """Holds each body to its own route's limit, as soon as the headers have declared its length."""

    adj: Any
    request_uri: str
    command: Any
    error: Any
    kit: Kit
    operation: Operation | None = None

    def parse_header(self, header_plus: bytes) -> None:
        try:
            super().parse_header(header_plus)
        except ValueError:
            # waitress lets these out: an address that cannot be split, and a length of thousands of digits.
            raise ParsingError("") from None
        if self.body_rcv is not None:
            operation = self.operation = self.kit.table.at(self.command, raw_path(self.request_uri))
            settings = self.kit.settings
            limit = settings.max_upload_bytes if operation and operation.upload else settings.max_body_bytes
            self.adj = _limited(self.adj, limit)

    def received(self, data: bytes) -> int:
        try:
            consumed = super().received(data)
        except OSError:
            # A large body waits in a temporary file, and closing that fails as writing it did.
            with contextlib.suppress(OSError):
                self.close()
            consumed, self.body_rcv, self.error, self.completed = len(data), None, _NoRoom(""), True
        if self.error or self.completed:
            # waitress would answer `Expect: 100-continue`, and so invite the body that it has refused.
            self.expect_continue = False
        return consumed


class Reply(WSGITask):
    """A small body goes out with its headers, in one system call and one packet."""

    channel: "Channel"
    request: Any

    def write(self, data: bytes) -> None:
        if self.wrote_header or len(data) != self.content_length or len(data) > SMALL_BYTES or not self.has_body:
            super().write(data)
        else:
            self.channel.write_now(self._head() + data)
            self.wrote_header, self.content_bytes_written = True, len(data)

    def _head(self) -> bytes:
        """On a connection that stays open there is nothing to negotiate."""
        if self.version != "1.1" or self.request.headers.get("CONNECTION", "").lower() == "close":
            return self.build_response_header()
        lines = "\r\n".join(map(": ".join, self.response_headers))
        return f"HTTP/1.1 {self.status}\r\n{lines}\r\n{_stamp(int(self.start_time))}\r\n\r\n".encode("latin-1")


@functools.lru_cache(maxsize=1)
def _stamp(second: int) -> str:
    return f"Date: {build_http_date(second)}\r\nServer: taikit"


class Refusal(ErrorTask):
    """waitress's own errors, as JSON."""

    channel: "Channel"
    request: Any

    def execute(self) -> None:
        status, settings = self.request.error.code, self.channel.kit.settings
        operation = getattr(self.request, "operation", None)
        body = protocols.failure(settings, operation, self._error(status), {}).body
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
            case 503:
                return Unavailable("the body cannot be kept: free some space for the server's temporary files")
        return internal_error()


class Channel(HTTPChannel):
    """After a refusal it goes on reading for a moment, and discards what comes.

    Closing at once would reset the connection of a client that is still sending, which would lose our answer.
    """

    task_class = Reply
    error_task_class = Refusal
    addr: Any
    socket: Any
    refused = False
    _linger_until = 0.0

    def __init__(self, *arguments: Any, kit: Kit, **options: Any) -> None:
        self.kit = kit
        super().__init__(*arguments, **options)

    def parser_class(self, adjustments: Any) -> Parser:  # type: ignore[override]
        parser = Parser(adjustments)
        parser.kit = self.kit
        return parser

    @property
    def busy(self) -> bool:
        return bool(self.requests or self.request is not None or self.total_outbufs_len)

    def write_now(self, data: bytes) -> None:
        """Past the buffers, as far as the socket takes it."""
        with self.outbuf_lock:
            sent = self.send(data, do_close=False) if self.connected and not self.total_outbufs_len else 0
            if sent < len(data):
                self.write_soon(data[sent:])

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
