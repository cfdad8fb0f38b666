"""MCP over stdin and stdout: one message a line."""

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

import msgspec

from taikit.core.documents import parse_body
from taikit.core.errors import TaikitError, TooLarge
from taikit.core.settings import Settings
from taikit.mcp.protocol import EDGE_BYTES, RpcError, id_in, id_of

Send = Callable[[Any], None]


class Answerer(Protocol):
    def answer(self, message: Any, send: Send) -> None:
        """Send whatever there is to say of a message. It may raise TaikitError."""

    def close(self) -> None: ...


def serve(settings: Settings, answerer: Answerer) -> None:
    """Until stdin ends, and the calls under way have been answered."""
    outlet = _Outlet()
    with contextlib.closing(answerer), ThreadPoolExecutor(settings.threads, "call") as calls:
        for line, is_whole in _lines(settings.max_body_bytes):
            try:
                if not is_whole:
                    raise TooLarge(f"the message is over the limit of {settings.max_body_bytes:,} bytes")
                message = parse_body(line, settings.max_body_depth)
            except TaikitError as error:
                outlet.send(RpcError.of(error).reply(id_in(line)))
                continue
            method = message.get("method") if isinstance(message, dict) else None
            if method == "notifications/cancelled" and isinstance(message.get("params"), dict):
                outlet.cancel(id_of({"id": message["params"].get("requestId")}))
            elif method == "tools/call":
                # A slow tool holds up nothing else.
                calls.submit(outlet.expect(message, answerer))
            else:
                outlet.expect(message, answerer)()


def _lines(limit: int) -> Iterator[tuple[bytes, bool]]:
    """Each with whether it is whole. Of one that is too long, only the edges are kept."""
    while line := sys.stdin.buffer.readline(limit + 1):
        if len(line) > limit and not line.endswith(b"\n"):
            end = line
            while not end.endswith(b"\n") and (more := sys.stdin.buffer.readline(limit)):
                end = end[-EDGE_BYTES:] + more
            yield line[:EDGE_BYTES] + end[-EDGE_BYTES:], False
        elif line.strip():
            yield line, True


class _Outlet:
    def __init__(self) -> None:
        # Whatever else writes to stdout, such as a library's warning, would break the stream.
        self._stream = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        self._writing = threading.Lock()
        self._wanted: dict[str | int | None, threading.Event] = {}

    def send(self, message: Any) -> None:
        with self._writing, contextlib.suppress(OSError):
            self._stream.write(msgspec.json.encode(message) + b"\n")
            self._stream.flush()

    def expect(self, message: Any, answerer: Answerer) -> Callable[[], None]:
        """Gives the work of answering. Once that is cancelled, it does not start, or else says nothing more."""
        request_id, cancelled = id_of(message), threading.Event()
        self._wanted[request_id] = cancelled

        def send(reply: Any) -> None:
            if not cancelled.is_set():
                self.send(reply)

        def work() -> None:
            try:
                if not cancelled.is_set():
                    answerer.answer(message, send)
            except TaikitError as error:
                if request_id is not None or isinstance(message, list):
                    send(RpcError.of(error).reply(request_id))
            finally:
                self._wanted.pop(request_id, None)

        return work

    def cancel(self, request_id: str | int | None) -> None:
        if request_id is not None and (cancelled := self._wanted.get(request_id)):
            cancelled.set()
