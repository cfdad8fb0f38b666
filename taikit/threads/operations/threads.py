"""See and keep your conversations with the agent, or take one over from it."""

from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import asdict

from taikit.access import principals
from taikit.agent.transcript import Message, MessageMetadata, TextPart, Usage
from taikit.context import Context
from taikit.core.clock import moment
from taikit.core.errors import Conflict, Forbidden
from taikit.core.fields import About, Argument, Deleted, Name, Option, Record, Request, Timestamp
from taikit.core.ids import new_id
from taikit.core.operation import operation
from taikit.core.page import Page, PageRequest
from taikit.threads import stored, turns
from taikit.threads.stored import Mode, StoredThread
from taikit.threads.turns import Spoke

Words = Annotated[str, Meta(min_length=1, max_length=262_144)]


class OneThread(Request, kw_only=True):
    id: Annotated[Name, Argument("The thread's id.", metavar="THREAD")]


class ListThreads(PageRequest, kw_only=True):
    all: Annotated[bool, Option("Everyone's, with threads:manage.")] = False
    mode: Annotated[Mode | None, Option("Only those in this mode.")] = None


class SetMode(OneThread, kw_only=True):
    mode: Annotated[Mode, Argument("Who answers: the agent, or with manual a person.")]


class ReplyInThread(OneThread, kw_only=True):
    text: Annotated[Words, Argument("What to say.")]


class ThreadSummary(Record, kw_only=True):
    id: str
    title: Annotated[str, About("Its first words.")]
    owner: str
    mode: Mode
    channel: Literal["text"] | None
    state: Literal["idle", "running", "waiting"]
    waiting_for: Annotated[str | None, About("An approval.")]
    created_at: Timestamp
    updated_at: Timestamp


class Thread(ThreadSummary, kw_only=True):
    usage: Annotated[Usage, About("Of all its turns.")]
    messages: list[Message]


class ThreadPage(Page, kw_only=True):
    data: list[ThreadSummary]


@operation("threads.list", "GET /api/threads", needs="threads:read", columns=("id", "state", "updatedAt", "title"))
def list_threads(ctx: Context, request: ListThreads) -> ThreadPage:
    """List your threads, newest first.

    Example: taikit threads list
    """
    if request.all and not ctx.caller.may("threads:manage"):
        raise Forbidden("listing everyone's threads needs threads:manage")
    mode = {None: "true", "agent": "taken_by IS NULL", "manual": "taken_by IS NOT NULL"}[request.mode]
    whose, parameters = ("true", []) if request.all else ("owner = ?", [ctx.principal])
    rows, meta = ctx.db.page(
        request, stored.COLUMNS, f"threads WHERE {whose} AND {mode}", parameters, newest_first=True
    )
    return ThreadPage(data=[_summary(ctx, stored.from_row(row)) for row in rows], meta=meta)


@operation("threads.show", "GET /api/threads/{id}", needs="threads:read")
def show_thread(ctx: Context, request: OneThread) -> Thread:
    """Show a thread, with its messages as the AI SDK's UI messages.

    Example: taikit threads show "$(taikit threads list --jq .data[0].id)"
    """
    with ctx.db.snapshot():
        thread = stored.find(ctx, request.id, or_managed=True)
        summary, messages = _summary(ctx, thread), stored.messages(ctx.db, thread.id)
    used = [message.metadata.usage for message in messages if message.metadata.usage]
    usage = Usage(input_tokens=sum(at.input_tokens for at in used), output_tokens=sum(at.output_tokens for at in used))
    return Thread(**asdict(summary), usage=usage, messages=messages)


@operation("threads.mode", "PUT /api/threads/{id}/mode", needs="threads:manage")
def set_mode(ctx: Context, request: SetMode) -> ThreadSummary:
    """Take a thread over, which stops its turn, or give it back to the agent. You are notified of what is said in it.

    Example: taikit threads mode "$(taikit threads list --jq .data[0].id)" manual
    """
    thread = stored.find(ctx, request.id, or_managed=True)
    thread.taken_by = ctx.principal if request.mode == "manual" else None
    ctx.db.update("threads", {"taken_by": thread.taken_by}, id=thread.id)
    if thread.taken_by and (turn := turns.live(ctx.db, thread.id)):
        turns.stop(ctx, turn, "a person took the thread over")
    return _summary(ctx, thread)


@operation("threads.reply", "POST /api/threads/{id}/reply", needs="threads:manage", creates=True)
def reply(ctx: Context, request: ReplyInThread) -> Message:
    """Answer in a thread that is in manual mode, in place of the agent.

    Example: taikit threads reply "$(taikit threads list --jq .data[0].id)" "I am looking into it."
    """
    thread = stored.find(ctx, request.id, or_managed=True)
    if thread.mode != "manual":
        raise Conflict(f"the agent answers in this thread: first run `taikit threads mode {thread.id} manual`")
    turns.require_none(ctx.db, thread.id)
    said = MessageMetadata(thread_id=thread.id, operator=principals.name_of(ctx.db, ctx.principal))
    message = Message(id=new_id("msg"), role="assistant", parts=[TextPart(text=request.text)], metadata=said)
    stored.add_message(ctx.db, thread.id, message)
    turns.tell_channel(ctx, Spoke(thread.id, request.text))
    return message


@operation("threads.delete", "DELETE /api/threads/{id}", needs="threads:write", destructive=True)
def delete_thread(ctx: Context, request: OneThread) -> Deleted:
    """Delete a thread, and stop its turn.

    Example: taikit threads delete "$(taikit threads list --jq .data[0].id)"
    """
    thread = stored.find(ctx, request.id, or_managed=True, to_end=True)
    if turn := turns.live(ctx.db, thread.id):
        turns.stop(ctx, turn, "its thread was deleted")
    ctx.db.run("DELETE FROM threads WHERE id = ?", thread.id)
    return Deleted(id=thread.id, deleted=True)


def _summary(ctx: Context, thread: StoredThread) -> ThreadSummary:
    turn = turns.live(ctx.db, thread.id)
    return ThreadSummary(
        id=thread.id,
        title=thread.title,
        owner=principals.name_of(ctx.db, thread.owner),
        mode=thread.mode,
        channel=thread.channel,
        state="idle" if turn is None else "waiting" if turn.state == "waiting" else "running",
        waiting_for=turn.waiting_for if turn else None,
        created_at=moment(thread.created_at),
        updated_at=moment(thread.updated_at),
    )
