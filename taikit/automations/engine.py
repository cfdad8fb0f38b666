"""Carrying a run on, step by step, until it ends or has to wait."""

import contextlib
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from taikit.access import rates
from taikit.agent.briefing import for_model
from taikit.automations import expressions, runs, stored, waiting
from taikit.automations.definition import TaskStep
from taikit.automations.runs import Segment, StepCall, StoredRun
from taikit.context import Context
from taikit.core.clock import moment, now, seconds
from taikit.core.errors import Invalid, TaikitError, Unavailable
from taikit.core.patience import past_reloads
from taikit.guard.call import Call, Outcome
from taikit.guard.decision import breakers
from taikit.guard.running import call_within_conditions
from taikit.jobs.runner import Shutdown
from taikit.tools import stored as tools

MAX_RECORDED_BYTES = 32 * 1024 * 1024
LONGEST_RETRY = 3600
# A wait up to these is spent in place, which keeps the automation's runs in order.
SHORT_RETRY, SHORT_BREAK = 5, 60


class _Left(Exception):
    """The segment is over: the run waits, or someone else has changed it."""


def carry_on(ctx: Context, segment: Segment) -> None:
    # The log is written in order, so the durable commit before a step's first write saves this too.
    with ctx.db.transaction(durable=False):
        run = runs.get(ctx.db, segment.run_id)
        if run is None or run.segment != segment.number or run.status not in ("queued", "running"):
            return
        if run.status == "running":
            # Only a job whose process has died, or lost its database, is started twice.
            runs.finish(ctx, run, "interrupted", "its process stopped in mid-run: resume it, or run it again")
            return
        run.started_at = run.started_at or now()
        ctx.db.update("runs", {"status": "running", "started_at": run.started_at}, id=run.id)
    with contextlib.suppress(_Left):
        _Carrier(ctx, run).go()


