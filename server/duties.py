"""What else a server does: it reports itself, takes part in reloads, fires schedules, and runs jobs."""

import contextlib
import functools
import itertools
import threading
import time
from collections.abc import Callable, Iterator
from queue import Empty, SimpleQueue

import taikit
from taikit.audit import trail
from taikit.config import reload
from taikit.context import Context
from taikit.core.caller import Caller
from taikit.core.clock import now
from taikit.core.errors import TaikitError
from taikit.core.job import Pool
from taikit.core.patience import past_reloads
from taikit.dispatch import dispatch, typed_errors
from taikit.jobs import queue, runner
from taikit.kit import Kit
from taikit.store import gate, servers
from taikit.store.servers import Server

WATCH_EVERY = 0.1
FIRE_EVERY = 0.2
LOOK_FOR_JOBS_EVERY = 1.0
# Recurring jobs load their features, which waits until the first requests have been answered.
FIRST_SCHEDULING = 1.0


class Duties:
    def __init__(self, kit: Kit, announce: Callable[[str], None], server_id: str, worker: int) -> None:
        """The first worker alone fires schedules, and tells of what happens to them all."""
        self._kit = kit
        self._announce = announce
        self._is_first = worker == 0
        self._stopping = self._context().resources.get(runner.Shutdown)
        sizes: dict[Pool, int] = {"jobs": kit.settings.job_threads, "sending": 2}
        sizes |= {"runs": kit.settings.run_threads, "turns": kit.settings.run_threads}
        self._work = {pool: SimpleQueue[None]() for pool in sizes}
        self._outage = False
        self._reported_at = 0.0
        self._server = Server(
            id=f"{server_id}/{worker}",
            machine=kit.settings.machine_name,
            url=kit.settings.bind_url,
            version=taikit.__version__,
            home=kit.live.home,
            started_at=now(),
        )
        duties = [self._watch, *[self._fire_schedules] * self._is_first]
        duties += [functools.partial(self._run_jobs, pool) for pool, size in sizes.items() for _ in range(size)]
        self._threads = [threading.Thread(target=duty, name="duty", daemon=True) for duty in duties]

    def start(self) -> None:
        """The server is known to the others, and has their settings, before it answers anyone."""
        reload.join(self._kit.live, self._kit.store.database())
        self._look()
        queue.recover(self._context())
        self._reported_at = time.monotonic() - servers.HEARTBEAT + FIRST_SCHEDULING
        trail.batch_reads(self._context())
        for thread in self._threads:
            thread.start()

    def wake(self, ctx: Context) -> None:
        """For the jobs that a call has queued."""
        for pool in filter(None, ctx.enqueued.values()):
            if self._work[pool].qsize() < len(self._threads):
                self._work[pool].put(None)

    def reload(self) -> None:
        threading.Thread(target=self._reload, name="reload", daemon=True).start()

    def drain(self) -> None:
        self._context().resources.get(runner.Draining).set()

    def stop(self, deadline: float) -> None:
        """A job that is still running at the deadline is left to its lease."""
        self._stopping.set()
        for calls, _ in itertools.product(self._work.values(), self._threads):
            calls.put(None)
        deadline = max(deadline, time.monotonic() + 0.5)
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
        with self._surviving():
            servers.leave(self._kit.store.database(), self._server)

    def _context(self) -> Context:
        return self._kit.context(Caller.operator("job"))

    def _watch(self) -> None:
        reloading = False
        while not self._stopping.wait(reload.POLL if reloading else WATCH_EVERY):
            reloading = False
            with self._surviving():
                reloading = self._look()
                if self._outage and self._is_first:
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
            if not changed and self._is_first and self._threads[0].is_alive():
                queue.schedule(self._context())
            self._reported_at = time.monotonic()
        if generation != self._server.generation and self._is_first and self._threads[0].is_alive():
            waiting = ", ".join(self._server.needs_restart)
            self._announce("the settings are reloaded" + (f"; a restart is needed for {waiting}" if waiting else ""))
        return state.is_shut

    def _fire_schedules(self) -> None:
        while not self._stopping.wait(FIRE_EVERY):
            with self._surviving():
                ctx = self._context()
                is_due = ctx.db.row("SELECT 1 FROM automations WHERE next_at <= ? LIMIT 1", now())
                if is_due and ctx.settings.scheduler and not gate.state(ctx.db).is_shut:
                    from taikit.automations import firing

                    firing.fire_due(ctx)
                    self.wake(ctx)

    def _run_jobs(self, pool: Pool) -> None:
        while not self._stopping.is_set():
            job = None
            with self._surviving():
                ctx = self._context()
                if not gate.state(ctx.db).is_shut and (job := queue.claim(ctx, pool=pool)):
                    runner.run(ctx, job)
                    self.wake(ctx)
            if job is None:
                with contextlib.suppress(Empty):
                    self._work[pool].get(timeout=LOOK_FOR_JOBS_EVERY)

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
            if not self._outage and self._is_first:
                self._outage = True
                self._announce(f"error: {error.with_id}")
            self._stopping.wait(LOOK_FOR_JOBS_EVERY)
