"""Server-sent events, which a handler pushes while it runs."""

import threading
from collections.abc import Callable, Iterable
from typing import Any

from waitress.channel import ClientDisconnected

StartResponse = Callable[..., Callable[[bytes], object]]

_HEADERS = [("Content-Type", "text/event-stream"), ("X-Accel-Buffering", "no")]


class Events:
    """It stands between bottle and waitress, since bottle begins a response only when the handler has returned."""

    __slots__ = ("_is_over", "_lock", "_start_response", "_write", "headers")

    def __init__(self, start_response: StartResponse) -> None:
        self._start_response = start_response
        self._write: Callable[[bytes], object] | None = None
        self._lock = threading.Lock()
        self.headers: Iterable[tuple[str, str]] = ()
        self._is_over = False

    def send(self, data: bytes) -> bool:
        with self._lock:
            return not self._is_over and self._send([data])

    def relay(self, batches: Iterable[list[bytes]]) -> None:
        """Until they end, or the client has left."""
        for events in batches:
            if not self._send(events):
                return

    def end(self, last: bytes) -> bool:
        """Gives whether any was sent, in which case `last` has followed them."""
        with self._lock:
            self._is_over = True
            if self._write and last:
                self._send([last])
            return self._write is not None

    def start_response(self, *arguments: Any) -> Any:
        return self._write or self._start_response(*arguments)

    def _send(self, events: list[bytes]) -> bool:
        """With none it sends a comment, by which a client that has left shows."""
        self._write = self._write or self._start_response("200 OK", [*_HEADERS, *self.headers])
        try:
            self._write(b"".join(b"data: %s\n\n" % event for event in events) or b":\n\n")
        except ClientDisconnected:
            return False
        return True
