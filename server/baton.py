"""Lets quick requests run one after another, and slow ones side by side.

A request gives up the GIL at each SQLite call. With many in flight, each of those becomes a switch of threads,
which costs more than the work. Threads that wait here do not compete for the GIL.
"""

import contextlib
import threading
import time
from collections.abc import Iterator

PATIENCE = 0.005


class Baton:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._taken_at = 0.0

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        """Wait for the request that has the baton, unless it has shown itself to be slow."""
        slow = self._lock.locked() and time.monotonic() - self._taken_at > PATIENCE
        taken = not slow and self._lock.acquire(timeout=PATIENCE)
        if taken:
            self._taken_at = time.monotonic()
        try:
            yield
        finally:
            if taken:
                self._lock.release()
