"""Asking the model, and making its calls, until it has answered. It goes on from wherever the reply has got to."""

import contextlib
import re
import secrets
import threading
import time
from collections.abc import Generator
from queue import Empty, SimpleQueue
from typing import Any, Protocol

import msgspec
from msgspec import UNSET

from taikit.agent import briefing, fitting
from taikit.agent.briefing import Mission
from taikit.agent.fitting import BYTES_PER_TOKEN
from taikit.agent.provider import BrokeOff, Prompt, Stop, TooLong, Wish, Words, provider_of
from taikit.agent.transcript import Chunk, Message, ReasoningPart, StepPart, TextPart, ToolPart, Usage
from taikit.context import Context
from taikit.core.documents import parse_body
from taikit.core.errors import Invalid, Malformed, Upstream
from taikit.guard.call import Outcome
from taikit.mcp import calling, offer
from taikit.tools import stored
from taikit.tools.stored import CALL, SEARCH, StoredTool

TICK = 0.25
ATTEMPTS = 3
MAX_ANSWER_TOKENS = 8192
MAX_CALLS = 32


class Spent(Upstream):
    """Its steps, time or tokens."""


class Host(Protocol):
    """Whoever the loop works for. Each of these may raise, and so end it."""

    def context(self) -> Context:
        """With the caller as it stands now."""

    def emit(self, chunk: Chunk) -> None: ...

    def tick(self) -> None:
        """Called often while the model works."""

    def save(self) -> None: ...

    def call(self, number: int, part: ToolPart, tool: StoredTool, args: dict[str, Any]) -> Outcome:
        """Through the guard. If it raises in order to wait, it is asked for the same `number` again afterwards."""

    def steer(self, *, is_last_chance: bool) -> bool:
        """Add what the user has said meanwhile to the reply, and give whether there was any."""


