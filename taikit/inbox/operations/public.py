"""What an address alone opens: answering by a ticket, and attachments."""

import re
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from taikit.access import pages, tokens
from taikit.audit import trail
from taikit.context import Context
from taikit.core.errors import Invalid, NotFound
from taikit.core.fields import About, Body, Header, Sent
from taikit.core.operation import FORM, HTML, JSON, Content, operation
from taikit.core.payloads import read_payload
from taikit.inbox import answers, media, questions
from taikit.inbox.media import MEDIA_ID_PATTERN, MEDIA_ROUTE_PREFIX
from taikit.inbox.questions import StoredQuestion
from taikit.inbox.showing import CALLBACK


class Ticketed(Sent, kw_only=True):
    ticket: Annotated[str, About("The end of a question's callbackUrl.")]


class AnswerByTicket(Ticketed, kw_only=True):
    body: Annotated[bytes, Body("`{answer}`. For the format external, any other JSON value or form is the answer.")]
    content_type: Annotated[str, Header("Content-Type", "JSON, or a form.")] = ""
    accept: Annotated[str, Header("Accept", "With text/html, the reply is a page.")] = ""


class OneAttachment(Sent, kw_only=True):
    id: Annotated[str, About("The attachment's id.")]


@operation("interactions.callback-page", f"GET {CALLBACK}{{ticket}}", needs=None, protocol="page", media_type=HTML)
def callback_page(ctx: Context, request: Ticketed) -> Content:
    """Get a page that shows the question. It never answers, whatever its query, so a link's preview is harmless.

    Example: curl "$(taikit ask "Deploy?" --confirm --callback --jq .data.callbackUrl | sed 's|.*/api|http://127.0.0.1:8000/api|')"
    """
    return _page(ctx, _ticketed(ctx, request.ticket))


@operation(
    "interactions.callback", f"POST {CALLBACK}{{ticket}}", needs=None, protocol="raw", batched=True, media_type=JSON
)
def callback(ctx: Context, request: AnswerByTicket) -> Content:
    """Answer a question by its ticket, with no key.

    Example: curl -d '{"answer": true}' "$(taikit ask "Deploy?" --confirm --callback --jq .data.callbackUrl | sed 's|.*/api|http://127.0.0.1:8000/api|')"
    """
    found = _ticketed(ctx, request.ticket)
    ctx.caller = replace(ctx.caller, credential="link")
    is_browser = HTML in request.accept and request.content_type.startswith(FORM)
    try:
        given = _answer_in(ctx, request, found)
        answers.vet(ctx, found, given)
    except Invalid as error:
        if not is_browser:
            raise
        ctx.audited = True
        return replace(_page(ctx, found, error.message), status=422)
    with trail.change(ctx):
        answers.record(ctx, found, given)
    if is_browser:
        return _page(ctx, _ticketed(ctx, request.ticket))
    return Content.json({"data": {"id": found.id, "state": "answered"}})


@operation("interactions.media", f"GET {MEDIA_ROUTE_PREFIX}{{id}}", needs=None, protocol="raw", media_type="*/*")
def attachment(ctx: Context, request: OneAttachment) -> Content:
    """Get an attachment. Only plain text and common images are shown, and the rest is downloaded.

    Example: curl "http://127.0.0.1:8000$(echo 1 >a.txt; taikit ask Look --attach a.txt --jq .data.attachments[0].url)"
    """
    if re.fullmatch(MEDIA_ID_PATTERN, request.id) and (found := media.served(ctx.db, request.id)):
        return found
    raise NotFound("no attachment has that id")


def _ticketed(ctx: Context, ticket: str) -> StoredQuestion:
    token = tokens.find(ctx.db, "ticket", ticket)
    if token and (found := questions.get(ctx.db, token.family)):
        return found
    raise NotFound("that address has expired, or is unknown")


def _answer_in(ctx: Context, request: AnswerByTicket, found: StoredQuestion) -> Any:
    sent, kind = read_payload(request.body, request.content_type, ctx.settings.max_body_depth), found.question.format
    if kind == "external" and not (isinstance(sent, dict) and sent.keys() == {"answer"}):
        return sent
    if not (isinstance(sent, dict) and "answer" in sent):
        raise Invalid.field("answer", "is required", "required")
    # A form has only text.
    if kind in ("confirm", "form") and isinstance(sent["answer"], str) and not request.body.lstrip().startswith(b"{"):
        try:
            return msgspec.json.decode(sent["answer"])
        except (ValueError, RecursionError):
            raise Invalid.field("answer", "must be JSON", "type") from None
    return sent["answer"]


def _page(ctx: Context, found: StoredQuestion, problem: str = "") -> Content:
    schema = msgspec.json.format(msgspec.json.encode(found.question.schema)).decode()
    return pages.render(
        ctx, "inbox/question.html", question=found.question, state=found.state, schema=schema, problem=problem
    )
