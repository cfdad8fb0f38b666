"""Answer the questions that scripts, agents and automations ask."""

from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta

from taikit.access import principals, tokens
from taikit.access.tokens import Token
from taikit.audit import trail
from taikit.connections import cipher
from taikit.context import Context
from taikit.core.clock import now, seconds
from taikit.core.errors import Conflict, Forbidden, Invalid, NotFound, RateLimited
from taikit.core.fields import Argument, Expression, Name, Option, Request, Shaped
from taikit.core.operation import operation
from taikit.core.page import Page, PageRequest
from taikit.core.settings import Span
from taikit.inbox import answers, asks, media, notifications, questions
from taikit.inbox.answers import Reaction
from taikit.inbox.media import NewAttachment
from taikit.inbox.questions import PERSON_KIND, Format, Question, StoredQuestion
from taikit.inbox.showing import PLACEHOLDER, Interaction, callback_url_of, shown
from taikit.resources import texts
from taikit.resources.texts import Text
from taikit.store.database import as_text

MAX_WAITING = 100
LONGEST = "90d"

_ON_REACT = Expression(
    label="form",
    blurb="What has just happened in the form.",
    keys={"event": "Such as change; submit for the answer.", "field": "Where it happened.", "values": "As they stand."},
    returns="One object with any of values, options and errors, each by field.",
    caveats=["An answer is refused if it gives errors for submit."],
    sample={"event": "change", "field": "region", "values": {"region": "eu"}},
)


class Ask(Request, kw_only=True):
    question: Annotated[Text, Argument("A plain string, or {content | id, kwargs} to render.")]
    format: Annotated[Format | None, Option("By default as options, schema or link suggest, else text.")] = None
    options: Annotated[list[Name], Meta(max_length=200), Option("A choice, for select.", "--option")] = []
    schema: Annotated[dict[str, Any] | None, Option("A JSON Schema of the answer, for form or external.")] = None
    link: Annotated[
        Annotated[str, Shaped("https?://[!-~]{1,2040}", "an http:// or https:// address")] | None,
        Option(f"For external: where the person goes. {PLACEHOLDER} in it is filled in.", metavar="URL"),
    ] = None
    to: Annotated[Name | None, Option("The person who is to answer, by id or name.")] = None
    timeout: Annotated[Span, Option(f"How long it waits, up to {LONGEST}.", metavar="DURATION")] = "1d"
    default: Annotated[Any, Option("The answer, if nobody gives one in time.", metavar="VALUE")] = UNSET
    callback: Annotated[bool, Option("Give an address at which anyone can answer it; external always has one.")] = False
    on_react: Annotated[Text | None, Option("For form: what a mid-form event gives.", metavar="JQ"), _ON_REACT] = None
    attachments: Annotated[list[NewAttachment], Meta(max_length=10), Option("Files to show: [{name, data}].")] = []


class OneInteraction(Request, kw_only=True):
    id: Annotated[Name, Argument("The question's id.")]


class Answer(OneInteraction, kw_only=True):
    answer: Annotated[Any, Argument("Text, yes or no, an option, or a form's JSON.", metavar="VALUE")]


class React(OneInteraction, kw_only=True):
    event: Annotated[Name, Option("What happened.")] = "change"
    field: Annotated[Name | None, Option("The field in which it did.")] = None
    values: Annotated[dict[str, Any], Option("The form as it stands.")] = {}


class ListInteractions(PageRequest, kw_only=True):
    all: Annotated[bool, Option("Those that are settled too.")] = False


class InteractionPage(Page, kw_only=True):
    data: list[Interaction]


@operation("ask", "POST /api/interactions", needs="inbox:write", creates=True, batched=True, upload=True, mcp=True)
def ask(ctx: Context, request: Ask) -> Interaction:
    """Ask a person a question. It returns at once, and interactions_show gives the answer when there is one.

    Example: taikit ask "Which region?" --option eu --option us --timeout 1h --default eu
    """
    question, lifetime = question_of(ctx, request), seconds(request.timeout)
    person = principals.find(ctx.db, request.to) if request.to else None
    if person and person.kind != PERSON_KIND:
        raise Invalid.field("to", f"must be a principal of the kind {PERSON_KIND}")
    if lifetime > seconds(LONGEST):
        raise Invalid.field("timeout", f"must be at most {LONGEST}")
    with trail.change(ctx):
        waiting = f"SELECT count(*) FROM {questions.SOURCE} WHERE asks.owner = ? AND {asks.WAITING}"
        if ctx.db.value(waiting, ctx.principal, now()) >= MAX_WAITING:
            raise RateLimited(f"{MAX_WAITING} of your questions are waiting already: cancel some")
        ctx.target = ask_id = asks.ask(ctx.db, "ask", ctx.principal, lifetime)
        question.attachments = [media.store(ctx.db, ask_id, upload) for upload in request.attachments]
        ticket = None
        if request.callback or question.format == "external":
            ticket = tokens.issue(ctx.db, "ticket", Token(ctx.principal, ask_id, now() + lifetime))
            if PLACEHOLDER in (question.link or ""):
                question.ticket = cipher.seal(ctx.settings, ask_id, ticket.encode())
        ctx.db.insert(
            "questions", {"id": ask_id, "recipient": person and person.id, "cancelled": 0, "body": as_text(question)}
        )
        asked = shown(ctx, _visible(ctx, ask_id))
        told = f"{question.text}\nAnswer with `taikit inbox`, or `taikit interactions answer {ask_id}`."
        notifications.post(
            ctx,
            "question",
            person.id if person else ctx.principal,
            f"{asked.asked_by} asks: {question.text}",
            told,
            about=ask_id,
        )
    asked.callback_url = callback_url_of(ctx, ticket) if ticket else UNSET
    return asked


