"""Audit rows: who, by which key and door, did what to what, and how it ended. Never the input."""

import contextlib
import itertools
from collections.abc import Iterator

from taikit.audit.backlog import Backlog
from taikit.context import Context
from taikit.core.clock import now
from taikit.core.errors import RateLimited, TaikitError, Unverified
from taikit.store.database import Row
from taikit.store.store import if_it_can

OK = "ok"
# A home with no server and no `taikit tick` is pruned as it grows.
PRUNE_EVERY = 1000

BATCH = 500

_VALUES = "(?, ?, ?, ?, ?, ?, ?, ?, ?)"
_INSERT = (
    "INSERT INTO audit (at, principal_id, key_id, credential, via, door, operation, target, outcome) VALUES " + _VALUES
)


def record(ctx: Context) -> None:
    """Write the row of a change, once. Inside the change's transaction, it is kept or lost together with it."""
    if not ctx.audited:
        note(ctx, ctx.operation, OK)
        ctx.audited = True


def note(ctx: Context, operation: str, outcome: str, *, durable: bool = True) -> None:
    """Write any row, such as that of a tool's call."""
    with ctx.db.transaction(durable=durable):
        if ctx.db.value(f"{_INSERT} RETURNING id", *_row(ctx, operation, outcome)) % PRUNE_EVERY == 0:
            from taikit.jobs.queue import enqueue

            enqueue(ctx, "retention", dedupe_key="")


def note_read(ctx: Context, operation: str, outcome: str) -> None:
    """A server writes it within moments, along with others."""
    if not ctx.resources.get(Backlog).take(_row(ctx, operation, outcome)):
        note(ctx, operation, outcome, durable=False)


def batch_reads(ctx: Context) -> None:
    """From now on, in this process."""

    def write(rows: list[Row]) -> bool:
        with if_it_can():
            with ctx.db.transaction(durable=False):
                # Each statement hands the GIL back and forth, so there are few.
                for start in range(0, len(rows), BATCH):
                    batch = rows[start : start + BATCH]
                    ctx.db.run(_INSERT + f", {_VALUES}" * (len(batch) - 1), *itertools.chain.from_iterable(batch))
            return True
        return False

    ctx.resources.get(Backlog).start(write)


def catch_up(ctx: Context) -> None:
    """Before the trail is read, or a row is written that belongs after those."""
    if not ctx.db.in_transaction:
        ctx.resources.get(Backlog).flush()


@contextlib.contextmanager
def change(ctx: Context) -> Iterator[None]:
    """For an operation that commits in steps: the step that decides it, in one transaction with its row."""
    with ctx.db.transaction():
        yield
        record(ctx)


def record_failure(ctx: Context, error: TaikitError) -> None:
    """Strangers, and a key past its rate, get one row a second for each operation, so none can fill the disk."""
    is_stranger = ctx.caller.principal is None and not isinstance(error, Unverified)
    if (is_stranger or isinstance(error, RateLimited)) and ctx.db.row(
        "SELECT 1 FROM audit WHERE at BETWEEN ? AND ? AND operation = ? AND outcome = ? AND coalesce(key_id, '') = ?",
        *(now() - 1, now() + 1, ctx.operation, error.code, ctx.caller.key or ""),
    ):
        return
    note(ctx, ctx.operation, error.code, durable=False)


def _row(ctx: Context, operation: str, outcome: str) -> Row:
    caller = ctx.caller
    who = caller.principal, caller.key, caller.credential, caller.via, caller.door
    return now(), *who, operation, ctx.target, outcome
