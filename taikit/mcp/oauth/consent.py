"""The page on which a person lets a client act for them."""

from typing import Annotated, Any

from taikit.access import limits, pages, principals
from taikit.context import Context
from taikit.core.fields import About, Sent
from taikit.core.operation import Content
from taikit.core.power import GLOBAL
from taikit.docs import lanes
from taikit.mcp.oauth import redirects
from taikit.mcp.oauth.scopes import WRITE, Scope


class ConsentForm(Sent, kw_only=True):
    ticket: Annotated[str | None, About("The page's hidden field.")] = None
    decision: Annotated[str | None, About("`approve`; anything else denies.")] = None
    scope: Annotated[list[str], About("The boxes that are ticked.")] = []


def ask(
    ctx: Context, about: Any, *, client: str, vouched_by: str | None, redirect: str, wanted: Scope, server: str
) -> Content:
    """`about` comes back from `pages.redeem`. `vouched_by` is the host that the client's name comes from."""
    limits.require_minter(ctx.caller)
    held = [lane for lane in lanes.in_use(ctx.db) if lane != GLOBAL and ctx.caller.holds(lane)]
    return pages.render(
        ctx,
        "mcp/oauth/consent.html",
        ticket=pages.ticket(ctx, about),
        client=client,
        vouched_by=vouched_by,
        destination=redirects.destination(redirect),
        is_local=redirects.is_local(redirect),
        redirect=redirect,
        person=principals.name_of(ctx.db, ctx.principal),
        server=server,
        offers_write=wanted.writes and ctx.caller.may("tools:call"),
        lanes=held,
        wanted_lanes=wanted.lanes,
    )


def given(ctx: Context, form: ConsentForm, wanted: Scope) -> Scope | None:
    """None if the person said no."""
    if form.decision != "approve":
        return None
    ticked = Scope.parse(form.scope, writes_by_default=False)
    return Scope(wanted.writes and WRITE in form.scope, tuple(filter(ctx.caller.holds, ticked.lanes)))
