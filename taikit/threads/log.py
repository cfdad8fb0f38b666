"""A turn's events as they are stored, which its streams are read from.

Only one process writes them: the one that is running the turn, or while it waits, whoever ends it.
"""

import msgspec

from taikit.agent.transcript import Chunk
from taikit.store.database import Database

DONE = b"[DONE]"


def encoded(chunks: list[Chunk | bytes]) -> list[bytes]:
    return [chunk if isinstance(chunk, bytes) else msgspec.json.encode(chunk) for chunk in chunks]


def append(db: Database, turn_id: str, count: int, events: list[bytes]) -> int:
    """Inside the transaction in which the turn had `count` events. Gives how many it has now. They share one row."""
    if events:
        count += len(events)
        db.insert("turn_events", {"turn_id": turn_id, "last": count, "data": b"\n".join(events).decode()})
        db.update("turns", {"events": count}, id=turn_id)
    return count


def after(db: Database, turn_id: str, number: int) -> dict[int, bytes]:
    """By their numbers, from 1."""
    found: dict[int, bytes] = {}
    for last, data in db.rows("SELECT last, data FROM turn_events WHERE turn_id = ? AND last > ?", turn_id, number):
        events = data.encode().split(b"\n")
        found.update(enumerate(events, last - len(events) + 1))
    return found
