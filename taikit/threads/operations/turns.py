"""Begin, follow, steer and stop a thread's turn."""

import contextlib
import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from taikit.access import rates
from taikit.agent import briefing, fitting, provider
from taikit.agent.briefing import Mission
from taikit.agent.provider import Prompt, Said
from taikit.agent.transcript import FilePart, Message, MessagePart, SteeringPart, TextPart
from taikit.audit import trail
from taikit.context import Context
from taikit.core.clock import now
from taikit.core.errors import Invalid, RateLimited, Upstream
from taikit.core.fields import About, Argument, Name, NoInput, Option, Record, Request
from taikit.core.ids import new_id
from taikit.core.operation import EVENTS, JSON, Content, Stream, operation
from taikit.files import stored as files
from taikit.jobs import runner
from taikit.threads import log, speaking, stored, turns
from taikit.threads.feed import Feed
from taikit.threads.operations.threads import OneThread, Words

MAX_CONTEXT_BYTES = 8192
THREAD_HEADER = "X-Taikit-Thread-Id"
# Providers keep a prompt for about five minutes.
WARM_RATE = "1/m"


class UserMessage(Record, kw_only=True):
    """A UI message of the AI SDK. Its other fields are ignored."""

    id: Name | None = None
    role: Literal["user"] = "user"
    parts: Annotated[list[TextPart | FilePart], Meta(min_length=1, max_length=100)]


class SendMessage(Request, kw_only=True):
    thread_id: Annotated[Name | None, Option("By default, a new thread.")] = None
    message: Annotated[Words | UserMessage, Option("A plain string, or a UI message.")]
    context: Annotated[
        Any, Option(f"What the user is looking at: text or JSON. All past {MAX_CONTEXT_BYTES:,} bytes is dropped.")
    ] = None


class Steer(OneThread, kw_only=True):
    text: Annotated[Words, Argument("What to add.")]
    message_id: Annotated[Name | None, Option("With this, a repeat adds nothing.")] = None


class Steered(Record, kw_only=True):
    landed: Annotated[bool, About("If not, no turn will hear it, so send it as a message.")]


class Heartbeat(Record, kw_only=True):
    active: Annotated[bool, About("Whether a turn of the caller's own is under way there.")]


class StoppedTurn(Record, kw_only=True):
    stopped: Annotated[bool, About("False if no turn was under way.")]


@operation("threads.send", "POST /api/threads", needs="threads:write", batched=True, media_type=EVENTS)
def send(ctx: Context, request: SendMessage) -> Stream:
    """Say something, and get the agent's turn as the AI SDK's UI message stream. It goes on if the client leaves.

    Example: curl -N -H "x-api-key: $KEY" -d '{"message": "What uses port 5432?"}' http://127.0.0.1:8000/api/threads
    """
    message = _message(ctx, request.message)
    context = (
        request.context if isinstance(request.context, str | None) else msgspec.json.encode(request.context).decode()
    )
    with trail.change(ctx):
        if request.thread_id:
            thread = stored.find(ctx, request.thread_id)
        else:
            first = message.parts[0]
            thread = stored.create(ctx.db, ctx.principal, message.text or getattr(first, "filename", ""))
            ctx.target = thread.id
        begun = speaking.hear(ctx, thread, message, fitting.cut(context or "", MAX_CONTEXT_BYTES, mark=""))
    if begun is None:
        notice = {"type": "data-control", "data": {"threadId": thread.id, "mode": "manual"}, "transient": True}
        return _stream(thread.id, [log.encoded([notice, log.DONE])])
    follower = ctx.resources.get(Feed).follow(ctx, begun[0])
    runner.run_behind(ctx, begun[1])
    return _stream(thread.id, follower)


@operation("threads.stream", "GET /api/threads/{id}/stream", needs="threads:read", media_type=EVENTS)
def resume(ctx: Context, request: OneThread) -> Stream:
    """Get the turn that is under way, from its beginning, on any server. With none, the answer is 204.

    Example: curl -N -H "x-api-key: $KEY" "http://127.0.0.1:8000/api/threads/$THREAD/stream"
    """
    turn = turns.live(ctx.db, stored.find(ctx, request.id, or_managed=True).id)
    if turn is None:
        return Stream(None)
    follower = ctx.resources.get(Feed).follow(ctx, turn.id)
    follower.news.put("look")
    return _stream(turn.thread_id, follower)


