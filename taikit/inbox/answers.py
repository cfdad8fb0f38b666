"""Holding an answer to its question, and a form's reactions."""

from typing import Annotated, Any

import msgspec

from taikit.context import Context
from taikit.core.errors import Conflict, Invalid
from taikit.core.fields import About, Record
from taikit.core.jq.pool import JqError
from taikit.inbox import asks
from taikit.inbox.questions import Question, StoredQuestion

SUBMIT = "submit"


class Reaction(Record, kw_only=True, forbid_unknown_fields=True):
    values: Annotated[dict[str, Any], About("The form's values, with any that were changed.")] = {}
    options: Annotated[dict[str, list[Any]], About("New choices, by field.")] = {}
    errors: Annotated[dict[str, str], About("What is wrong, by field.")] = {}


def vet(ctx: Context, found: StoredQuestion, answer: Any) -> None:
    """Outside a transaction, since a check may take a while. Call `record` in one afterwards."""
    if found.state != "pending":
        raise _too_late(found)
    check(ctx, found.question, answer, "answer")
    if found.question.on_react and (errors := _computed(ctx, found.question, SUBMIT, None, answer).errors):
        raise Invalid.of([(f"answer.{name}", "value", rule) for name, rule in errors.items()])


def record(ctx: Context, found: StoredQuestion, answer: Any) -> None:
    ctx.target = found.id
    if not asks.answer(ctx, found.id, answer):
        raise _too_late(found)


def check(ctx: Context, question: Question, answer: Any, path: str) -> None:
    if question.format == "text" and not (isinstance(answer, str) and answer.strip()):
        raise Invalid.field(path, "must be some text", "type")
    if question.format == "confirm" and not isinstance(answer, bool):
        raise Invalid.field(path, "must be true or false", "type")
    if question.format == "select" and answer not in question.options:
        raise Invalid.field(path, "must be one of the question's options", "enum")
    if question.schema is not None:
        from taikit.tools.arguments import checker

        checker(question.schema, name=path, searches=lambda pattern, text: _searches(ctx, pattern, text))(answer)


def check_patterns(ctx: Context, schema: Any) -> None:
    if isinstance(schema, dict) and isinstance(schema.get("pattern"), str):
        _searches(ctx, schema["pattern"], "")
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        check_patterns(ctx, part)


def react(ctx: Context, question: Question, event: str, field: str | None, values: dict[str, Any]) -> Reaction:
    """A field that is still empty is no error."""
    reaction = _computed(ctx, question, event, field, values) if question.on_react else Reaction()
    reaction.values = values | reaction.values
    try:
        check(ctx, question, reaction.values, "values")
    except Invalid as error:
        for path, keyword, rule in error.faults:
            if keyword != "required":
                reaction.errors.setdefault(path.removeprefix("values."), rule)
    return reaction


def _computed(ctx: Context, question: Question, event: str, field: str | None, values: Any) -> Reaction:
    assert question.on_react
    try:
        [output] = question.on_react.run(
            ctx, {"event": event, "field": field, "values": values}, ctx.settings.jq_timeout
        )
        return msgspec.convert(output, Reaction)
    except (JqError, ValueError):
        raise Invalid.field(
            "values", "made the form's onReact fail, or give something other than one reaction"
        ) from None


def _searches(ctx: Context, pattern: str, text: str) -> bool:
    """In a worker, since whoever asks chooses the pattern, and one can run for ever."""
    try:
        program = ". as [$pattern, $text] | $text | test($pattern)"
        return ctx.jq.run(program, [pattern, text], ctx.settings.jq_timeout) == [True]
    except JqError:
        raise Invalid.field("schema", "has a pattern that is not valid, or takes too long", "pattern") from None


def _too_late(found: StoredQuestion) -> Conflict:
    return Conflict(f"{found.id} is {'settled' if found.state == 'pending' else found.state} already")
