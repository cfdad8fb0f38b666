"""The page on which a person decides one call."""

from typing import Annotated

import msgspec
from msgspec import Struct

from taikit.access import pages
from taikit.context import Context
from taikit.core.errors import Forbidden
from taikit.core.fields import About, Name, Sent
from taikit.core.operation import HTML, Content, operation
from taikit.guard import approvals
from taikit.guard.operations.approvals import Approval, Decide, Decision, Remember, ShowApproval


class OneApprovalPage(Sent, kw_only=True):
    id: Annotated[Name, About("The approval's id.")]


class DecisionForm(OneApprovalPage, kw_only=True):
    ticket: Annotated[str | None, About("The page's hidden field.")] = None
    decision: Annotated[str | None, About("`approve`; anything else denies.")] = None
    remember: Annotated[str | None, About("`exact` or `tool`, to hold for 30 days.")] = None


class Shown(Struct):
    approval_id: str


@operation("approvals.page", "GET /api/approvals/{id}/page", needs=None, protocol="page", media_type=HTML)
def page(ctx: Context, request: OneApprovalPage) -> Content:
    """Get the page on which a person who is signed in sees a parked call and its impact, and decides it.

    Example: curl http://127.0.0.1:8000/api/approvals/apr_0123/page
    """
    if sign_in := pages.sign_in_first(ctx):
        return sign_in
    approval: Approval = ctx.invoke("approvals.show", ShowApproval(id=request.id))["data"]
    asked = approval.request or None
    refusal = approval.refusal or None
    return pages.render(
        ctx,
        "guard/approval.html",
        approval=approval,
        request=asked,
        args=_legible(asked.args) if asked else "",
        outcome=_legible(approval.outcome) if approval.outcome else "",
        refusal=refusal,
        ticket=pages.ticket(ctx, Shown(approval.id)) if asked and not refusal else None,
    )


@operation(
    "approvals.submit", "POST /api/approvals/{id}/page", needs=None, protocol="page", redirects=True, media_type=HTML
)
def submit(ctx: Context, request: DecisionForm) -> Content:
    """Take that page's form.

    Example: curl -b cookies -d "ticket=$TICKET&decision=approve" "http://127.0.0.1:8000/api/approvals/$ID/page"
    """
    if pages.redeem(ctx, request.ticket, Shown).approval_id != request.id:
        raise Forbidden("this form is of another approval")
    remember = {"exact": Remember(reach="exact"), "tool": Remember(reach="tool")}.get(request.remember or "")
    approves = request.decision == "approve"
    # A denial would otherwise stand for good, which is not what "this call" says.
    is_away = (found := approvals.get(ctx.db, request.id)) and found.parked.presence == "away"
    briefly = None if approves or is_away else Remember(reach="exact", duration=ctx.settings.approval_lifetime)
    decision = Decision(approve=approves, remember=remember or briefly)
    ctx.invoke("approvals.decide", Decide(ids=[request.id], decision=decision))
    ctx.audited = True
    return Content(b"", HTML, (("Location", "page"),), 303)


def _legible(value: object) -> str:
    """With escapes for whatever would hide or reorder a part of what is being approved."""
    text = msgspec.json.format(msgspec.json.encode(value)).decode()
    return "".join(at if at.isprintable() or at == "\n" else at.encode("unicode_escape").decode() for at in text)
