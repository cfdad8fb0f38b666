"""What a server does besides answering: it reports itself, takes part in reloads, and runs jobs."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

import taikit
from taikit.audit import trail
from taikit.config import reload
from taikit.core.caller import Caller
from taikit.core.clock import now
from taikit.core.errors import TaikitError
from taikit.core.ids import new_id
from taikit.dispatch import dispatch, typed_errors
from taikit.jobs import queue, runner
from taikit.kit import Kit
from taikit.session import past_reloads
from taikit.store import gate, servers
from taikit.store.servers import Server

WATCH_EVERY = 0.1
LOOK_FOR_JOBS_EVERY = 1.0


class Duties:
    def __init__(self, kit: Kit, announce: Callable[[str], None]) -> None:
        self._kit = kit
        self._announce = announce
        self._stopping = threading.Event()
        self._work = threading.Semaphore(0)
        self._outage = False
        self._reported_at = 0.0
        self._server = Server(
            id=new_id("srv"),
            machine=kit.settings.machine_name,
            url=kit.settings.bind_url,
            version=taikit.__version__,
            home=kit.live.home,
            started_at=now(),
        )
        duties = [self._watch, *[self._run_jobs] * kit.settings.job_workers]
        self._threads = [threading.Thread(target=duty, name=duty.__name__, daemon=True) for duty in duties]

    def start(self) -> None:
        """The server is known to the others, and has their settings, before it answers anyone."""
        reload.join(self._kit.live, self._kit.store.database())
        self._look()
        trail.batch_reads(self._kit.context(Caller.operator("job")))
        for thread in self._threads:
            thread.start()

    def wake(self) -> None:
        """There is a new job."""
        self._work.release()

    def reload(self) -> None:
        threading.Thread(target=self._reload, name="reload", daemon=True).start()

    def stop(self, deadline: float) -> None:
        """A job that is still running at the deadline is left to its lease."""
        self._stopping.set()
        self._work.release(len(self._threads))
        for thread in self._threads:
            thread.join(max(0.5, deadline - time.monotonic()))
        with self._surviving():
            servers.leave(self._kit.store.database(), self._server)

    def _watch(self) -> None:
        reloading = False
        while not self._stopping.wait(reload.POLL if reloading else WATCH_EVERY):
            reloading = False
            with self._surviving():
                reloading = self._look()
                if self._outage:
                    self._outage = False
                    self._announce("the database is back")

    def _look(self) -> bool:
        """Gives whether a reload is under way."""
        db, generation = self._kit.store.database(), self._server.generation
        state = gate.state(db)
        changed = reload.take_part(self._kit.live, state, self._server)
        if changed or time.monotonic() - self._reported_at > servers.HEARTBEAT:
            self._reported_at = 0.0
            servers.report(db, self._server)
            if not changed:
                queue.schedule(self._kit.context(Caller.operator("job")))
            self._reported_at = time.monotonic()
        if generation != self._server.generation and self._threads[0].is_alive():
            waiting = ", ".join(self._server.needs_restart)
            self._announce("the settings are reloaded" + (f"; a restart is needed for {waiting}" if waiting else ""))
        return state.is_shut

    def _run_jobs(self) -> None:
        while not self._stopping.is_set():
            job = None
            with self._surviving():
                ctx = self._kit.context(Caller.operator("job"))
                if not gate.state(ctx.db).is_shut and (job := queue.claim(ctx)):
                    runner.run(ctx, job)
            if job is None:
                self._work.acquire(timeout=LOOK_FOR_JOBS_EVERY)

    def _reload(self) -> None:
        operation = self._kit.table.load("config.reload")
        try:
            past_reloads(lambda: dispatch(self._kit.context(Caller.operator("signal")), operation, operation.request))
        except TaikitError as error:
            self._announce(f"error: {error.with_id}")

    @contextlib.contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            with typed_errors():
                yield
        except TaikitError as error:
            if not self._outage:
                self._outage = True
                self._announce(f"error: {error.with_id}")
            self._stopping.wait(LOOK_FOR_JOBS_EVERY)
