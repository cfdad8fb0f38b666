"""How many calls have been answered, and how long they took.

Each of a server's workers counts in a region of memory that the others can read, so any of them can give the totals.
"""

import os
import threading
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

BOUNDS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0)

# A record is an operation and an outcome as text, then a count for each bound and one past them, then the seconds.
_NAME, _NUMBERS = 184, len(BOUNDS) + 2
_RECORD = _NAME + 8 * _NUMBERS
REGION_BYTES = 16_384 * _RECORD


class Meter:
    """A region's first record has no name, and holds the id of its process."""

    def __init__(self, regions: Sequence[Any] = (), own: int = 0) -> None:
        """With no regions, it counts alone."""
        self._regions, self._own = list(regions), own
        self._lock = threading.Lock()
        self._numbers: dict[tuple[str, str], memoryview[float]] = {}
        if regions:
            _numbers_at(regions[own], 0)[0] = os.getpid()
            self._numbers = dict(_records(regions[own]))

    def count(self, operation: str, outcome: str, seconds: float) -> None:
        with self._lock:
            numbers = self._numbers.get((operation, outcome)) or self._add(operation, outcome)
            numbers[bisect_left(BOUNDS, seconds)] += 1
            numbers[-1] += seconds

    def read(self) -> tuple[Counter[tuple[str, str, int]], dict[str, float]]:
        """Calls by operation, outcome and the index of their bound; and seconds by operation."""
        calls, seconds = Counter[tuple[str, str, int]](), dict[str, float]()
        with self._lock:
            records = [each for region in self._regions for each in _records(region)] or list(self._numbers.items())
        for (operation, outcome), numbers in records:
            calls.update({(operation, outcome, bound): int(count) for bound, count in enumerate(numbers[:-1])})
            seconds[operation] = seconds.get(operation, 0) + numbers[-1]
        return calls, seconds

    @property
    def processes(self) -> list[int]:
        return [int(_numbers_at(region, 0)[0]) for region in self._regions] or [os.getpid()]

    def _add(self, operation: str, outcome: str) -> "memoryview[float]":
        start, region = (len(self._numbers) + 1) * _RECORD, self._regions[self._own] if self._regions else None
        if region is None:
            start, region = 0, bytearray(_RECORD)
        name = f"{operation} {outcome}".encode()[: _NAME - 1]
        # The first byte says that there is a record, so it is written last.
        region[start + 1 : start + 1 + len(name)] = name
        region[start] = len(name)
        numbers = self._numbers[operation, outcome] = _numbers_at(region, start)
        return numbers


def _records(region: Any) -> "Iterator[tuple[tuple[str, str], memoryview[float]]]":
    for start in range(_RECORD, len(region), _RECORD):
        if not (length := region[start]):
            return
        operation, _, outcome = region[start + 1 : start + 1 + length].decode().partition(" ")
        yield (operation, outcome), _numbers_at(region, start)


def _numbers_at(region: Any, start: int) -> "memoryview[float]":
    return memoryview(region)[start + _NAME : start + _RECORD].cast("d")
