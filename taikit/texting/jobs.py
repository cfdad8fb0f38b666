"""Texts that have come and texts that go, each in the order of its conversation."""

import time

from msgspec import Struct
from msgspec.structs import replace

from taikit.access import credentials
from taikit.agent.transcript import Message, SteeringPart, TextPart
from taikit.context import Context
from taikit.core.clock import now
from taikit.core.errors import Conflict, Forbidden, NotFound, RateLimited, Unimplemented
from taikit.core.ids import new_id
from taikit.core.job import job
from taikit.core.patience import past_reloads
from taikit.guard import approvals
from taikit.guard.operations.approvals import Decide, Decision, requests
from taikit.jobs import queue, runner
from taikit.texting import carrier, links
from taikit.texting.links import PhoneLink
from taikit.threads import speaking, stored, turns
from taikit.threads.turns import Spoke

BY_TEXT = "The user is on a phone, and reads your answer as a text message: use a few plain sentences, and no Markdown."

_ANSWERS = {"yes": True, "y": True, "no": False, "n": False}


class Texted(Struct):
    phone: str
    conversation: str
    text: str
    arrived_at: float


class Piece(Struct):
    id: str
    phone: str
    owner: str
    conversation: str
    text: str
    approval_id: str | None


@job("text-in", attempts=1, pool="turns")
def take_text(ctx: Context, payload: Texted) -> None:
    """It is never tried again, since that could be a second turn."""
    with ctx.db.transaction():
        if link := links.redeem(ctx.db, payload.text, payload.phone, payload.conversation):
            _say(ctx, link, "This phone is linked to taikit. Text it what you want.")
            return
    link = links.find(ctx.db, phone=payload.phone)
    caller = link and credentials.as_it_stands(ctx.db, ctx.settings, link.caller)
    if not link or not caller or not caller.may("threads:write"):
        return
    # To hold the phone is to be the person who linked it, signed in.
    theirs = replace(ctx, caller=replace(caller, credential="login") if caller.key else caller)
    try:
        if not _decides(theirs, link, payload):
            _converse(replace(ctx, caller=caller), link, payload)
    except (Conflict, Forbidden, NotFound, RateLimited, Unimplemented) as error:
        with ctx.db.transaction():
            _say(ctx, link, f"That did not work: {error.message}")


@job("text-out", pool="notices")
def pass_on(ctx: Context, payload: Spoke) -> None:
    link, text = links.find(ctx.db, thread_id=payload.thread_id), payload.text
    if link is None:
        return
    if approval := approvals.get(ctx.db, payload.approval_id or ""):
        caller = credentials.as_it_stands(ctx.db, ctx.settings, link.caller)
        impact = requests(replace(ctx, caller=caller), [approval])[0].impact if caller else []
        text = "\n".join([f"May I run {text}?", *(each.summary for each in impact), "Reply YES or NO."])
    with ctx.db.transaction():
        _say(ctx, link, text, payload.approval_id)


@job("text-piece", pool="notices")
def send_piece(ctx: Context, payload: Piece) -> None:
    link = links.find(ctx.db, phone=payload.phone)
    if link is None or link.owner != payload.owner:
        return
    began = now()
    carrier.send(ctx, payload.id, payload.phone, payload.conversation, payload.text)
    if payload.approval_id:
        with ctx.db.transaction():
            sent_to = {"phone": payload.phone, "conversation": payload.conversation}
            ctx.db.update("phones", {"approval_id": payload.approval_id, "asked_at": began}, **sent_to)


def _say(ctx: Context, link: PhoneLink, text: str, approval_id: str | None = None) -> None:
    """An approval counts as sent with the last piece of it."""
    pieces = carrier.pieces(text)
    for number, piece in enumerate(pieces, 1):
        asks = approval_id if number == len(pieces) else None
        payload = Piece(new_id("msg"), link.phone, link.owner, link.conversation, piece, asks)
        queue.enqueue(ctx, "text-piece", payload, ordering_key=f"to {link.phone}")


def _decides(ctx: Context, link: PhoneLink, texted: Texted) -> bool:
    """Only the ask that was sent to this very conversation, before this text came."""
    approve = _ANSWERS.get(texted.text.strip().rstrip(".!").lower())
    if approve is None or texted.conversation != link.conversation:
        return False
    # The carrier may have handed the ask over, and brought the answer, before its sending is recorded.
    while ctx.db.row(
        "SELECT 1 FROM jobs WHERE ordering_key = ? AND state = 'running' AND due_at > ?", f"to {link.phone}", now()
    ):
        time.sleep(0.05)
    link = links.find(ctx.db, phone=link.phone) or link
    approval = approvals.get(ctx.db, link.approval_id or "")
    if approval is None or not approval.is_waiting or texted.arrived_at < (link.asked_at or 0):
        return False
    past_reloads(lambda: ctx.invoke("approvals.decide", Decide(ids=[approval.id], decision=Decision(approve=approve))))
    return True


def _converse(ctx: Context, link: PhoneLink, texted: Texted) -> None:
    """A text steers a turn that is at work, and takes the place of one that waits for an answer."""
    db, words = ctx.db, TextPart(text=texted.text)
    while True:
        with db.transaction():
            thread = stored.get(db, link.thread_id or "") if texted.conversation == link.conversation else None
            if thread is None:
                thread, link.conversation = stored.create(db, link.owner, texted.text, "text"), texted.conversation
                moved = {"thread_id": thread.id, "conversation": link.conversation, "approval_id": None}
                db.update("phones", moved, phone=link.phone)
            turn = turns.live(db, thread.id)
            approval = turn and approvals.get(db, turn.waiting_for or "")
            if turn and approval and approval.is_waiting:
                turns.stop(ctx, turn, "the user wrote something else")
            elif turn and turns.steer(db, turn, SteeringPart(id=new_id("msg"), parts=[words])):
                return
            if turns.live(db, thread.id) is None:
                begun = speaking.hear(ctx, thread, Message(id=new_id("msg"), role="user", parts=[words]), BY_TEXT)
                break
        time.sleep(0.1)
    if begun:
        runner.run(ctx, begun[1])
