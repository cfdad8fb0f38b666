"""Audit rows: who, by which key and door, did what to what, and how it ended. Never the input."""

from taikit.context import Context
from taikit.core.clock import now

OK = "ok"


def record(ctx: Context, operation: str, outcome: str) -> None:
    """Inside a change's transaction, the row is kept or lost together with the change."""
    with ctx.db.transaction(durable=outcome == OK):
        ctx.db.run(
            "INSERT INTO audit (at, principal_id, key_id, door, operation, target, outcome)"
            " VALUES (?, ?, ?, ?, ?, ?, ?)",
            now(),
            ctx.caller.principal,
            ctx.caller.key,
            ctx.caller.door,
            operation,
            ctx.target,
            outcome,
        )


def record_failure(ctx: Context, operation: str, code: str) -> None:
    """Callers with no valid credential share one row a second for each operation, so none can fill the disk."""
    if ctx.caller.principal is None and ctx.db.row(
        "SELECT 1 FROM (SELECT * FROM audit ORDER BY id DESC LIMIT 100) recent"
        " WHERE principal_id IS NULL AND operation = ? AND at > ?",
        operation,
        now() - 1,
    ):
        return
    record(ctx, operation, code)
