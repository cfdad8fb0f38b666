"""A run that waits: for a person, or for a time. A job stands for it, due when it is next worth a look."""

from typing import Any

import msgspec
from msgspec import UNSET

from taikit.automations import runs
from taikit.automations.runs import Segment, StoredRun
from taikit.context import Context
from taikit.core.clock import now
from taikit.guard import approvals
from taikit.guard.call import Outcome
from taikit.inbox import questions
from taikit.inbox.showing import shown
from taikit.jobs.queue import enqueue
from taikit.store.database import Database


def park(ctx: Context, run: StoredRun, ask_id: str | None, delay: float = 0) -> None:
    """Inside a transaction."""
    ctx.db.update("runs", {"status": "waiting", "waiting_for": ask_id}, id=run.id)
    if ask_id:
        delay = (_open_until(ctx.db, ask_id) or 0) - now()
    enqueue(ctx, "wake-run", Segment(run.id, run.segment), delay=max(0, delay), dedupe_key=ask_id)


def wake(ctx: Context, segment: Segment) -> None:
    with ctx.db.transaction():
        run = runs.get(ctx.db, segment.run_id)
        if run is None or (run.status, run.segment) != ("waiting", segment.number):
            return
        if run.waiting_for and _open_until(ctx.db, run.waiting_for):
            park(ctx, run, run.waiting_for)
        else:
            runs.requeue(ctx, run, runs.contents(ctx.db, run.id)[0].overlap)


def outcome_of(ctx: Context, ask_id: str) -> Outcome:
    """Of an approval or a question that is settled."""
    if ask_id.startswith("apr_"):
        return approvals.outcome_of(approvals.get(ctx.db, ask_id), ask_id)
    question = questions.get(ctx.db, ask_id)
    if question is None or question.answer is UNSET:
        return Outcome(
            status="blocked", reason=f"{ask_id} is {question.state if question else 'expired'}, with no answer"
        )
    output: Any = msgspec.to_builtins(shown(ctx, question))
    return Outcome(status="ok", output=output)


def _open_until(db: Database, ask_id: str) -> float | None:
    if ask_id.startswith("apr_"):
        return approvals.open_until(db, ask_id)
    question = questions.get(db, ask_id)
    return question.expires_at if question and question.state == "pending" else None
