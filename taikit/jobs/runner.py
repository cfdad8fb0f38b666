"""Running jobs."""

import contextlib
import threading
from collections.abc import Iterator

import msgspec

from taikit.context import Context
from taikit.core.caller import Caller
from taikit.core.errors import TaikitError, internal_error
from taikit.jobs import queue
from taikit.jobs.queue import Claim
from taikit.store import servers
from taikit.store.store import as_fault, if_it_can


class Shutdown(threading.Event):
    """A resource that is set when this process has begun to stop, so that long work can make room."""

    def close(self) -> None:
        self.set()


class Draining(Shutdown):
    """It is set earlier: when a server takes no more requests, and waits for those under way."""


def run(ctx: Context, job: Claim) -> bool:
    """Run a claimed job, and give whether it succeeded."""
    kind = ctx.table.job(job.kind)
    own = msgspec.structs.replace(ctx, caller=Caller.operator("job"), operation=job.kind, target=None, audited=False)
    failure = None
    try:
        with _leased(ctx, job):
            kind.handler(own, msgspec.json.decode(job.payload, type=kind.payload))
    except Exception as error:
        told = error if isinstance(error, TaikitError) else as_fault(error) or internal_error()
        failure = told.with_id
    queue.finish(ctx, job, failure)
    return failure is None


def run_behind(ctx: Context, job: Claim) -> None:
    """Run a claimed job while the call that took it answers."""
    own = msgspec.structs.replace(ctx, enqueued={})

    def work() -> None:
        with if_it_can():
            run(own, job)
            run_unless_served(own)

    ctx.spare.run(work)


def run_unless_served(ctx: Context) -> None:
    """With no server to do it, a command runs the jobs that it queued, and those that they queue."""
    if ctx.enqueued and not servers.running(ctx.db):
        while job := queue.claim(ctx, only=ctx.enqueued):
            run(ctx, job)


@contextlib.contextmanager
def _leased(ctx: Context, job: Claim) -> Iterator[None]:
    done, renewing = threading.Event(), threading.Lock()

    def keep() -> None:
        while not done.wait(queue.LEASE / 3):
            with renewing, if_it_can():
                if not done.is_set():
                    queue.renew(ctx.db, job)

    ctx.spare.run(keep)
    try:
        yield
    finally:
        with renewing:
            done.set()
