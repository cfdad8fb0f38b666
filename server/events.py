"""Server-sent events, which a handler pushes while it runs."""

import threading
from collections.abc import Callable, Iterable
from typing import Any

from waitress.channel import ClientDisconnected

Headers = list[tuple[str, str]]
StartResponse = Callable[..., Callable[[bytes], object]]

_HEADERS = [("Content-Type", "text/event-stream"), ("X-Accel-Buffering", "no")]


class Events:
    """It stands between bottle and waitress, since bottle begins a response only when the handler has returned."""

    __slots__ = ("_lock", "_start_response", "_write", "headers", "is_over")

    def __init__(self, start_response: StartResponse) -> None:
        self._start_response = start_response
        self._write: Callable[[bytes], object] | None = None
        self._lock = threading.Lock()
        self.headers: Iterable[tuple[str, str]] = ()
        self.is_over = False

    def send(self, data: bytes) -> bool:
        with self._lock:
            return not self.is_over and self._send(data)

    def relay(self, batches: Iterable[list[bytes]]) -> None:
        """Until they end, or the client has left. A quiet while is a comment, which is how that shows."""
        for events in batches:
            if not self._send_raw(b"".join(b"data: %s\n\n" % event for event in events) or b":\n\n"):
                return

    def end(self, last: bytes) -> bool:
        """Gives whether any was sent, in which case `last` has followed them."""
        with self._lock:
            self.is_over = True
            if self._write and last:
                self._send(last)
            return self._write is not None

    def start_response(self, *arguments: Any) -> Any:
        return self._write or self._start_response(*arguments)

    def _send(self, data: bytes) -> bool:
        return self._send_raw(b"data: " + data + b"\n\n")

    def _send_raw(self, data: bytes) -> bool:
        self._write = self._write or self._start_response("200 OK", [*_HEADERS, *self.headers])
        try:
            self._write(data)
        except ClientDisconnected:
            return False
        return True
