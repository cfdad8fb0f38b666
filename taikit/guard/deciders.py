"""Who sees an approval, and who may decide it."""

from taikit.access import keys, principals
from taikit.context import Context
from taikit.core.caller import CHAT, Caller
from taikit.core.errors import Forbidden, NotFound
from taikit.guard import approvals
from taikit.guard.approvals import StoredApproval
from taikit.guard.call import may_call


def sees(caller: Caller, owner: str, tool: str) -> bool:
    return owner == caller.principal or (caller.may("approvals:decide") and caller.power.reaches(tool))


def visible(ctx: Context, approval_id: str) -> StoredApproval:
    found = approvals.get(ctx.db, approval_id)
    if found is None or not sees(ctx.caller, found.owner, found.tool):
        raise NotFound("no approval of yours has that id: see `taikit approvals list`")
    return found


def refusal_to_decide(ctx: Context, approval_id: str) -> str | None:
    try:
        require_may_decide(ctx, visible(ctx, approval_id))
    except (Forbidden, NotFound) as error:
        return error.message
    return None


def require_may_decide(ctx: Context, approval: StoredApproval) -> None:
    caller, asker = ctx.caller, approval.parked.standing.key
    if caller.is_operator:
        return
    if asker and caller.key and asker in keys.lineage(ctx.db, caller.key) and not _set_its_asker_up(ctx, approval):
        raise Forbidden("a call is never decided by the key that made it, or by one that this minted: ask a person")
    # A service that may mint keys could ask with one and decide with another.
    principal = principals.get(ctx.db, ctx.principal)
    is_person = principal is not None and principal.kind == "human"
    if not caller.may("approvals:decide") and not (is_person and caller.credential == "login"):
        raise Forbidden("deciding needs approvals:decide, or the call's owner, who is a human, signed in")
    is_own = approval.owner == caller.principal or (asker and caller.key in keys.lineage(ctx.db, asker))
    if is_own and not (is_person or caller.is_admin):
        raise Forbidden("a service never decides its own call, or that of a key that it minted: ask a person")
    if not may_call(caller, approval.tool, approval.parked.risk):
        raise Forbidden("a caller cannot decide a call that it could not make itself")


def _set_its_asker_up(ctx: Context, approval: StoredApproval) -> bool:
    """An agent that holds a key could set up a client or an automation, so this takes an admin's key or a person's."""
    caller, asker = ctx.caller, approval.parked.standing
    if (asker.principal, asker.key) != (caller.principal, caller.key):
        return False
    is_apart = caller.credential == "login" if asker.door == "automation" else bool(asker.via)
    if asker.door == CHAT and principals.find(ctx.db, ctx.principal).kind != "human":
        # Talking to the agent takes nobody's consent, as allowing a client does.
        return False
    return is_apart and caller.credential != "token" and (caller.is_admin or keys.is_personal(ctx.db, asker.key or ""))
