"""The threads that serve requests, in place of waitress's own pool.

One of them leads: it polls the sockets, and answers each request itself. Python gives up the GIL at every SQLite call
and system call, and with several threads at work each of those is a switch that costs more than the work. Only when a
request proves slow does another thread take the lead, so slow ones still run side by side.
"""

import contextlib
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from queue import Empty, SimpleQueue
from typing import Protocol

from taikit.core.errors import Unavailable
from taikit.server.board import Seat

PATIENCE = 0.005
WATCHFUL_FOR = 0.1
# Requests that have used next to no processor for this long are waiting on something, such as a silent upstream.
STALL = 0.25
MOST_STALLED = 128
KEPT_IDLE = 4


class Task(Protocol):
    def service(self) -> None: ...


class Crew:
    def __init__(
        self, size: int, seat: Seat, poll: Callable[[float], None], interrupt_poll: Callable[[], None]
    ) -> None:
        """At most `size` requests run at once, unless they all stall. One more thread goes on polling meanwhile."""
        self._size = self._usual_size = size
        self._stalled_since = self._worked = 0.0
        self._seat = seat
        self._poll = poll
        self._interrupt_poll = interrupt_poll
        self._tasks: deque[Task] = deque()
        self._lock = threading.Lock()
        self._vacancy = threading.Semaphore(1)
        self._leader: int | None = None
        self._running = 0
        self._threads = self._aside = 0
        self._began_at = 0.0
        self._is_serving = False
        self._is_watched = True
        self._stopping = False
        self._calls: SimpleQueue[None] = SimpleQueue()

    def start(self) -> None:
        with self._lock:
            self._hire()

    @contextlib.contextmanager
    def stream(self, most: int) -> Iterator[None]:
        """A place among the open streams."""
        with self._lock:
            if self._seat.streams_in_all >= most:
                error = Unavailable(f"{most} streams are open, which is max_streams: try again in a moment")
                error.headers = {"Retry-After": "2"}
                raise error
            self._seat.count_streams(1)
        try:
            yield
        finally:
            with self._lock:
                self._seat.count_streams(-1)

    @contextlib.contextmanager
    def aside(self) -> Iterator[None]:
        """This thread counts as none of the crew meanwhile, so that streams never keep a request waiting."""
        with self._lock:
            self._running, self._aside = self._running - 1, self._aside + 1
            self._hire()
            if self._leader == threading.get_ident():
                self._leader, self._is_serving = None, False
                self._vacancy.release()
        if self._tasks:
            self.wake_leader()
        try:
            yield
        finally:
            with self._lock:
                self._running, self._aside = self._running + 1, self._aside - 1

    def add_task(self, task: Task) -> None:
        self._tasks.append(task)

    def wake_leader(self) -> None:
        """The leader itself polls again soon enough."""
        if self._leader != threading.get_ident():
            self._interrupt_poll()

    def wake_watcher(self) -> None:
        """A signal's handler may call it."""
        self._calls.put(None)

    def watch(self) -> None:
        """Wait a moment, or while there are no requests up to a second. Then relieve a leader that is held up."""
        with self._lock:
            self._make_room()
            is_busy = self._is_serving or self._running >= self._size
            self._is_watched = is_busy or time.monotonic() - self._began_at < WATCHFUL_FOR
        try:
            self._calls.get(timeout=PATIENCE if self._is_watched else 1)
        except Empty:
            with self._lock:
                if self._is_serving and time.monotonic() - self._began_at > PATIENCE:
                    self._leader, self._is_serving = None, False
                    self._vacancy.release()

    def stop(self) -> None:
        """Requests that are still running are left behind."""
        self._stopping = True
        self._interrupt_poll()

    def _make_room(self) -> None:
        """So that calls which hang leave the rest of the server answering."""
        if self._running < self._usual_size:
            self._size = self._usual_size
        if not self._tasks or self._running < self._size:
            self._stalled_since = 0
            return
        at, worked = time.monotonic(), time.process_time()
        if self._stalled_since and at - self._stalled_since < STALL:
            return
        if self._stalled_since and worked - self._worked < STALL / 4 and self._running < MOST_STALLED:
            self._size = self._running + self._usual_size
            self._hire()
            self._interrupt_poll()
        self._stalled_since, self._worked = at, worked

    def _hire(self) -> None:
        while self._threads <= self._size + self._aside:
            self._threads += 1
            threading.Thread(target=self._work, name="request", daemon=True).start()

    def _work(self) -> None:
        me = threading.get_ident()
        while self._vacancy.acquire():
            self._leader = me
            while self._leader == me:
                if self._stopping:
                    return
                try:
                    self._lead(me)
                except Exception:
                    logging.getLogger("taikit").exception("unexpected error in the server's loop")
            with self._lock:
                # Those that were hired for a crowd of streams or a stall go again, with their database connections.
                if self._threads > self._size + self._aside + 1 + KEPT_IDLE:
                    self._threads -= 1
                    return

    def _lead(self, me: int) -> None:
        self._poll(0 if self._tasks and self._running < self._size else 1)
        # No more than there are now, or one connection could keep the others from being heard.
        for _ in range(len(self._tasks)):
            if self._leader != me or self._running >= self._size:
                return
            self._serve(self._tasks.popleft(), me)

    def _serve(self, task: Task, me: int) -> None:
        with self._lock:
            self._running += 1
            self._began_at, self._is_serving = time.monotonic(), True
            if not self._is_watched:
                self._is_watched = True
                self._calls.put(None)
        try:
            task.service()
        finally:
            with self._lock:
                self._running -= 1
                if self._leader == me:
                    self._is_serving = False
            self.wake_leader()
