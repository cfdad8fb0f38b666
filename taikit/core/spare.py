"""Threads for work that goes on behind an answer. A few are kept, since each has a connection to the database."""

import threading
from collections.abc import Callable
from queue import SimpleQueue

CLOSING_SECONDS = 2
KEPT_IDLE = 8


class Spare:
    def __init__(self) -> None:
        self._work: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self._changed = threading.Condition()
        self._threads = self._busy = 0
        self.is_closing = False

    def run(self, work: Callable[[], object]) -> None:
        """It starts at once."""
        with self._changed:
            self._busy += 1
            if self._busy > self._threads:
                self._threads += 1
                threading.Thread(target=self._serve, name="spare", daemon=True).start()
        self._work.put(work)

    def close(self) -> None:
        """Work that watches `is_closing` has a moment in which to end well."""
        with self._changed:
            self.is_closing = True
            self._changed.wait_for(lambda: not self._busy, CLOSING_SECONDS)
            for _ in range(self._threads):
                self._work.put(None)
            self._threads, self.is_closing = 0, bool(self._busy)

    def _serve(self) -> None:
        while work := self._work.get():
            try:
                work()
            except Exception:
                import logging

                logging.getLogger("taikit").exception("unexpected error in the background")
            with self._changed:
                self._busy -= 1
                self._changed.notify_all()
                if self._threads - self._busy > KEPT_IDLE:
                    self._threads -= 1
                    return
