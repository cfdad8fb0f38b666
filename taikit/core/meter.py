"""How many calls this process has answered, and how long they took."""

import threading
from bisect import bisect_left
from collections import Counter

BOUNDS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0)


class Meter:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._calls: Counter[tuple[str, str, int]] = Counter()
        self._seconds: dict[str, float] = {}

    def count(self, operation: str, outcome: str, seconds: float) -> None:
        with self._lock:
            self._calls[operation, outcome, bisect_left(BOUNDS, seconds)] += 1
            self._seconds[operation] = self._seconds.get(operation, 0) + seconds

    def read(self) -> tuple[Counter[tuple[str, str, int]], dict[str, float]]:
        """Calls by operation, outcome and the index of their bound; and seconds by operation."""
        with self._lock:
            return self._calls.copy(), self._seconds.copy()
