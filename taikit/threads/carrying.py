"""Running a turn, until it ends or has to wait for a person."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from taikit.access import credentials
from taikit.agent import briefing
from taikit.agent.briefing import Mission
from taikit.agent.fitting import BYTES_PER_TOKEN
from taikit.agent.loop import TICK, Loop
from taikit.agent.transcript import Chunk, Message, PartApproval, ToolPart
from taikit.context import Context
from taikit.core.clock import now
from taikit.core.errors import Forbidden, Invalid, TaikitError, internal_error
from taikit.core.patience import past_reloads
from taikit.guard import approvals
from taikit.guard.call import Call, Outcome
from taikit.guard.running import call_within_conditions
from taikit.jobs.queue import enqueue
from taikit.jobs.runner import Shutdown
from taikit.store.store import as_fault
from taikit.threads import log, stored, turns
from taikit.threads.feed import Feed
from taikit.threads.turns import Setup, Spoke, StoredTurn, Turn
from taikit.tools.stored import StoredTool


class _Left(Exception):
    """The turn waits, or is no longer this process's."""


class _Stopped(Exception):
    pass


def carry_on(ctx: Context, turn_id: str) -> None:
    turn = turns.get(ctx.db, turn_id)
    if turn and turn.state != "queued":
        with ctx.db.transaction(durable=False):
            turn = _woken(ctx, turns.get(ctx.db, turn_id))
    if turn:
        with contextlib.suppress(_Left):
            _Carrier(ctx, turn).go()


def _woken(ctx: Context, turn: StoredTurn | None) -> StoredTurn | None:
    if turn is None or turn.state == "ended":
        return None
    if turn.state == "running":
        # Only a job whose process has died is started twice.
        turns.end_from_outside(ctx, turn, "error", "taikit stopped in the middle of this turn")
        return None
    if approvals.open_until(ctx.db, str(turn.waiting_for)):
        _wait(ctx, turn.id, str(turn.waiting_for))
        return None
    ctx.db.update("turns", {"state": "running", "waiting_for": None, "beat_at": None}, id=turn.id)
    return turn


def _wait(ctx: Context, turn_id: str, approval_id: str) -> None:
    ctx.db.update("turns", {"state": "waiting", "waiting_for": approval_id}, id=turn_id)
    delay = max(0, (approvals.open_until(ctx.db, approval_id) or 0) - now())
    enqueue(ctx, "turn", Turn(turn_id), delay=delay, dedupe_key=approval_id)


