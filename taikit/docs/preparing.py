"""Reading many files and making their terms in other processes, while this one writes the index.

The workers are new interpreters. A fork is unsafe beside a server's threads, and multiprocessing's other ways
would run the main module of a program that uses taikit as a library again.
"""

import contextlib
import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue

from taikit.docs.index import Prepared, prepare
from taikit.docs.reading import read
from taikit.docs.walk import Entry

# The one process that writes cannot keep up with more.
MAX_WORKERS = 3

_MAIN = "import sys; sys.path[:] = sys.argv[1:]; from taikit.docs.preparing import work; work()"


def in_workers(shares: Sequence[Sequence[Entry]]) -> Iterator[Prepared]:
    """In order. Only a few shares are held at a time."""
    count = min(MAX_WORKERS, os.cpu_count() or 1)
    idle = SimpleQueue[_Worker]()

    def hand_out(share: Sequence[Entry]) -> list[Prepared]:
        worker = idle.get()
        try:
            return worker.prepare(share)
        finally:
            idle.put(worker)

    with ThreadPoolExecutor(count) as threads, contextlib.ExitStack() as workers:
        for _ in range(count):
            idle.put(workers.enter_context(contextlib.closing(_Worker())))
        workers.callback(threads.shutdown, wait=False, cancel_futures=True)
        pending = deque[Future[list[Prepared]]]()
        for share in shares:
            pending.append(threads.submit(hand_out, share))
            if len(pending) > 2 * count:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()


class _Worker:
    """If its process cannot start or has died, the work is done here, where a fault in it can be reported."""

    def __init__(self) -> None:
        self._process = None
        self._is_closed = False
        with contextlib.suppress(OSError):
            self._process = subprocess.Popen(
                [sys.executable, "-c", _MAIN, *sys.path],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

    def prepare(self, share: Sequence[Entry]) -> list[Prepared]:
        process = self._process
        if process and process.stdin and process.stdout and process.poll() is None:
            with contextlib.suppress(OSError, EOFError, ValueError, pickle.UnpicklingError):
                pickle.dump(share, process.stdin)
                process.stdin.flush()
                prepared: list[Prepared] = pickle.load(process.stdout)
                return prepared
            process.kill()
        return [] if self._is_closed else _prepared(share)

    def close(self) -> None:
        self._is_closed = True
        if self._process:
            with contextlib.suppress(OSError), self._process:
                self._process.kill()


def work() -> None:
    """A worker's life. It ends with its input, so also when its parent is killed."""
    with contextlib.suppress(EOFError):
        while True:
            sys.stdout.buffer.write(pickle.dumps(_prepared(pickle.load(sys.stdin.buffer))))
            sys.stdout.buffer.flush()


def _prepared(share: Sequence[Entry]) -> list[Prepared]:
    return [prepare(read(entry)) for entry in share]
