"""Calling a tool. Every door comes through `call_tool`, and every approved call through `carry_out`."""

from typing import Any

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from taikit.access import credentials, permit, principals, rates
from taikit.audit import trail
from taikit.connections import access
from taikit.connections.access import NotConnected
from taikit.context import Context
from taikit.core.clock import seconds
from taikit.core.errors import Forbidden, Invalid, RateLimited, Reloading, TaikitError
from taikit.core.jq.pool import JqError
from taikit.core.patience import past_reloads
from taikit.core.wording import acting
from taikit.guard import approvals
from taikit.guard.approvals import StoredApproval
from taikit.guard.call import Call, CallError, Outcome
from taikit.guard.decision import Guard, Step, breakers
from taikit.inbox import asks, notifications
from taikit.store import gate, servers
from taikit.store.store import as_fault, if_it_can
from taikit.tools import stored, transport
from taikit.tools.definition import Failure

MAX_WAITING = 100
# Beyond a source's own timeout: for a refresh of its token, a second try with that, and a wait for the database.
MARGIN = 90
FILTER_SECONDS = 5

OPERATION = "tools.call"
STARTED = "started"


def call_within_conditions(ctx: Context, call: Call) -> Outcome:
    """For a door other than `tools.call`, as which a key's conditions see it. They see taikit's own as operations."""
    if call.caller.conditions and call.tool.source.kind != "built-in":
        operation = ctx.table.load(OPERATION)
        request = ctx.table.accept(operation, {"name": call.tool.name, "args": call.args})
        try:
            permit.enforce(permit.for_request(ctx, call.caller, operation, request))
        except Forbidden as refusal:
            ctx.target = call.tool.name
            return _recorded(ctx, Outcome(status="blocked", reason=refusal.message))
    return call_tool(ctx, call)


def call_tool(ctx: Context, call: Call) -> Outcome:
    ctx.target = call.tool.name
    guard = Guard(ctx, call)
    steps = guard.decide()
    step = steps[-1]
    if step.verdict != "run" or call.tool.risk != "read":
        trail.catch_up(ctx)
    if step.verdict == "approval" and step.approval:
        return _resumed(ctx, step.approval)
    if step.verdict == "block":
        return _recorded(ctx, Outcome(status="blocked", reason=step.reason))
    if (step.verdict == "ask" or call.tool.risk != "read") and gate.state(ctx.db).is_shut:
        raise Reloading
    if step.verdict == "ask":
        return _parked(ctx, call, step)
    try:
        _begin(ctx, call, [each.approval.id for each in steps if each.approval])
    except RateLimited as error:
        return _recorded(ctx, Outcome(status="blocked", reason=error.message))
    outcome = _run(ctx, call, guard.prepared)
    if call.tool.risk != "read":
        return _recorded(ctx, outcome, durable=True)
    with if_it_can():
        trail.note_read(ctx, OPERATION, outcome.status)
    return outcome


def carry_out(ctx: Context, approval: StoredApproval) -> Outcome | None:
    """Run an approved call, as its caller now stands. None if someone else has, or is doing so."""
    tool = stored.get(ctx, approval.tool)
    caller = credentials.as_it_stands(ctx.db, ctx.settings, approval.parked.standing)
    ctx = replace(
        ctx, caller=caller or approval.parked.standing.nominal, target=f"{approval.tool} {approval.id}", presented=None
    )
    guard, obstacle = None, "the caller's key or principal no longer works"
    if tool is None or tool.digest != approval.tool_digest:
        obstacle = "the tool has changed since this was asked"
    elif caller:
        call = Call(caller, tool, approval.parked.args, approval.parked.presence)
        guard = Guard(ctx, call)
        obstacle = step.reason if (step := guard.still_allows()) else ""
    with ctx.db.transaction():
        if not approvals.claim(ctx.db, approval.id, 2 * (tool.source.timeout if tool else 0) + MARGIN):
            return None
        if not obstacle:
            trail.note(ctx, OPERATION, STARTED)
    outcome = _run(ctx, call, guard.prepared) if guard and not obstacle else Outcome(status="blocked", reason=obstacle)
    outcome.approval_id = approval.id
    with ctx.db.transaction():
        approvals.finish(ctx.db, approval.id, outcome)
        trail.note(ctx, OPERATION, outcome.status)
        asks.tell_waiters(ctx, approval.id)
    return outcome


def announce(ctx: Context, call: Call, wish: str, decided_as: str, approval_id: str) -> None:
    """Without the arguments, which a channel's readers may not be meant to see."""
    who = principals.name_of(ctx.db, call.caller.principal or "")
    title = f"{acting(who, call.caller.via_name)} wants to {wish}"
    told = f"{title}. See `taikit inbox`, or decide with `taikit approvals approve {decided_as}`."
    link = page_url(ctx, approval_id)
    notifications.post(ctx, "approval", call.caller.principal or "", title, told, about=decided_as, link=link)


def page_url(ctx: Context, approval_id: str) -> str | None:
    """The address at which a person decides, if a server runs."""
    return f"{ctx.public_url}/api/approvals/{approval_id}/page" if ctx.events or servers.running(ctx.db) else None