class _Carrier:
    """Words reach this process's streams at once, and the database a few times a second."""

    def __init__(self, ctx: Context, turn: StoredTurn) -> None:
        self._ctx = ctx
        self._id, self._thread_id = turn.id, turn.thread_id
        self._setup = msgspec.json.decode(turn.setup, type=Setup)
        # The stored form of a message is wordier than what the model is sent.
        self._history = stored.messages(ctx.db, turn.thread_id, room=3 * BYTES_PER_TOKEN * ctx.settings.model_context)
        self._reply: Message = self._history.pop()
        self._feed, self._shutdown = ctx.resources.get(Feed), ctx.resources.get(Shutdown)
        self._stored, self._unstored = turn.events, list[bytes]()
        self._looked_at = time.monotonic()

    def go(self) -> None:
        told = self._reply.metadata
        if not self._stored:
            self.emit({"type": "start", "messageId": self._id, "messageMetadata": told})
        try:
            Loop(self, Mission(context=self._setup.context), self._history, self._reply).run()
        except _Left:
            raise
        except _Stopped as stop:
            told.finish_reason, told.error = "interrupted", str(stop)
        except Exception as error:
            known = error if isinstance(error, TaikitError) else as_fault(error) or internal_error()
            told.finish_reason, told.error = "error", known.with_id
        with self._writing(durable=True) as (turn, last):
            last += turns.end(self._ctx, turn, self._reply)

    def context(self) -> Context:
        settings = self._ctx.live.settings
        caller = credentials.as_it_stands(self._ctx.db, settings, self._setup.standing)
        if caller is None:
            raise Forbidden("the key that began this turn has stopped working")
        return replace(self._ctx, caller=briefing.for_model(caller, settings), settings=settings)

    def emit(self, chunk: Chunk) -> None:
        self._unstored.append(event := msgspec.json.encode(chunk))
        self._feed.publish(self._id, self._stored + len(self._unstored), event)

    def tick(self) -> None:
        if time.monotonic() - self._looked_at < TICK:
            return
        if self._unstored:
            self.save(durable=False)
        else:
            self._check(self._ours())

    def save(self, *, durable: bool = True) -> None:
        with self._writing(durable=durable) as (turn, _):
            pass
        self._check(turn)

    def call(self, number: int, part: ToolPart, tool: StoredTool, args: dict[str, Any]) -> Outcome:
        if part.approval:
            approval = approvals.get(self._ctx.db, part.approval.id)
            if approval and approval.approved is not None:
                part.approval.approved = bool(approval.approved)
                answer = {"approvalId": approval.id, "approved": part.approval.approved}
                self.emit({"type": "tool-approval-response"} | answer)
            return approvals.outcome_of(approval, part.approval.id)
        ctx = self.context()
        try:
            outcome: Outcome = past_reloads(lambda: call_within_conditions(ctx, Call(ctx.caller, tool, args)))
        except Invalid as error:
            return Outcome(status="blocked", reason=error.message)
        if outcome.status != "pending-approval":
            return outcome
        part.state, part.approval = "approval-requested", PartApproval(id=str(outcome.approval_id))
        with self._writing(durable=True) as (turn, last):
            if turn.stop:
                raise _Stopped(turn.stop)
            _wait(self._ctx, self._id, part.approval.id)
            # What it said before the calls of this step goes with the first of them that waits.
            is_first = sum(isinstance(at, ToolPart) and bool(at.approval) for at in self._reply.last_step) == 1
            wish = f"{self._reply.text * is_first}\nMay I run {tool.name} {msgspec.json.encode(args).decode()}?".strip()
            turns.tell_channel(self._ctx, Spoke(self._thread_id, wish, part.approval.id))
            asked = {"approvalId": part.approval.id, "toolCallId": part.tool_call_id, "reason": outcome.reason}
            last.append({"type": "tool-approval-request"} | asked)
        raise _Left

    def steer(self, *, is_last_chance: bool) -> bool:
        with self._writing(durable=False) as (turn, last):
            said = turns.steers_of(turn)
            self._reply.parts += said
            last += map(msgspec.to_builtins, said)
            self._ctx.db.update("turns", {"steers": None if is_last_chance and not said else "[]"}, id=self._id)
        return bool(said)

    @contextlib.contextmanager
    def _writing(self, *, durable: bool) -> Iterator[tuple[StoredTurn, list[Chunk | bytes]]]:
        """Events that are added here are published only once they are true."""
        db, last = self._ctx.db, list[Chunk | bytes]()
        with db.transaction(durable=durable):
            turn = self._ours()
            if turn.state == "queued":
                db.update("turns", {"state": "running"}, id=self._id)
            yield turn, last
            events = log.encoded(last)
            count = log.append(db, self._id, turn.events, self._unstored + events)
            stored.save_message(db, self._thread_id, self._reply)
        for number, event in enumerate(events, count - len(events) + 1):
            self._feed.publish(self._id, number, event)
        self._stored, self._unstored = count, []

    def _ours(self) -> StoredTurn:
        turn, self._looked_at = turns.get(self._ctx.db, self._id), time.monotonic()
        if turn is None or turn.state == "ended" or turn.events != self._stored:
            raise _Left
        return turn

    def _check(self, turn: StoredTurn) -> None:
        if turn.stop:
            raise _Stopped(turn.stop)
        if turn.beat_at and now() - turn.beat_at > self._ctx.settings.turn_idle:
            raise _Stopped("its client's heartbeats had stopped")
        if self._shutdown.is_set() or self._ctx.spare.is_closing:
            raise _Stopped("taikit was stopping")