class Loop:
    def __init__(self, host: Host, mission: Mission, history: list[Message], reply: Message) -> None:
        self._host = host
        self._mission = mission
        self._history = history
        self._reply = reply
        self._began = time.monotonic() - reply.metadata.seconds
        self._system: list[str] = []
        self._share = 1.0

    def run(self) -> None:
        """Raises Upstream. The reply then holds all that had come."""
        reply = self._reply
        while True:
            if reply.steps:
                self._make_calls()
                self._host.emit({"type": "finish-step"})
                has_answered = not any(isinstance(part, ToolPart) for part in reply.last_step)
                if not self._host.steer(is_last_chance=has_answered) and has_answered:
                    return
            self._step(self._host.context())

    def _step(self, ctx: Context) -> None:
        reply, usage = self._reply, self._reply.metadata.usage or Usage()
        if reply.steps >= (most := self._mission.steps or ctx.settings.turn_steps):
            raise Spent(f"the agent was stopped after {most} steps, which is its limit")
        if self._mission.tokens and usage.total >= self._mission.tokens:
            raise Spent(f"the agent was stopped after {usage.total:,} tokens, which is past its budget")
        self._check_time(ctx)
        self._system = self._system or briefing.system(ctx, self._mission)
        reply.parts.append(StepPart())
        self._host.emit({"type": "start-step"})
        stop = self._ask(ctx)
        reply.metadata.model, reply.metadata.finish_reason = ctx.settings.model, stop.reason
        reply.metadata.usage = Usage(
            input_tokens=usage.input_tokens + stop.usage.input_tokens,
            output_tokens=usage.output_tokens + stop.usage.output_tokens,
        )
        for wish in stop.wishes[:MAX_CALLS]:
            self._add_call(ctx, wish)
        if not stop.wishes and not reply.text.strip() and not any(call.is_settled for call in reply.calls):
            raise Upstream(f"the model gave no answer (its reason: {stop.reason})")

    def _ask(self, ctx: Context) -> Stop:
        """The provider's library has waited out rate limits, and tried again after failures before an answer."""
        tools, window = briefing.tools(ctx, self._mission), ctx.settings.model_context
        answer_tokens, attempt = min(MAX_ANSWER_TOKENS, window // 4), 1
        while True:
            room = (window - answer_tokens) * BYTES_PER_TOKEN - fitting.size([self._system, tools])
            said = fitting.fitted([*self._history, self._reply], int(max(room, window // 2) * self._share))
            try:
                return self._listen(ctx, Prompt(self._system, tools, said, answer_tokens))
            except (BrokeOff, TooLong) as error:
                if attempt == ATTEMPTS or self._reply.last_step:
                    raise
                attempt, self._share = attempt + 1, self._share / (3 if isinstance(error, TooLong) else 1)

    def _listen(self, ctx: Context, prompt: Prompt) -> Stop:
        part: TextPart | ReasoningPart | None = None
        kind, emit = "", self._host.emit
        try:
            with contextlib.closing(_in_the_background(ctx, prompt)) as heard:
                for each in heard:
                    if isinstance(each, Stop):
                        return each
                    if each:
                        if part is None or each.kind != kind:
                            self._end(kind, part)
                            kind, part = each.kind, (TextPart if each.kind == "text" else ReasoningPart)(text="")
                            self._reply.parts.append(part)
                            emit({"type": f"{kind}-start", "id": str(len(self._reply.parts))})
                        part.text += each.text
                        emit({"type": f"{kind}-delta", "id": str(len(self._reply.parts)), "delta": each.text})
                        if each.seal and isinstance(part, ReasoningPart):
                            part.provider_metadata = each.seal
                            self._end(kind, part)
                            part = None
                    self._check_time(ctx)
                    self._host.tick()
        finally:
            self._end(kind, part)
        raise AssertionError

    def _end(self, kind: str, part: TextPart | ReasoningPart | None) -> None:
        if part is not None:
            self._host.emit({"type": f"{kind}-end", "id": str(len(self._reply.parts))})

    def _check_time(self, ctx: Context) -> None:
        self._reply.metadata.seconds = taken = round(time.monotonic() - self._began, 3)
        if taken > (most := self._mission.seconds or ctx.settings.turn_timeout):
            raise Spent(f"the agent was stopped after {most:g} seconds, which is its limit")

    def _add_call(self, ctx: Context, wish: Wish) -> None:
        # Some servers repeat their ids, or give none, and Mistral's models take nine characters and no other number.
        name, call_id = re.sub("[^A-Za-z0-9_-]", "_", wish.name)[:64] or "_", secrets.token_hex(5)[:9]
        part = ToolPart(tool_name=name, tool_call_id=call_id, state="input-available", input=wish.arguments)
        with contextlib.suppress(Malformed):
            part.input = parse_body(wish.arguments.strip().encode() or b"{}", ctx.settings.max_body_depth // 2)
        self._reply.parts.append(part)
        chunk = {"type": "tool-input-available", "toolCallId": call_id, "toolName": name, "input": part.input}
        if not isinstance(part.input, dict):
            part.state, part.error_text = "output-error", "the arguments must be one valid JSON object: try again"
            chunk |= {"type": "tool-input-error", "errorText": part.error_text}
        self._host.emit(chunk | {"dynamic": True})

    def _make_calls(self) -> None:
        for number, part in enumerate(self._reply.calls):
            if not part.is_settled:
                ctx = self._host.context()
                self._check_time(ctx)
                self._host.save()
                settle(part, self._outcome(ctx, number, part), ctx.settings.model_context * BYTES_PER_TOKEN // 6)
                self._host.emit(settled_chunk(part))
                self._host.save()

    def _outcome(self, ctx: Context, number: int, part: ToolPart) -> Outcome:
        name, args = part.tool_name, part.input
        try:
            if name == SEARCH:
                found = calling.search(
                    ctx, calling.arguments(args, offer.Search), lambda at: self._mission.allows(ctx, at)
                )
                return Outcome(status="ok", output=found)
            if name == CALL:
                name, args = msgspec.structs.astuple(calling.arguments(args, offer.Forward))
        except Invalid as error:
            return Outcome(status="blocked", reason=error.message)
        tool = stored.get(ctx, name) if name.isascii() and name.isprintable() else None
        if tool is None or not self._mission.allows(ctx, name):
            return Outcome(status="blocked", reason="you have no tool of that name")
        return self._host.call(number, part, tool, args)


def settle(part: ToolPart, outcome: Outcome, room: int = 4096) -> None:
    output = "" if outcome.output is UNSET else msgspec.json.encode(outcome.output).decode()
    if outcome.status == "ok":
        whole = None if outcome.output is UNSET else outcome.output
        part.state = "output-available"
        part.output = whole if len(output.encode()) <= room else fitting.cut(output, room)
    elif part.approval and part.approval.approved is False:
        part.state = "output-denied"
    else:
        told = outcome.error.message if outcome.error else outcome.reason or outcome.status
        part.state, part.error_text = "output-error", fitting.cut(f"{told} {output}".strip(), room)
    if part.approval and part.approval.approved is None:
        # The AI SDK takes an approval on a part that has ended only with its answer.
        part.approval = None


def settled_chunk(part: ToolPart) -> Chunk:
    chunk: Chunk = {"type": f"tool-{part.state}", "toolCallId": part.tool_call_id}
    if part.state == "output-denied":
        return chunk
    told = {"errorText": part.error_text} if part.error_text else {"output": part.output}
    return chunk | told | {"dynamic": True}


def _in_the_background(ctx: Context, prompt: Prompt) -> Generator[Words | Stop | None, None, None]:
    """What the model says, and None whenever it has been silent for a tick, so that a stop never waits for it."""
    heard, has_left = SimpleQueue[Words | Stop | Exception](), threading.Event()

    def listen() -> None:
        try:
            for each in provider_of(ctx).answer(prompt):
                if has_left.is_set():
                    return
                heard.put(each)
        except Exception as error:
            heard.put(error)

    ctx.spare.run(listen)
    try:
        while True:
            try:
                each = heard.get(timeout=TICK)
            except Empty:
                each = None
            if isinstance(each, Exception):
                raise each
            yield each
    finally:
        has_left.set()
