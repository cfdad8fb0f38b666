"""Turns as they are stored: beginning, steering and ending one."""

from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from taikit.access.credentials import Standing, power_of
from taikit.agent.transcript import Chunk, Message, MessageMetadata, SteeringPart
from taikit.context import Context
from taikit.core.clock import now
from taikit.core.errors import Conflict, RateLimited
from taikit.core.ids import new_id
from taikit.guard import approvals
from taikit.guard.call import Outcome
from taikit.jobs import queue
from taikit.store.database import Database, as_text
from taikit.threads import log, stored
from taikit.threads.log import DONE
from taikit.threads.stored import StoredThread

State = Literal["queued", "running", "waiting", "ended"]

MAX_STEERS = 20


class Setup(Struct):
    standing: Standing
    context: str


class StoredTurn(Struct):
    id: str
    """That of its reply too."""
    thread_id: str
    owner: str
    state: State
    events: int
    waiting_for: str | None
    stop: str | None
    """Why it has been asked to."""
    beat_at: float | None
    steers: str | None
    """Null once it is too late for more."""
    setup: str


class Turn(Struct):
    """The payload of its job."""

    id: str


class Spoke(Struct):
    """What a thread's channel is told: there is something to pass on."""

    thread_id: str
    text: str
    approval_id: str | None = None


_SELECT = f"SELECT {', '.join(StoredTurn.__struct_fields__)} FROM turns WHERE"


def get(db: Database, turn_id: str) -> StoredTurn | None:
    row = db.row(f"{_SELECT} id = ?", turn_id)
    return StoredTurn(*row) if row else None


def live(db: Database, thread_id: str) -> StoredTurn | None:
    row = db.row(f"{_SELECT} thread_id = ? AND ended_at IS NULL", thread_id)
    return StoredTurn(*row) if row else None


def require_none(db: Database, thread_id: str) -> None:
    if turn := live(db, thread_id):
        doing = f"waits for {turn.waiting_for}" if turn.waiting_for else "is under way"
        raise Conflict(f"a turn of this thread {doing}: follow it, steer it, or stop it")


def begin(ctx: Context, thread: StoredThread, standing: Standing, context: str) -> tuple[str, queue.Claim]:
    """Inside a transaction. Gives its id and its job, which this process is to run, having the model's settings."""
    db, reply = ctx.db, Message(id=new_id("msg"), role="assistant", parts=[])
    going = "SELECT count(*) FROM turns WHERE owner = ? AND ended_at IS NULL AND state <> 'waiting'"
    if db.value(going, thread.owner) >= ctx.settings.max_streams:
        raise RateLimited(f"{ctx.settings.max_streams} of your turns are under way already: wait for one")
    reply.metadata = MessageMetadata(thread_id=thread.id)
    stored.add_message(db, thread.id, reply)
    setup = as_text(Setup(standing, context))
    db.insert(
        "turns", asdict(StoredTurn(reply.id, thread.id, thread.owner, "queued", 0, None, None, None, "[]", setup))
    )
    return reply.id, queue.take(ctx, "turn", Turn(reply.id))


def lacking(ctx: Context, turn: StoredTurn) -> str | None:
    """Something that it works with, and that the caller does not hold."""
    return ctx.caller.power.lacks(power_of(ctx.db, msgspec.json.decode(turn.setup, type=Setup).standing))


def steer(db: Database, turn: StoredTurn, said: SteeringPart) -> bool:
    """Inside a transaction. Gives whether the turn will hear it."""
    if turn.steers is None or turn.stop:
        return False
    waiting = steers_of(turn)
    heard = (part for part in stored.message(db, turn.thread_id, turn.id).parts if isinstance(part, SteeringPart))
    if any(each.id == said.id for each in (*waiting, *heard)):
        return True
    return len(waiting) < MAX_STEERS and bool(db.update("turns", {"steers": as_text([*waiting, said])}, id=turn.id))


def steers_of(turn: StoredTurn) -> list[SteeringPart]:
    return msgspec.json.decode(turn.steers or "[]", type=list[SteeringPart])


def stop(ctx: Context, turn: StoredTurn, why: str) -> None:
    """Inside a transaction. One that is running ends itself in a moment, or after the call that it is making."""
    if turn.state == "waiting":
        end_from_outside(ctx, turn, "interrupted", why)
    else:
        ctx.db.update("turns", {"stop": why}, id=turn.id)


def end_from_outside(ctx: Context, turn: StoredTurn, reason: Literal["error", "interrupted"], why: str) -> None:
    reply = stored.message(ctx.db, turn.thread_id, turn.id)
    reply.metadata.finish_reason, reply.metadata.error = reason, why
    last = end(ctx, turn, reply, may_be_in_mid_call=turn.state == "running")
    log.append(ctx.db, turn.id, turn.events, log.encoded(last))


def end(ctx: Context, turn: StoredTurn, reply: Message, *, may_be_in_mid_call: bool = False) -> list[Chunk | bytes]:
    """Inside a transaction. Gives the events that close its stream. No call is left without a result."""
    db, told, chunks = ctx.db, reply.metadata, list[Chunk | bytes]()
    for part in (part for part in reply.calls if not part.is_settled):
        outcome = Outcome(status="blocked", reason="the turn ended before this call was made")
        if part.approval:
            approvals.call_off(db, part.approval.id)
            approval = approvals.get(db, part.approval.id)
            outcome = (approval.outcome or approvals.IN_MID_CALL) if approval and approval.running_until else outcome
        elif may_be_in_mid_call:
            outcome = approvals.IN_MID_CALL
        may_be_in_mid_call = False
        from taikit.agent import loop

        loop.settle(part, outcome)
        chunks.append(loop.settled_chunk(part))
    stored.save_message(db, turn.thread_id, reply)
    for unheard in steers_of(turn):
        stored.add_message(db, turn.thread_id, Message(id=unheard.id, role="user", parts=list(unheard.parts)))
    db.update("turns", {"state": "ended", "ended_at": now(), "steers": None, "waiting_for": None}, id=turn.id)
    if told.finish_reason != "interrupted":
        tell_channel(
            ctx, Spoke(turn.thread_id, "\n".join(filter(None, [reply.text.strip(), told.error])) or "(No answer.)")
        )
    # A client stops reading at an error, so what it should keep comes first.
    chunks.append({"type": "message-metadata", "messageMetadata": told})
    if told.finish_reason == "interrupted":
        return [*chunks, {"type": "abort", "reason": told.error}, DONE]
    chunks += [{"type": "error", "errorText": told.error}] * bool(told.error)
    return [*chunks, {"type": "finish", "finishReason": told.finish_reason}, DONE]


def tell_channel(ctx: Context, spoke: Spoke) -> None:
    if spoke.text and (channel := ctx.db.value("SELECT channel FROM threads WHERE id = ?", spoke.thread_id)):
        queue.enqueue(ctx, f"{channel}-out", spoke, ordering_key=spoke.thread_id)
