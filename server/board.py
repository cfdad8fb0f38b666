"""The memory that a server's workers share. Each writes only its own part, so none needs a lock on another's."""

import mmap
import time

from taikit.core.meter import REGION_BYTES, Meter

# For so long a worker leaves a new connection to one that has fewer. That one may be busy, or stuck.
COURTESY_SECONDS = 0.002

_ABSENT = 2**31 - 1


class Board:
    def __init__(self, count: int) -> None:
        self.regions = [mmap.mmap(-1, REGION_BYTES) for _ in range(count)]
        self.connections, self.streams = (memoryview(mmap.mmap(-1, 4 * count)).cast("i") for _ in range(2))
        for number in range(count):
            self.vacate(number)

    def vacate(self, number: int) -> None:
        """Its counts of calls stay, and its successor's add to them."""
        self.connections[number], self.streams[number] = _ABSENT, 0


class Seat:
    """One worker's place at the board."""

    def __init__(self, board: Board, number: int) -> None:
        self._board = board
        self.number = number
        self.has_deferred = False
        self._deferring_since: float | None = None

    def meter(self) -> Meter:
        return Meter(self._board.regions, self.number)

    @property
    def streams_in_all(self) -> int:
        return sum(self._board.streams)

    def count_streams(self, change: int) -> None:
        self._board.streams[self.number] += change

    def should_accept(self) -> bool:
        """Whoever wakes first would take every connection, and keep one core busy while the others idle."""
        connections, now = self._board.connections, time.monotonic()
        self._deferring_since = self._deferring_since or now
        self.has_deferred = (
            connections[self.number] > min(connections) and now < self._deferring_since + COURTESY_SECONDS
        )
        return not self.has_deferred

    def begin_poll(self, connections: int) -> None:
        """After a poll in which it did not defer, the connection that it was waiting with has been taken."""
        self._board.connections[self.number] = connections
        if not self.has_deferred:
            self._deferring_since = None
        self.has_deferred = False