@operation("threads.warm", "POST /api/threads/warm", needs="threads:write", mutates=False, empty=True, media_type=JSON)
def warm(ctx: Context, request: NoInput) -> Content:
    """Have the provider keep the start of the caller's prompt, so that the first turn is quicker. It costs one token.

    Example: curl -X POST -H "x-api-key: $KEY" http://127.0.0.1:8000/api/threads/warm
    """
    provider.require_model(ctx.settings)
    with contextlib.suppress(RateLimited):
        rates.spend(ctx.db, f"warm {ctx.principal}", WARM_RATE, "")
        agent = speaking.as_agent(ctx)
        prompt = Prompt(briefing.system(agent, Mission()), briefing.tools(agent, Mission()), [Said("user", ".")], 1)
        ctx.spare.run(lambda: _ask_quietly(ctx, prompt))
    return Content(b"", JSON)


@operation("threads.heartbeat", "POST /api/threads/{id}/heartbeat", needs="threads:write", mutates=False)
def heartbeat(ctx: Context, request: OneThread) -> Heartbeat:
    """Say that the client is still there. From the first beat on, a turn is stopped if there is none for turn_idle.

    Example: taikit threads heartbeat "$(taikit threads list --jq .data[0].id)"
    """
    sql = "UPDATE turns SET beat_at = ? WHERE thread_id = ? AND owner = ? AND ended_at IS NULL"
    with ctx.db.transaction(durable=False):
        return Heartbeat(active=bool(ctx.db.run(sql, now(), request.id, ctx.principal)))


@operation("threads.steer", "POST /api/threads/{id}/steer", needs="threads:write")
def steer(ctx: Context, request: Steer) -> Steered:
    """Add words to your turn that is under way. The agent hears them before its next step.

    Example: taikit threads steer "$(taikit threads list --jq .data[0].id)" "Only on staging"
    """
    turn = turns.live(ctx.db, request.id)
    if turn is None or turn.owner != ctx.principal or turns.lacking(ctx, turn):
        return Steered(landed=False)
    ctx.target = turn.thread_id
    said = SteeringPart(id=request.message_id or new_id("msg"), parts=[TextPart(text=request.text)])
    return Steered(landed=turns.steer(ctx.db, turn, said))


@operation("threads.stop", "POST /api/threads/{id}/stop", needs="threads:write")
def stop(ctx: Context, request: OneThread) -> StoppedTurn:
    """Stop the turn that is under way. What it has said stays, and what it waits for is called off.

    Example: taikit threads stop "$(taikit threads list --jq .data[0].id)"
    """
    if turn := turns.live(ctx.db, stored.find(ctx, request.id, or_managed=True, to_end=True).id):
        turns.stop(ctx, turn, "it was stopped")
    return StoppedTurn(stopped=turn is not None)


def _message(ctx: Context, given: str | UserMessage) -> Message:
    given = UserMessage(parts=[TextPart(text=given)]) if isinstance(given, str) else given
    parts: list[MessagePart] = []
    for number, part in enumerate(given.parts):
        if isinstance(part, FilePart):
            named = re.search(r"/api/files/(fil_\w+)/content$", part.url)
            if (file := named and files.get(ctx.db, ctx.principal, named[1])) is None:
                raise Invalid.field(f"message.parts.{number}.url", "must be that of a file of yours: POST /api/files")
            part = FilePart(url=file.url, media_type=file.media_type, filename=file.name)
        parts.append(part)
    if not any(isinstance(part, FilePart) or part.text.strip() for part in given.parts):
        raise Invalid.field("message", "must not be blank")
    return Message(id=given.id or new_id("msg"), role="user", parts=parts)


def _stream(thread_id: str, events: Iterable[list[bytes]]) -> Stream:
    return Stream(events, ((THREAD_HEADER, thread_id), ("X-Vercel-AI-UI-Message-Stream", "v1")))


def _ask_quietly(ctx: Context, prompt: Prompt) -> None:
    with contextlib.suppress(Upstream):
        list(provider.provider_of(ctx).answer(prompt))
