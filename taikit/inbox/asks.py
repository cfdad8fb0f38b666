"""Asks: something waits for a person, until it expires. The first answer wins, and queues what goes on from it."""

from typing import Any

from msgspec import Struct

from taikit.context import Context
from taikit.core.clock import now
from taikit.core.ids import new_id
from taikit.jobs import queue
from taikit.store.database import Database, as_text

WAITING = "asks.answered_at IS NULL AND asks.expires_at > ?"
"""SQL, whose parameter is the time."""


class Answered(Struct):
    """The payload of a continuation."""

    ask_id: str


def ask(db: Database, prefix: str, owner: str, lifetime: float, continuation: str = "") -> str:
    """Gives the ask's id. `continuation` is a kind of job.

    Whatever else waits for it queues a job of its own, due at the expiry, with the id as its dedupe key. That
    falls due as soon as there is news.
    """
    ask_id = new_id(prefix)
    times = {"created_at": now(), "expires_at": now() + lifetime}
    db.insert("asks", {"id": ask_id, "owner": owner, "continuation": continuation} | times)
    return ask_id


def answer(ctx: Context, ask_id: str, given: Any) -> bool:
    """Inside a transaction. Gives whether this was the first answer, and in time."""
    sql = f"UPDATE asks SET answer = ?, answered_by = ?, answered_at = ? WHERE id = ? AND {WAITING}"
    continuation = ctx.db.value(
        f"{sql} RETURNING continuation", as_text(given), ctx.caller.principal, now(), ask_id, now()
    )
    if continuation:
        queue.start(ctx, continuation, Answered(ask_id))
    tell_waiters(ctx, ask_id)
    return continuation is not None


def tell_waiters(ctx: Context, ask_id: str) -> None:
    ctx.enqueued.update(queue.hasten(ctx.db, ask_id))


def withdraw(db: Database, ask_id: str) -> bool:
    queue.hasten(db, ask_id)
    return bool(db.run(f"UPDATE asks SET expires_at = ? WHERE id = ? AND {WAITING}", now(), ask_id, now()))
