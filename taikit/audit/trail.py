"""Audit rows: who, by which key and door, did what to what, and how it ended. Never the input."""

import contextlib
from collections.abc import Iterator

from taikit.context import Context
from taikit.core.clock import now
from taikit.core.errors import RateLimited, TaikitError

OK = "ok"
# A home with no server and no `taikit tick` is pruned as it grows.
PRUNE_EVERY = 1000


def record(ctx: Context) -> None:
    """Write the row of a change, once. Inside the change's transaction, it is kept or lost together with it."""
    if not ctx.audited:
        with ctx.db.transaction():
            _insert(ctx, ctx.operation, OK)
        ctx.audited = True


def note(ctx: Context, operation: str, outcome: str, *, durable: bool = True) -> None:
    """A row for what is no change of ours, such as a tool's call."""
    with ctx.db.transaction(durable=durable):
        _insert(ctx, operation, outcome)


@contextlib.contextmanager
def change(ctx: Context) -> Iterator[None]:
    """For an operation that commits in steps: the step that decides it, in one transaction with its row."""
    with ctx.db.transaction():
        yield
        record(ctx)


def record_failure(ctx: Context, error: TaikitError) -> None:
    """Strangers, and a key past its rate, get one row a second for each operation, so none can fill the disk."""
    if (ctx.caller.principal is None or isinstance(error, RateLimited)) and ctx.db.row(
        "SELECT 1 FROM audit WHERE at > ? AND operation = ? AND outcome = ? AND coalesce(key_id, '') = ? LIMIT 1",
        *(now() - 1, ctx.operation, error.code, ctx.caller.key or ""),
    ):
        return
    with ctx.db.transaction(durable=False):
        _insert(ctx, ctx.operation, error.code)


def _insert(ctx: Context, operation: str, outcome: str) -> None:
    caller = ctx.caller
    who = {"principal_id": caller.principal, "key_id": caller.key, "credential": caller.credential, "door": caller.door}
    what = {"at": now(), "operation": operation, "target": ctx.target, "outcome": outcome}
    if ctx.db.insert("audit", who | what, returning="id") % PRUNE_EVERY == 0:
        from taikit.jobs.queue import enqueue

        enqueue(ctx, "retention", dedupe_key="")
