"""Asks: something waits for a person, until it expires. The first answer wins, and queues what goes on from it."""

from typing import Any

from msgspec import Struct

from taikit.context import Context
from taikit.core.clock import now
from taikit.core.ids import new_id
from taikit.jobs.queue import enqueue
from taikit.store.database import Database, as_text

WAITING = "asks.answered_at IS NULL AND asks.expires_at > ?"
"""SQL, whose parameter is the time."""


class Answered(Struct):
    """The payload of a continuation."""

    ask_id: str


def ask(db: Database, prefix: str, owner: str, lifetime: float, continuation: str) -> str:
    """`continuation` is a kind of job. Gives the ask's id."""
    ask_id = new_id(prefix)
    times = {"created_at": now(), "expires_at": now() + lifetime}
    db.insert("asks", {"id": ask_id, "owner": owner, "continuation": continuation} | times)
    return ask_id


def answer(ctx: Context, ask_id: str, given: Any) -> bool:
    """Inside a transaction. Gives whether this was the first answer, and in time."""
    sql = f"UPDATE asks SET answer = ?, answered_by = ?, answered_at = ? WHERE id = ? AND {WAITING}"
    continuation = ctx.db.value(f"{sql} RETURNING continuation", as_text(given), ctx.principal, now(), ask_id, now())
    if continuation:
        enqueue(ctx, continuation, Answered(ask_id))
    return continuation is not None


def withdraw(db: Database, ask_id: str) -> bool:
    return bool(db.run(f"UPDATE asks SET expires_at = ? WHERE id = ? AND {WAITING}", now(), ask_id, now()))