class _Carrier:
    def __init__(self, ctx: Context, run: StoredRun) -> None:
        self._ctx = ctx
        self._run = run
        self._plan, event = runs.contents(ctx.db, run.id)
        self._document: dict[str, Any] = {"event": event, "trigger": msgspec.to_builtins(run.cause), "steps": {}}
        self._calls = runs.calls(ctx.db, run.id)
        self._recorded = len(msgspec.json.encode(self._calls))
        self._shutdown = ctx.resources.get(Shutdown)

    def go(self) -> None:
        failure, task, doing = None, self._plan.task, ""
        try:
            if task.goal is not None:
                from taikit.automations.goals import Pursuit

                Pursuit(self, self._calls).go(task, self._document["event"])
            for step in task.steps:
                doing = f"step {step.id}: "
                self._document["steps"][step.id] = self._step(step)
        except TaikitError as error:
            if isinstance(error, Unavailable):
                raise
            failure = doing + error.with_id
        with self._changing():
            runs.finish(self._ctx, self._run, "error" if failure else "ok", failure)

    def _step(self, step: TaskStep) -> Any:
        """Gives its output."""
        calls = [call for call in self._calls if call.id == step.id] or self._planned(step)
        if to_do := [call for call in calls if not call.is_done]:
            items = [None if call.item is UNSET else call.item for call in to_do]
            for call, args in zip(
                to_do, expressions.arguments(self.as_saver(), step, self._document, items), strict=True
            ):
                if args is None:
                    call.status = "skipped"
                    self.save(call, durable=False)
                else:
                    self.make(step, call, args)
        outputs = [None if call.output is UNSET else call.output for call in calls]
        return outputs[0] if calls[0].index is None else outputs

    def _planned(self, step: TaskStep) -> list[StepCall]:
        """The items are stored before any is called for, so that a resumed run has the very same."""
        ctx, whole = self.as_saver(), StepCall(id=step.id, tool=step.tool, status="pending")
        if expressions.is_skipped(ctx, step, self._document):
            calls = [replace(whole, status="skipped")]
        elif step.for_each is None:
            return [whole]
        else:
            items = expressions.items(ctx, step.for_each, self._document)
            calls = [replace(whole, index=index, item=item) for index, item in enumerate(items)]
            calls = calls or [replace(whole, status="ok", output=[])]
        with self._changing():
            self._recorded += sum(runs.save_call(ctx.db, self._run.id, call) for call in calls)
        return calls

    def make(self, step: TaskStep, call: StepCall, args: dict[str, Any]) -> None:
        while True:
            settled, call.waiting_for = call.waiting_for, None
            outcome = waiting.outcome_of(self._ctx, settled) if settled else self._attempt(step, call, args)
            if outcome.status == "pending-approval":
                self._wait_for(call, str(outcome.approval_id))
            if outcome.status == "ok" and step.tool == "ask" and not (settled or "").startswith("ask_"):
                self._wait_for(call, outcome.output["id"])
            call.output, call.finished_at, call.finished_ms = outcome.output, moment(now()), self._run.ms_until(now())
            call.error = outcome.error.message if outcome.error else outcome.reason or None
            call.status = (
                "ok" if outcome.status == "ok" else "unknown" if call.writes and _is_open(outcome) else "error"
            )
            self._record_end(call)
            if call.status == "ok":
                return
            if call.status == "unknown" or outcome.status != "error" or call.attempts >= step.retries.attempts:
                raise Invalid((f"item {call.index}: " if call.index is not None else "") + str(call.error))
            self.pause(min(seconds(step.retries.delay) * 2 ** (call.attempts - 1), LONGEST_RETRY), SHORT_RETRY)

    def _attempt(self, step: TaskStep, call: StepCall, args: dict[str, Any]) -> Outcome:
        if self._recorded > MAX_RECORDED_BYTES:
            raise Invalid(f"the run has recorded over {MAX_RECORDED_BYTES:,} bytes: trim outputs with a tool's filter")
        self.pause(0, 0)
        ctx = self.as_saver()
        made = Call(ctx.caller, tools.find(ctx, step.tool), args, "away")
        # A breaker slows a run down, and does not fail it.
        while wait := max((rates.wait_for(ctx.db, *each) for each in breakers(ctx, made)), default=0):
            self.pause(wait, SHORT_BREAK)
            ctx = self.as_saver()
            made.caller = ctx.caller
        call.status, call.tool, call.args, call.writes = "running", step.tool, args, made.tool.risk != "read"
        call.started_ms = call.started_ms if call.started_at else self._run.ms_until(now())
        call.attempts, call.started_at = call.attempts + 1, call.started_at or moment(now())
        call.error, call.output, call.finished_at, call.finished_ms = None, UNSET, None, None
        self.save(call, durable=call.writes)
        try:
            outcome: Outcome = past_reloads(lambda: call_within_conditions(ctx, made))
        except Invalid as error:
            return Outcome(status="blocked", reason=error.message)
        return outcome

    def as_saver(self) -> Context:
        """Looked up afresh, so that a key that is revoked stops the very next call."""
        caller = stored.rights(self._ctx, self._plan.standing, self._run.owner)
        if caller is None:
            raise Invalid(stored.NO_RIGHTS)
        settings = self._ctx.live.settings
        return replace(
            self._ctx, caller=for_model(caller, settings) if self._plan.task.goal else caller, settings=settings
        )

    def require_ours(self) -> None:
        if not self._is_ours():
            raise _Left

    def _wait_for(self, call: StepCall, ask_id: str) -> None:
        db, call.status, call.waiting_for = self._ctx.db, "waiting", ask_id
        with db.transaction():
            if self._is_ours():
                waiting.park(self._ctx, self._run, ask_id)
            else:
                runs.call_off(db, ask_id)
                call.status, call.waiting_for, call.error = "error", None, "the run was stopped"
            self._overwrite(call)
        raise _Left

    def pause(self, delay: float, short: float) -> None:
        """A server that is stopping leaves the rest to the next."""
        until = now() + delay
        while delay <= short and not self._shutdown.wait(max(0, min(0.25, until - now()))):
            if now() >= until:
                return
            self.require_ours()
        with self._changing():
            waiting.park(self._ctx, self._run, None, until - now())
        raise _Left

    def save(self, call: StepCall, *, durable: bool) -> None:
        with self._changing(durable=durable):
            runs.save_call(self._ctx.db, self._run.id, call)

    def _record_end(self, call: StepCall) -> None:
        with self._ctx.db.transaction(durable=call.writes):
            self._overwrite(call)

    def _overwrite(self, call: StepCall) -> None:
        """How a call ended is kept even if the run has been stopped meanwhile, unless it has also been resumed."""
        run = runs.get(self._ctx.db, self._run.id)
        if run and (run.segment == self._run.segment or run.segment == self._run.segment + 1):
            self._recorded += runs.save_call(self._ctx.db, run.id, call)

    @contextlib.contextmanager
    def _changing(self, *, durable: bool = True) -> Iterator[None]:
        with self._ctx.db.transaction(durable=durable):
            self.require_ours()
            yield

    def _is_ours(self) -> bool:
        return bool(self._ctx.db.value("SELECT segment FROM runs WHERE id = ?", self._run.id) == self._run.segment)


def _is_open(outcome: Outcome) -> bool:
    """Whether a write that did not succeed may have happened all the same: nothing said that it had not."""
    code = outcome.error.code if outcome.error else None
    return code in ("timeout", "too-large", "filter", "unknown", "broken")
