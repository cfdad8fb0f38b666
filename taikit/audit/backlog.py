"""Audit rows of reads, which a process that answers many calls writes some at a time."""

import threading
import time
from collections import deque
from collections.abc import Callable

from taikit.store.database import Row

DELAY = 0.02
# While the database cannot be written, the oldest give way.
MAX_ROWS = 100_000


class Backlog:
    """Until it is started, it takes nothing."""

    def __init__(self) -> None:
        self._rows: deque[Row] = deque(maxlen=MAX_ROWS)
        self._write: Callable[[list[Row]], bool] | None = None
        self._due = threading.Event()
        self._writing = threading.Lock()

    def start(self, write: Callable[[list[Row]], bool]) -> None:
        """`write` gives whether it could."""
        self._write = write
        threading.Thread(target=self._keep_writing, name="audit", daemon=True).start()

    def take(self, row: Row) -> bool:
        if self._write is None:
            return False
        self._rows.append(row)
        if not self._due.is_set():
            self._due.set()
        return True

    def flush(self) -> bool:
        """Outside a transaction. When it gives True, every row that was taken before is written."""
        with self._writing:
            rows = [self._rows.popleft() for _ in range(len(self._rows))]
            if rows and self._write and not self._write(rows):
                self._rows.extendleft(reversed(rows))
                return False
        return True

    def close(self) -> None:
        self.flush()
        self._write = None
        self._due.set()

    def _keep_writing(self) -> None:
        while self._due.wait() and self._write:
            time.sleep(DELAY)
            self._due.clear()
            if not self.flush():
                time.sleep(1)
                self._due.set()
