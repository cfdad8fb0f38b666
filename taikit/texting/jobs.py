"""Texts that have come and texts that go, each in the order of its conversation."""

import re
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
from taikit.guard.deciders import refusal_to_decide
from taikit.guard.operations.approvals import Decide, Decision
from taikit.guard.requests import requests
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


@job("text-in", attempts=1, pool="turns", able=lambda settings: settings.model and settings.text_secret)
def take_text(ctx: Context, payload: Texted) -> None:
    """It is never tried again, since that could be a second turn."""
    with ctx.db.transaction():
        if link := links.redeem(ctx.db, payload.text, payload.phone):
            _say(ctx, link, payload.conversation, "This phone is linked to taikit. Text it what you want.")
            return
    link = links.find(ctx.db, phone=payload.phone)
    theirs = link and _as_its_owner(ctx, link)
    if not link or not theirs:
        return
    try:
        if re.fullmatch(r"\s*LINK\s+[A-Z2-9]{10}\s*", payload.text):
            raise NotFound("that code is wrong, used or expired")
        if not _decides(theirs, link, payload):
            _converse(theirs, link, payload)
    except (Conflict, Forbidden, NotFound, RateLimited, Unimplemented) as error:
        with ctx.db.transaction():
            _say(ctx, link, payload.conversation, f"That did not work: {error.message}")


@job("text-out", pool="sending")
def pass_on(ctx: Context, payload: Spoke) -> None:
    conversation, text = links.conversation(ctx.db, thread_id=payload.thread_id), payload.text
    link = conversation and links.find(ctx.db, phone=conversation.phone)
    if not conversation or not link or not (theirs := _as_its_owner(ctx, link)):
        return
    if approval := approvals.get(ctx.db, payload.approval_id or ""):
        how = "Someone else has to approve that. Reply NO to call it off."
        how = how if refusal_to_decide(theirs, approval.id) else "Reply YES or NO."
        text = "\n".join([text, *(each.summary for each in requests(theirs, [approval])[0].impact), how])
    with ctx.db.transaction():
        _say(ctx, link, conversation.name, text, payload.approval_id)


@job("text-piece", pool="sending", able=lambda settings: settings.text_secret)
def send_piece(ctx: Context, payload: Piece) -> None:
    link = links.find(ctx.db, phone=payload.phone)
    if link is None or link.owner != payload.owner:
        return
    began = now()
    carrier.send(ctx, payload.id, payload.phone, payload.conversation, payload.text)
    if payload.approval_id:
        with ctx.db.transaction():
            asked = {"approval_id": payload.approval_id, "asked_at": began}
            ctx.db.update("conversations", asked, phone=payload.phone, name=payload.conversation)


def _as_its_owner(ctx: Context, link: PhoneLink) -> Context | None:
    """To hold the phone is to be whoever linked it, signed in."""
    caller = credentials.as_it_stands(ctx.db, ctx.settings, link.caller)
    if caller is None or not caller.may("threads:write"):
        return None
    return replace(ctx, caller=replace(caller, credential="login") if caller.key else caller)


def _say(ctx: Context, link: PhoneLink, conversation: str, text: str, approval_id: str | None = None) -> None:
    """An approval counts as sent with the last piece of it."""
    pieces = carrier.pieces(text)
    for number, piece in enumerate(pieces, 1):
        asks = approval_id if number == len(pieces) else None
        payload = Piece(new_id("msg"), link.phone, link.owner, conversation, piece, asks)
        queue.enqueue(ctx, "text-piece", payload, ordering_key=f"to {link.phone}")


def _decides(ctx: Context, link: PhoneLink, texted: Texted) -> bool:
    """Only the ask that was sent to this very conversation, before this text came."""
    approve = _ANSWERS.get(texted.text.strip().rstrip(".!").lower())
    if approve is None:
        return False
    # The carrier may have handed the ask over, and brought the answer, before its sending is recorded.
    sending = "SELECT 1 FROM jobs WHERE ordering_key = ? AND state = 'running' AND due_at > ?"
    while ctx.db.row(sending, f"to {link.phone}", now()):
        time.sleep(0.05)
    sent = links.conversation(ctx.db, phone=link.phone, name=texted.conversation)
    approval = sent and approvals.get(ctx.db, sent.approval_id or "")
    if not sent or not approval or not approval.is_waiting or texted.arrived_at < (sent.asked_at or 0):
        return False
    if approve or not refusal_to_decide(ctx, approval.id):
        past_reloads(
            lambda: ctx.invoke("approvals.decide", Decide(ids=[approval.id], decision=Decision(approve=approve)))
        )
        return True
    with ctx.db.transaction():
        if turn := turns.live(ctx.db, sent.thread_id):
            _call_off(ctx, link, texted, turn)
    return True


def _call_off(ctx: Context, link: PhoneLink, texted: Texted, turn: turns.StoredTurn) -> None:
    turns.stop(ctx, turn, "the user did not say yes")
    _say(ctx, link, texted.conversation, "That request is called off.")


def _converse(ctx: Context, link: PhoneLink, texted: Texted) -> None:
    """A text steers a turn that is at work, and takes the place of one that waits for an answer."""
    db, words = ctx.db, TextPart(text=texted.text)
    while True:
        with db.transaction():
            known = links.conversation(db, phone=link.phone, name=texted.conversation)
            if not (thread := known and stored.get(db, known.thread_id)):
                thread = stored.create(db, link.owner, texted.text, "text")
                db.insert("conversations", {"thread_id": thread.id, "phone": link.phone, "name": texted.conversation})
            turn = turns.live(db, thread.id)
            approval = turn and approvals.get(db, turn.waiting_for or "")
            if turn and approval and approval.is_waiting:
                _call_off(ctx, link, texted, turn)
            elif turn and turns.steer(db, turn, SteeringPart(id=new_id("msg"), parts=[words])):
                return
            if turns.live(db, thread.id) is None:
                begun = speaking.hear(ctx, thread, Message(id=new_id("msg"), role="user", parts=[words]), BY_TEXT)
                break
        time.sleep(0.1)
    if begun:
        runner.run(ctx, begun[1])
