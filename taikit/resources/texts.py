"""Templated text: a plain string, or `{content | id, kwargs}`. A message is rendered; an expression never is."""

import re
from typing import Annotated, Any

from msgspec import Meta, Struct

from taikit.context import Context
from taikit.core.errors import Invalid
from taikit.core.fields import About, Record, Shaped
from taikit.core.jq.pool import JqError
from taikit.resources import stored

MAX_TEXT = 262_144

ResourceId = Annotated[
    str,
    Shaped("(?!get$)[A-Za-z0-9][A-Za-z0-9_.-]{0,127}", "an id of up to 128 letters, digits and _ . -, other than get"),
]
Plain = Annotated[str, Meta(min_length=1, max_length=MAX_TEXT)]


class Templated(Record, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """Text with variables. It has `content` or `id`."""

    content: Annotated[Plain | None, About("The text itself.")] = None
    id: Annotated[ResourceId | None, About("The resource that holds it.")] = None
    kwargs: Annotated[dict[str, Any], About("A template's variables, or an expression's `$variables`.")] = {}


Text = Plain | Templated


class Program(Struct):
    """A jq expression, with the values of its variables."""

    source: str
    variables: dict[str, Any]

    def within(self, start: str = "", end: str = "") -> str:
        """For an input of `{variables, input}`. `start` and `end` stand around it."""
        bound = "".join(f".variables.{name} as ${name} | " for name in self.variables)
        return f"{bound}.input | {start}({self.source}\n){end}"

    def run(self, ctx: Context, document: Any, timeout: float, start: str = "", end: str = "") -> list[Any]:
        return ctx.jq.run(self.within(start, end), {"variables": self.variables, "input": document}, timeout)


def render(ctx: Context, text: Text, path: str) -> str:
    """A plain string stays as it is, so that nothing in it is ever taken for a template."""
    if isinstance(text, str):
        return text
    try:
        return ctx.templates.render(_content(ctx, text, path), text.kwargs)
    except JqError as error:
        raise Invalid.field(path, f"cannot be rendered: {error}", "template") from None


def program(ctx: Context, text: Text, path: str) -> Program:
    if isinstance(text, str):
        return Program(text, {})
    if not all(re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name) for name in text.kwargs):
        raise Invalid.field(f"{path}.kwargs", "must have names that jq variables can have")
    return Program(_content(ctx, text, path), text.kwargs)


def compiled(ctx: Context, text: Text, path: str) -> Program:
    found = program(ctx, text, path)
    # With no brackets around it, so that it cannot close ours.
    ctx.jq.require_program("".join(f"null as ${name} | " for name in found.variables) + found.source, path)
    ctx.jq.require_program(found.within(), path)
    return found


def _content(ctx: Context, text: Templated, path: str) -> str:
    if (text.content is None) == (text.id is None):
        raise Invalid.field(path, "must have one of content and id", "oneOf")
    if text.content is not None:
        return text.content
    resource = stored.get(ctx.db, text.id or "") if ctx.caller.may("resources:read") else None
    if resource is None:
        raise Invalid.field(f"{path}.id", "must be a resource that you may read: see `taikit resources list`")
    return resource.text
