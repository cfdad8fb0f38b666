"""Decide the calls that wait for a person."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType

from taikit.context import Context
from taikit.core.caller import CHAT
from taikit.core.clock import DURATION, now, seconds
from taikit.core.errors import Conflict
from taikit.core.fields import About, Argument, Name, Option, Record, Request, Revoked, Shaped
from taikit.core.ids import new_id
from taikit.core.operation import operation
from taikit.core.page import Page, PageRequest, page_of
from taikit.guard import approvals, grants
from taikit.guard.approvals import State, StoredApproval
from taikit.guard.call import Outcome
from taikit.guard.deciders import refusal_to_decide, require_may_decide, sees, visible
from taikit.guard.grants import StoredGrant
from taikit.guard.requests import ApprovalRequest, requests
from taikit.inbox import asks
from taikit.store.database import among
from taikit.tools import stored

STANDING = "standing"
FOR_EVER = 1e11


class Remember(Record, kw_only=True, forbid_unknown_fields=True):
    reach: Annotated[Literal["tool", "exact"], About("Any arguments, or these alone.")]
    duration: Annotated[str, Shaped(f"{DURATION}|{STANDING}", f"a duration such as 12h, or {STANDING}")] = "30d"


class Decision(Record, kw_only=True, forbid_unknown_fields=True):
    approve: bool
    remember: Annotated[Remember | None, About("Make a grant of a yes, or widen or limit a no.")] = None


class Decide(Request, kw_only=True):
    ids: Annotated[
        list[Name], Meta(min_length=1, max_length=200), Argument("The approvals, or sets of them.", metavar="ID")
    ]
    decision: Annotated[Decision, Option("{approve, remember?: {reach, duration}}")]


class ListApprovals(PageRequest, kw_only=True):
    denials: Annotated[bool, Option("List the denials that stand, and not what waits.")] = False
    skip_impact: Annotated[bool, Option("Leave their impact out, and so look at no file.")] = False


class OneApproval(Request, kw_only=True):
    id: Annotated[Name, Argument("The approval's id.")]


class ShowApproval(OneApproval, kw_only=True):
    skip_impact: Annotated[bool, Option("Leave its impact out, and so look at no file.")] = False


class Approval(Record, kw_only=True):
    id: str
    state: Annotated[State, About("`pending` with no request means that it is approved, and running.")]
    request: ApprovalRequest | UnsetType = UNSET
    refusal: Annotated[str, About("If it waits, and you may not decide it: why.")] | UnsetType = UNSET
    outcome: Outcome | UnsetType = UNSET


class ApprovalPage(Page, kw_only=True):
    data: list[ApprovalRequest]


class Decided(Record, kw_only=True):
    ids: list[str]
    grants: Annotated[list[str], About("The ids of those that it made.")]


@operation(
    "approvals.list", "GET /api/approvals", needs="credential", columns=("id", "principal", "risk", "args", "summary")
)
def list_approvals(ctx: Context, request: ListApprovals) -> ApprovalPage:
    """List the calls that wait, oldest first: your own, and those that you may decide.

    Example: taikit approvals list
    """
    theirs = None if ctx.caller.may("approvals:decide") else ctx.principal
    where = f"{'a.denies_until > ?' if request.denials else asks.WAITING} AND a.owner = coalesce(?, a.owner)"
    rows = ctx.db.rows(
        f"SELECT a.id, a.owner, a.tool FROM {approvals.SOURCE} WHERE {where} ORDER BY asks.position", now(), theirs
    )
    ids, meta = page_of(request, [row[0] for row in rows if sees(ctx.caller, row[1], row[2])])
    found = approvals.select(ctx.db, "a.id IN ? ORDER BY asks.position", among(ids))
    return ApprovalPage(data=requests(ctx, found, with_impact=not request.skip_impact), meta=meta)


@operation("approvals.show", "GET /api/approvals/{id}", needs="credential")
def show_approval(ctx: Context, request: ShowApproval) -> Approval:
    """Show where a parked call stands: pending, executed with its outcome, declined or expired.

    Example: taikit approvals show "$(taikit approvals list --jq .data[0].id)"
    """
    found = visible(ctx, request.id)
    waiting = requests(ctx, [found], with_impact=not request.skip_impact)[0] if found.is_waiting else UNSET
    refusal = (found.is_waiting and refusal_to_decide(ctx, found.id)) or UNSET
    return Approval(id=found.id, state=found.state, request=waiting, refusal=refusal, outcome=found.outcome or UNSET)


@operation("approvals.decide", "POST /api/approvals/decide", needs="credential")
def decide(ctx: Context, request: Decide) -> Decided:
    """Approve or deny calls, all of them or none. Each that is approved then runs, once.

    It takes the permission approvals:decide, or the caller's own principal signed in with another key. A call is
    never decided by the key that made it, or by one that this minted.

    Example: taikit approvals decide "$(taikit approvals list --jq .data[0].id)" --decision '{"approve": false}'
    """
    ids = list(dict.fromkeys(each for named in request.ids for each in _members(ctx, named)))
    decision = request.decision
    if all(each.startswith("apr_") for each in ids):
        ctx.target = f"{'approved' if decision.approve else 'denied'} {', '.join(ids)}"
    made, found = [], [visible(ctx, each) for each in ids]
    for approval in found:
        require_may_decide(ctx, approval)
        if not approval.is_waiting:
            raise Conflict(
                f"{approval.id} is {'expired' if approval.approved is None else 'decided already'}, so none was decided"
            )
    # What an answer sets off may withdraw another of these, so each is marked before any is answered.
    for approval in found:
        made += (_approve if decision.approve else _deny)(ctx, approval, decision.remember)
    for approval in found:
        if not asks.answer(ctx, approval.id, decision):
            raise Conflict(f"{approval.id} is expired, so none was decided")
    return Decided(ids=ids, grants=made)


@operation("approvals.revoke", "DELETE /api/approvals/{id}", needs="credential")
def revoke_denial(ctx: Context, request: OneApproval) -> Revoked:
    """Revoke a denial, so that the call can be asked about again.

    Example: taikit approvals revoke "$(taikit approvals list --denials --jq .data[0].id)"
    """
    approval = visible(ctx, request.id)
    ctx.target = approval.id
    require_may_decide(ctx, approval)
    if approval.state != "declined":
        raise Conflict("only a denial can be revoked")
    ctx.db.update("approvals", {"denies_until": None}, id=approval.id)
    return Revoked(id=approval.id)


def _approve(ctx: Context, approval: StoredApproval, remember: Remember | None) -> list[str]:
    tool = stored.get(ctx, approval.tool)
    if tool is None or tool.digest != approval.tool_digest:
        raise Conflict(
            f"{approval.tool} has changed since {approval.id} was asked, so none was decided: it has to ask again"
        )
    ctx.db.update("approvals", {"approved": 1}, id=approval.id)
    if approval.parked.grant_set:
        ctx.db.update("approvals", {"running_until": now()}, id=approval.id)
        approvals.finish(ctx.db, approval.id, Outcome(status="ok", approval_id=approval.id))
        remember = Remember(reach="tool", duration=remember.duration if remember else STANDING)
    if remember is None:
        return []
    args, key = approval.args_digest if remember.reach == "exact" else None, approval.parked.standing.key
    until = None if remember.duration == STANDING else now() + seconds(remember.duration)
    grant = StoredGrant(
        new_id("grt"), approval.owner, key, tool.name, tool.digest, args, approval.id, ctx.principal, now(), until
    )
    grant.via = approval.parked.standing.via
    grants.add(ctx.db, grant)
    return [grant.id]


def _deny(ctx: Context, approval: StoredApproval, remember: Remember | None) -> list[str]:
    if remember is None and (approval.parked.presence == "away" or approval.parked.standing.door == CHAT):
        # It is a no to this run or turn, or to this automation as it is, and not to all that its owner asks later.
        ctx.db.update("approvals", {"approved": 0}, id=approval.id)
        return []
    remember = remember or Remember(reach="exact", duration=STANDING)
    until = FOR_EVER if remember.duration == STANDING else now() + seconds(remember.duration)
    ctx.db.update(
        "approvals", {"approved": 0, "denies_until": until, "denies_all": remember.reach == "tool"}, id=approval.id
    )
    return []


def _members(ctx: Context, named: str) -> list[str]:
    """The approvals that wait in a set. Any other id stands for itself."""
    where = f"a.grant_set = ? AND {asks.WAITING}"
    members = approvals.select(ctx.db, where, named, now()) if named.startswith("gst_") else []
    return [each.id for each in members] or [named]