@operation(
    "interactions.list",
    "GET /api/interactions",
    needs="credential",
    columns=("id", "state", "askedBy", "format", "question"),
)
def list_interactions(ctx: Context, request: ListInteractions) -> InteractionPage:
    """List the questions that wait, oldest first: your own, and those that you may answer.

    Example: taikit interactions list
    """
    where, parameters = questions.seen_by(ctx)
    if not request.all:
        where, parameters = f"{where} AND {asks.WAITING}", [*parameters, now()]
    rows, meta = ctx.db.page(request, questions.COLUMNS, f"{questions.SOURCE} WHERE {where}", parameters)
    return InteractionPage(data=[shown(ctx, questions.from_row(row)) for row in rows], meta=meta)


@operation("interactions.show", "GET /api/interactions/{id}", needs="credential", mcp=True)
def show_interaction(ctx: Context, request: OneInteraction) -> Interaction:
    """Show a question that was asked of a person, and its answer if it has one.

    Example: taikit interactions show "$(taikit interactions list --jq .data[0].id)"
    """
    return shown(ctx, _visible(ctx, request.id))


@operation("interactions.answer", "POST /api/interactions/{id}/answer", needs="credential", batched=True)
def answer(ctx: Context, request: Answer) -> Interaction:
    """Answer a question. The first valid answer wins.

    Example: taikit interactions answer "$(taikit ask "Deploy?" --confirm)" yes
    """
    found = _answerable(ctx, request.id)
    answers.vet(ctx, found, request.answer)
    with trail.change(ctx):
        answers.record(ctx, found, request.answer)
    return shown(ctx, _visible(ctx, found.id))


@operation("interactions.react", "POST /api/interactions/{id}/react", needs="credential", mutates=False)
def react(ctx: Context, request: React) -> Reaction:
    """Tell a form of an event, and get its new values, options and errors. Nothing is answered or stored.

    Example: taikit interactions react "$(taikit ask Size --schema '{"type": "object"}')" --values '{"n": 1}'
    """
    found = _answerable(ctx, request.id)
    if found.question.format != "form" or found.state != "pending":
        raise Conflict("only a form that still waits can react")
    return answers.react(ctx, found.question, request.event, request.field, request.values)


@operation("interactions.cancel", "POST /api/interactions/{id}/cancel", needs="credential")
def cancel(ctx: Context, request: OneInteraction) -> Interaction:
    """Cancel a question that you asked or may answer. Its default does not apply.

    Example: taikit interactions cancel "$(taikit interactions list --jq .data[0].id)"
    """
    found = _visible(ctx, request.id)
    ctx.target = found.id
    if not questions.may_answer(ctx, found) and not (found.owner == ctx.principal and ctx.caller.may("inbox:write")):
        raise Forbidden("only its asker, or a person who may answer it, cancels a question")
    if not questions.cancel(ctx.db, found.id):
        raise Conflict(f"{found.id} is {found.state} already")
    asks.tell_waiters(ctx, found.id)
    return shown(ctx, _visible(ctx, found.id))


def question_of(ctx: Context, request: Ask) -> Question:
    suggested: Format = (
        "external" if request.link else "form" if request.schema else "select" if request.options else "text"
    )
    kind = request.format or suggested
    for name, is_right in {
        "options": (kind == "select") == bool(request.options),
        "schema": kind == "external" or (kind == "form") == (request.schema is not None),
        "link": kind == "external" or request.link is None,
        "onReact": kind == "form" or request.on_react is None,
    }.items():
        if not is_right:
            raise Invalid.field(name, f"is missing, or does not go with the format {kind}")
    if request.schema is not None:
        from taikit.tools.arguments import check_schema

        check_schema(request.schema, "schema")
        if b'"patternProperties":' in msgspec.json.encode(request.schema):
            raise Invalid.field("schema", "must name its fields, and so have no patternProperties")
        answers.check_patterns(ctx, request.schema)
    question = Question(
        text=texts.render(ctx, request.question, "question"),
        format=kind,
        options=list(dict.fromkeys(request.options)),
        schema=request.schema,
        link=request.link,
        default=request.default,
        on_react=None if request.on_react is None else texts.compiled(ctx, request.on_react, "onReact"),
        key=ctx.caller.key,
        via_name=ctx.caller.via_name,
    )
    if request.default is not UNSET:
        answers.check(ctx, question, request.default, "default")
    return question


def _visible(ctx: Context, question_id: str) -> StoredQuestion:
    found = questions.get(ctx.db, question_id)
    if found is None or not (ctx.principal in (found.owner, found.recipient) or questions.may_answer(ctx, found)):
        raise NotFound("no question of yours has that id: see `taikit interactions list`")
    return found


def _answerable(ctx: Context, question_id: str) -> StoredQuestion:
    found = _visible(ctx, question_id)
    if not questions.may_answer(ctx, found):
        raise Forbidden(
            "a question is answered by a person, signed in or with a claimed key, and never by the key that asked"
        )
    return found
