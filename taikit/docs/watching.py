"""A server's part in watching the roots: one process of a home is elected, and answers the others."""

import contextlib
import fcntl
import logging
import os
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from taikit.context import Context
from taikit.docs.watch_socket import MAX_MESSAGE, PATIENCE, Question, address, new_socket, standpoint
from taikit.store.store import as_fault

if TYPE_CHECKING:
    from taikit.docs.watcher import Watcher

LOCK = "watcher.lock"
TICK = 1.0
# A full disk would otherwise have every root swept at each tick.
REST_AFTER_FAULT = 60.0


@contextlib.contextmanager
def watching(ctx: Context, announce: Callable[[str], None]) -> Iterator[None]:
    """Any number of processes may enter it, after they have forked. It returns at once, and never fails."""
    if sys.platform != "linux":
        yield
        return
    post = _Post(ctx, announce)
    thread = threading.Thread(target=post.stand, name="watcher", daemon=True)
    thread.start()
    try:
        yield
    finally:
        post.leave()
        thread.join(TICK)


class _Left(Exception):
    pass


class _Post:
    def __init__(self, ctx: Context, announce: Callable[[str], None]) -> None:
        self._ctx = replace(ctx, progress=self._stop_if_leaving)
        self._announce = announce
        self._leaving = threading.Event()
        self._tend_at = 0.0
        self._watcher: Watcher | None = None

    def stand(self) -> None:
        """The kernel frees the lock of a holder that dies. Without a watcher, questions sweep."""
        while not self._leaving.is_set():
            with contextlib.suppress(OSError), self._elected() as listener:
                self._serve(listener)
            self._leaving.wait(TICK)

    def leave(self) -> None:
        self._leaving.set()
        # An empty question wakes the thread, if it is this process that answers.
        with contextlib.suppress(OSError), new_socket() as line, address(self._ctx.settings.home) as path:
            line.setblocking(False)
            line.connect(path)

    @contextlib.contextmanager
    def _elected(self) -> Iterator[socket.socket]:
        with contextlib.ExitStack() as held:
            os.makedirs(self._ctx.settings.home, mode=0o700, exist_ok=True)
            lock = os.open(self._ctx.settings.path(LOCK), os.O_CREAT | os.O_RDWR, 0o600)
            held.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            path = held.enter_context(address(self._ctx.settings.home))
            listener = held.enter_context(new_socket())
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)
            listener.bind(path)
            held.callback(os.unlink, path)
            held.callback(self._let_go)
            os.chmod(path, 0o600)
            listener.listen()
            listener.settimeout(TICK)
            yield listener

    def _serve(self, listener: socket.socket) -> None:
        self._tend_at = time.monotonic() + TICK
        while not self._leaving.is_set():
            with contextlib.suppress(TimeoutError, ConnectionError, msgspec.DecodeError), listener.accept()[0] as line:
                line.settimeout(PATIENCE)
                question = msgspec.json.decode(line.recv(MAX_MESSAGE), type=Question)
                line.send(msgspec.json.encode(self._attend(question)), socket.MSG_NOSIGNAL)
            if time.monotonic() >= self._tend_at and not self._leaving.is_set():
                self._tend_at = time.monotonic() + TICK
                self._attend(None)

    def _attend(self, question: Question | None) -> list[int]:
        """Gives the roots that are current. With no question, it does what is due."""
        ctx = replace(self._ctx, settings=self._ctx.live.settings)
        try:
            if not ctx.settings.max_watches or not (self._watcher or ctx.db.row("SELECT 1 FROM roots LIMIT 1")):
                self._let_go()
                return []
            if self._watcher is None:
                from taikit.docs.watcher import Watcher

                self._watcher = Watcher(self._announce)
            if question is None:
                self._watcher.tend(ctx)
            elif question.standpoint == standpoint(ctx):
                return self._watcher.catch_up(ctx, question.roots)
        except Exception as error:
            # Whoever asked now sweeps, and meets the same fault where it can be reported.
            self._let_go()
            self._tend_at = time.monotonic() + REST_AFTER_FAULT
            if not (self._leaving.is_set() or as_fault(error)):
                logging.getLogger("taikit").exception("unexpected error in the watcher")
        return []

    def _let_go(self) -> None:
        if self._watcher:
            self._watcher.close()
            self._watcher = None

    def _stop_if_leaving(self, label: str, done: float, total: float) -> None:
        if self._leaving.is_set():
            raise _Left
