"""The plain pages on which a person signs in and decides. What they show is escaped, and none can be framed."""

import functools
import os
import re
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from taikit.access import credentials, providers, tokens
from taikit.context import Context
from taikit.core.caller import OPERATOR
from taikit.core.errors import Forbidden, Unauthorized
from taikit.core.late import base64, hashlib
from taikit.core.operation import HTML, Content

if TYPE_CHECKING:
    from jinja2 import Environment

About = TypeVar("About")

FORM_SECONDS = 3600

# Chromium holds a form's redirect to form-action too, which would strand a consent on its way to the client.
_CLOSED = "default-src 'none'; img-src data:; base-uri 'none'; frame-ancestors 'none'; connect-src 'self'"


def render(ctx: Context, template: str, **values: Any) -> Content:
    """`template` is a path under the package."""
    # Links are relative, so that they hold under a proxy's prefix and without it.
    root = "../" * (ctx.table.entry(ctx.operation).route.pattern.count("/") - 1)
    return rendered(template, root=root, **values)


def rendered(template: str, **values: Any) -> Content:
    page = _templates().get_template(template).render(values).encode(errors="replace")
    headers = {
        "Content-Security-Policy": "; ".join([_CLOSED, *hashes_of_inline(page)]),
        "X-Frame-Options": "DENY",
        "Referrer-Policy": "same-origin",
    }
    return Content(page, f"{HTML}; charset=utf-8", tuple(headers.items()))


def hashes_of_inline(page: bytes) -> list[str]:
    """The directives that allow a page's one script and one style, and no other."""
    return [
        f"{tag.decode()}-src 'sha256-{base64.b64encode(hashlib.sha256(text).digest()).decode()}'"
        for tag, text in re.findall(rb"<(script|style)>(.*?)</\1>", page, re.DOTALL)
    ]


def sign_in_first(ctx: Context) -> Content | None:
    """For a browser that is not signed in: the login page, which then loads this address again."""
    if ctx.caller.principal:
        return None
    if ctx.caller.credential:
        raise Unauthorized("that key is not valid: copy it again")
    return login(ctx, returning=True)


def login(ctx: Context, *, returning: bool = False, came_from: str | None = None) -> Content:
    """`came_from` is the provider that has sent the browser back."""
    labels = {name: provider.label for name, provider in providers.offered().items()}
    return render(ctx, "access/login.html", returning=returning, came_from=came_from, providers=labels)


def ticket(ctx: Context, about: Any) -> str:
    """A form's hidden field. It works once, for this sign-in, and holds what the page showed, so none of that is
    taken from the browser."""
    with ctx.db.transaction(durable=False):
        details = {"about": about, "form": type(about).__name__, "login": tokens.digest(ctx.login or "")}
        return credentials.issue_under(ctx, "form", ctx.principal, FORM_SECONDS, via=None, chain=None, **details)[0]


def redeem(ctx: Context, secret: str | None, kind: type[About]) -> About:
    """Inside a transaction."""
    form = tokens.spend(ctx.db, "form", secret or "") if ctx.caller.principal else None
    ours = (ctx.caller.principal, ctx.caller.key or OPERATOR, kind.__name__, tokens.digest(ctx.login or ""))
    if form is None or (form.principal_id, form.family, form.details["form"], form.details["login"]) != ours:
        raise Forbidden("this form is used, has expired, or is of another sign-in: go back, and load it again")
    return msgspec.convert(form.details["about"], kind)


@functools.cache
def _templates() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    loader = FileSystemLoader(os.path.dirname(os.path.dirname(__file__)))
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
