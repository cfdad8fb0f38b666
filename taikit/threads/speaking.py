"""A user's message arrives, from any channel."""

from msgspec.structs import replace

from taikit.access import principals
from taikit.access.credentials import Standing
from taikit.agent import briefing, provider
from taikit.agent.transcript import Message
from taikit.context import Context
from taikit.core.caller import CHAT
from taikit.core.errors import Conflict
from taikit.inbox import notifications
from taikit.jobs.queue import Claim
from taikit.threads import stored, turns
from taikit.threads.stored import StoredThread


def hear(ctx: Context, thread: StoredThread, message: Message, context: str = "") -> tuple[str, Claim] | None:
    """Inside a transaction. Gives the turn that it begins and that turn's job; or None, if a person is to reply."""
    turns.require_none(ctx.db, thread.id)
    # The AI SDK sends a message again under its own id, after a failure and after a lost connection alike.
    is_repeat = stored.has_message(ctx.db, thread.id, message.id)
    if is_repeat and stored.messages(ctx.db, thread.id, room=1)[-1].metadata.error is None:
        raise Conflict("the thread has a message with that id already, and has dealt with it: read the thread")
    stored.add_message(ctx.db, thread.id, message)
    if thread.mode == "manual":
        title = f"{principals.name_of(ctx.db, thread.owner)} has written in {thread.id}"
        told = f"{title}. See `taikit threads show {thread.id}`, and answer with `taikit threads reply`."
        notifications.post(ctx, "message", thread.taken_by or thread.owner, title, told, about=thread.id)
        return None
    provider.require_model(ctx.settings)
    stored.add_reader(ctx.db, thread, ctx.caller.power)
    return turns.begin(ctx, thread, Standing.of(as_agent(ctx).caller), context)


def as_agent(ctx: Context) -> Context:
    """Consent is given to the key and the agent together, and not to the key alone."""
    caller = replace(ctx.caller, door=CHAT, via=CHAT, via_name="the agent")
    return replace(ctx, caller=briefing.for_model(caller, ctx.settings))