def _resumed(ctx: Context, approval: StoredApproval) -> Outcome:
    """For a retry of a call that was parked."""
    is_ready = approval.approved and not approval.running_until and not gate.state(ctx.db).is_shut
    if is_ready and (own := carry_out(ctx, approval)):
        return own
    ctx.target = f"{approval.tool} {approval.id}"
    if outcome := approval.outcome:
        trail.note(ctx, OPERATION, "replayed", durable=False)
        return replace(outcome, replayed=True)
    reason = approval.parked.reason if approval.is_waiting else "it is approved, and running"
    return _recorded(ctx, _pending(approval.id, reason))


def _parked(ctx: Context, call: Call, step: Step) -> Outcome:
    try:
        # Nobody is asked about a call that could not be sent.
        access.connection_for(ctx, call.tool.source, call.tool.name)
    except NotConnected as missing:
        return _recorded(ctx, _unconnected(call, str(missing)))
    with ctx.db.transaction():
        raced = approvals.for_call(ctx.db, call)
        if raced is None and approvals.waiting_for(ctx.db, ctx.principal) >= MAX_WAITING:
            return _recorded(
                ctx, Outcome(status="blocked", reason=f"{MAX_WAITING} of the caller's requests are waiting already")
            )
        if raced is None:
            approval_id = approvals.park(ctx.db, call, step.reason, seconds(ctx.settings.approval_lifetime))
            ctx.target = f"{call.tool.name} {approval_id}"
            announce(ctx, call, f"run {call.tool.name} ({call.tool.risk})", approval_id, approval_id)
            return _recorded(ctx, _pending(approval_id, step.reason))
    return _resumed(ctx, raced)


def _begin(ctx: Context, call: Call, overtaken: list[str]) -> None:
    """What may change something is in the audit trail before it is sent. taikit's own changes have their rows."""
    counted, is_write = breakers(ctx, call), call.tool.changes_outside
    if counted or is_write or overtaken:
        with ctx.db.transaction(durable=is_write):
            for name, rate in counted:
                rates.spend(ctx.db, name, rate, "the caller is past its rate")
            for approval_id in overtaken:
                asks.withdraw(ctx.db, approval_id)
            if is_write:
                trail.note(ctx, OPERATION, STARTED)


def _run(ctx: Context, call: Call, prepared: Any) -> Outcome:
    tool = call.tool
    try:
        output = _own(ctx, call, prepared) if tool.source.kind == "built-in" else _upstream(ctx, call, prepared)
    except NotConnected as missing:
        return _unconnected(call, str(missing))
    except Failure as failure:
        said = UNSET if failure.output is None else failure.output
        return Outcome(status="error", error=CallError(code=failure.code, message=failure.message), output=said)
    except Forbidden as refusal:
        return Outcome(status="blocked", reason=refusal.message)
    except Exception as error:
        known = error if isinstance(error, TaikitError) else as_fault(error)
        if known is None:
            raise
        code: Any = "upstream" if tool.source.kind == "built-in" or isinstance(known, Invalid) else "unreachable"
        if tool.source.kind == "built-in" and known.code in ("validation", "not-found", "conflict"):
            code = known.code
        return Outcome(status="error", error=CallError(code=code, message=known.with_id))
    return _filtered(ctx, tool.edits.filter, output) if tool.edits.filter else Outcome(status="ok", output=output)


def _own(ctx: Context, call: Call, request: Any) -> Any:
    """Through dispatch, so the operation's own permission and the key's conditions hold too."""
    # The guard has let it begin, so a reload that has begun since is waited out.
    reply = msgspec.to_builtins(past_reloads(lambda: ctx.invoke(call.tool.draft.key, request)))
    return reply if "meta" in reply else reply["data"]


def _upstream(ctx: Context, call: Call, prepared: Any) -> Any:
    tool, present = call.tool, call.presence == "present"
    credential = first = access.credential_for(ctx, tool.source, tool.name, present=present)
    for is_last in (first is None, True):
        try:
            return transport.send(ctx, tool, call.args, prepared, credential)
        except Failure as failure:
            if failure.code != "unauthorized":
                raise
        # A 401 says that nothing was done, so a refreshed token gets one more try.
        credential = (
            None if is_last else access.credential_for(ctx, tool.source, tool.name, present=present, refused=first)
        )
        if credential is None:
            break
    told = "refused the credential" if first else "needs a connection"
    raise NotConnected(f"{tool.source.name} {told}: `taikit connections initiate {tool.source.name}`")


def _filtered(ctx: Context, expression: str, output: Any) -> Outcome:
    try:
        values = ctx.jq.run(expression, output, FILTER_SECONDS)
    except JqError:
        # jq's own message would quote the output that the filter is there to trim.
        return Outcome(
            status="error", error=CallError(code="filter", message="the call succeeded, but the tool's filter failed")
        )
    return Outcome(status="ok", output=values[0] if len(values) == 1 else values)


def _pending(approval_id: str, reason: str) -> Outcome:
    return Outcome(status="pending-approval", approval_id=approval_id, reason=reason)


def _unconnected(call: Call, reason: str) -> Outcome:
    return Outcome(status="connect-required", toolkit=call.tool.source.name, reason=reason)


def _recorded(ctx: Context, outcome: Outcome, *, durable: bool = False) -> Outcome:
    """A caller hears how its call ended, even if the database has just failed."""
    with if_it_can():
        trail.note(ctx, OPERATION, outcome.status, durable=durable)
    return outcome
