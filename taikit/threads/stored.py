"""Threads and their messages, as they are stored."""

from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from taikit.agent.transcript import Message
from taikit.context import Context
from taikit.core.clock import now
from taikit.core.errors import Forbidden, NotFound
from taikit.core.ids import new_id
from taikit.core.power import Power
from taikit.store.database import Database, Row, as_text
from taikit.store.mentions import clipped

Mode = Literal["agent", "manual"]

MAX_TITLE = 80


class StoredThread(Struct):
    id: str
    owner: str
    title: str
    taken_by: str | None
    """The person who replies in place of the agent."""
    channel: Literal["text"] | None
    readers: str
    """The JSON of each Power that a turn of it has had, as far as that decides what it could see."""
    created_at: float
    updated_at: float

    @property
    def mode(self) -> Mode:
        return "manual" if self.taken_by else "agent"


COLUMNS = "position, " + ", ".join(StoredThread.__struct_fields__)


def create(db: Database, owner: str, first_words: str, channel: Literal["text"] | None = None) -> StoredThread:
    thread = StoredThread(new_id("thr"), owner, clipped(first_words, MAX_TITLE), None, channel, "[]", now(), now())
    db.insert("threads", asdict(thread))
    return thread


def get(db: Database, thread_id: str) -> StoredThread | None:
    row = db.row(f"SELECT {COLUMNS} FROM threads WHERE id = ?", thread_id)
    return from_row(row) if row else None


def find(ctx: Context, thread_id: str, *, or_managed: bool = False, to_end: bool = False) -> StoredThread:
    """The caller's own. Nobody speaks in another's thread, since that would be with their rights or in their name."""
    thread = get(ctx.db, thread_id)
    if thread is None or not (thread.owner == ctx.principal or (or_managed and ctx.caller.may("threads:manage"))):
        raise NotFound("no thread of yours has that id: see `taikit threads list`")
    ctx.target = thread.id
    if not to_end and (lacking := next(filter(None, map(ctx.caller.power.lacks, _readers(thread))), None)):
        raise Forbidden(f"the agent has worked in this thread with {lacking}, which you lack")
    return thread


def add_reader(db: Database, thread: StoredThread, power: Power) -> None:
    if (seeing := replace(power, permissions=frozenset())) not in (before := _readers(thread)):
        db.update("threads", {"readers": as_text([*before, seeing])}, id=thread.id)


def _readers(thread: StoredThread) -> list[Power]:
    return msgspec.json.decode(thread.readers, type=list[Power])


def from_row(row: Row) -> StoredThread:
    return StoredThread(*row[1:])


def has_message(db: Database, thread_id: str, message_id: str) -> bool:
    return db.row("SELECT 1 FROM messages WHERE thread_id = ? AND id = ?", thread_id, message_id) is not None


def add_message(db: Database, thread_id: str, message: Message) -> None:
    """One whose id is taken gets another, so that a message which is sent twice overwrites nothing."""
    if has_message(db, thread_id, message.id):
        message.id = new_id("msg")
    db.insert("messages", {"thread_id": thread_id, "id": message.id, "body": as_text(message)})
    db.update("threads", {"updated_at": now()}, id=thread_id)


def save_message(db: Database, thread_id: str, message: Message) -> None:
    db.update("messages", {"body": as_text(message)}, thread_id=thread_id, id=message.id)


def messages(db: Database, thread_id: str, *, room: int | None = None) -> list[Message]:
    """Oldest first. With `room`, only about that many bytes of the latest."""
    sql, bodies = "SELECT position, body FROM messages WHERE thread_id = ? AND position < ?", list[Any]()
    before, size = 2**62, 0
    while (room is None or size < room) and (
        rows := db.rows(f"{sql} ORDER BY position DESC LIMIT 50", thread_id, before)
    ):
        bodies += [row[1] for row in rows]
        before, size = rows[-1][0], size + sum(len(row[1]) for row in rows)
        if len(rows) < 50:
            break
    return [msgspec.json.decode(body, type=Message) for body in reversed(bodies)]


def message(db: Database, thread_id: str, message_id: str) -> Message:
    body = db.value("SELECT body FROM messages WHERE thread_id = ? AND id = ?", thread_id, message_id)
    return msgspec.json.decode(body, type=Message)
