"""A server's life: bind, keep its workers running, and drain them when told to stop.

It opens no database and starts no thread, so it can always fork safely.
"""

import contextlib
import errno
import gc
import multiprocessing
import os
import resource
import signal
import socket
import time
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from typing import Any

from msgspec import Struct

from taikit.core.errors import Invalid, TaikitError, Unavailable, from_envelope
from taikit.core.ids import new_id
from taikit.core.settings import Settings
from taikit.core.sources import Sources
from taikit.server import worker
from taikit.server.board import Board, Seat
from taikit.server.worker import Order, Posting

MOST_BY_DEFAULT = 4
OPEN_FILES = 4096
# A worker that dies sooner than this is replaced only after as long, so that one which cannot start does not spin.
SETTLED_SECONDS = 1.0
# Beyond drain_timeout, for a worker to close what it has open.
GRACE_SECONDS = 10

_FORK = multiprocessing.get_context("fork")


def serve(sources: Sources, announce: Callable[[str], None], *, development: bool = False) -> None:
    """Answer requests until SIGTERM or SIGINT, and reload on SIGHUP. Call it from the main thread."""
    settings = sources.settings()
    if development and not settings.is_on_loopback:
        raise Invalid("--dev is accepted on loopback only: change host and base_url, or leave it out")
    _allow_open_files()
    with _listen(settings) as listener:
        posting = Posting(new_id("srv"), sources, listener, announce, development)
        _Supervisor(posting, settings.workers or min(_cores(), MOST_BY_DEFAULT)).run()
    announce("taikit has stopped")


class _Child(Struct):
    process: Any
    line: Connection
    started_at: float


class _Supervisor:
    def __init__(self, posting: Posting, count: int) -> None:
        self._posting = posting
        self._board = Board(count)
        self._children: dict[int, _Child] = {}
        self._due = dict.fromkeys(range(count), 0.0)
        """When each empty seat is to be filled."""
        self._awaited = set(range(count))
        self._welcome: list[str] = []
        self._failure: TaikitError | None = None
        self._deadline: float | None = None
        self._signals, self._signalling = socket.socketpair()

    def run(self) -> None:
        self._signalling.setblocking(False)
        signal.set_wakeup_fd(self._signalling.fileno(), warn_on_full_buffer=False)
        for each in worker.SIGNALS:
            signal.signal(each, lambda number, frame: None)
        # A collection in a worker would otherwise copy every page of what is imported.
        gc.freeze()
        while self._children or self._due:
            for number in [number for number, at in self._due.items() if at <= time.monotonic()]:
                self._start(number)
            self._listen_once()
        if self._failure:
            raise self._failure

    def _start(self, number: int) -> None:
        ours, theirs = _FORK.Pipe()
        inherited = [ours, self._signals, self._signalling, *(child.line for child in self._children.values())]
        arguments = self._posting, Seat(self._board, number), theirs, inherited
        process = _FORK.Process(target=worker.work, args=arguments)
        # Until it has handlers of its own, a signal to the worker would be taken for one to us.
        signal.pthread_sigmask(signal.SIG_BLOCK, worker.SIGNALS)
        try:
            process.start()
        except OSError as error:
            self._failed(Unavailable(f"a worker could not be started: {error.strerror}"))
            self._due |= {} if self._deadline else {number: time.monotonic() + SETTLED_SECONDS}
        else:
            self._children[number] = _Child(process, ours, time.monotonic())
            del self._due[number]
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, worker.SIGNALS)
            theirs.close()

    def _listen_once(self) -> None:
        times = [*self._due.values(), *filter(None, [self._deadline])]
        lines = {child.line: number for number, child in self._children.items()}
        ready = (
            wait([self._signals, *lines], max(0, min(times) - time.monotonic()) if times else None)
            if lines or self._due
            else []
        )
        for number in self._signals.recv(64) if self._signals in ready else ():
            self._signalled(number)
        for line, number in lines.items():
            if line in ready:
                try:
                    self._heard(number, *line.recv())
                except (EOFError, OSError):
                    self._ended(number)
        if self._deadline and time.monotonic() > self._deadline:
            for number in list(self._children):
                self._ended(number)

    def _signalled(self, number: int) -> None:
        if number == signal.SIGHUP:
            # One worker reloads, and the others take part as any server on the database does.
            self._tell("reload", list(self._children)[:1])
        elif self._deadline is None:
            self._drain()
        else:
            self._tell("stop", list(self._children))
            self._deadline = min(self._deadline, time.monotonic() + GRACE_SECONDS)

    def _heard(self, number: int, kind: worker.News, content: Any) -> None:
        if kind == "reloaded":
            self._posting.reloaded = max(self._posting.reloaded or content, content, key=lambda each: each[0])
        elif kind == "failed":
            self._failed(from_envelope(content[0], content[1], {}))
        elif number in self._awaited:
            self._awaited.remove(number)
            self._welcome += content
            if not self._awaited and not self._failure:
                self._posting.is_first_start = False
                self._posting.announce("\n".join(self._welcome))

    def _ended(self, number: int) -> None:
        child = self._children.pop(number)
        child.line.close()
        child.process.join(1)
        child.process.kill()
        child.process.join()
        self._board.vacate(number)
        code, pid = child.process.exitcode, child.process.pid
        child.process.close()
        if self._deadline is None:
            how = f"was ended by signal {-code}" if code < 0 else f"exited with status {code}"
            self._failed(Unavailable(f"the worker {pid} {how}" + ": another is started" * (not self._awaited)))
        if self._deadline is None:
            self._due[number] = child.started_at + SETTLED_SECONDS

    def _failed(self, error: TaikitError) -> None:
        """A server that cannot start says so and ends. One that has started goes on trying."""
        if not self._awaited:
            self._posting.announce(f"error: {error.with_id}")
        elif self._deadline is None:
            self._failure = error
            self._drain()

    def _drain(self) -> None:
        sources = self._posting.reloaded[1] if self._posting.reloaded else self._posting.sources
        self._deadline = time.monotonic() + sources.settings().drain_timeout + GRACE_SECONDS
        self._due.clear()
        self._posting.listener.close()
        self._tell("drain", list(self._children))

    def _tell(self, order: Order, numbers: list[int]) -> None:
        for number in numbers:
            with contextlib.suppress(OSError):
                self._children[number].line.send(order)


def _allow_open_files() -> None:
    """The usual limit, 1,024 or on macOS 256, is reached before a worker has all the connections that it accepts."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < OPEN_FILES:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(OPEN_FILES, hard) if hard > 0 else OPEN_FILES, hard))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _listen(settings: Settings) -> socket.socket:
    try:
        found = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        return socket.create_server(address, family=family, backlog=1024)
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise Unavailable(
                f"port {settings.port} on {settings.host} is already in use: stop what holds it, or give --port"
            ) from None
        cause = str(getattr(error, "strerror", None) or "not a host name").partition(" (while")[0]
        raise Unavailable(f"cannot listen on {settings.bind_url} ({cause}): check --host and --port") from None
