"""What goes on from a decision."""

from msgspec.structs import replace

from taikit.audit import trail
from taikit.context import Context
from taikit.core.clock import now, trusted_now
from taikit.core.fields import NoInput
from taikit.core.job import job
from taikit.guard import approvals, grants, running
from taikit.inbox.asks import Answered
from taikit.jobs.queue import enqueue


@job("approval")
def run_approved(ctx: Context, payload: Answered) -> None:
    approval = approvals.get(ctx.db, payload.ask_id)
    if approval and approval.approved and not approval.running_until:
        running.carry_out(ctx, approval)
    with ctx.db.transaction():
        approval = approvals.get(ctx.db, payload.ask_id)
        if approval is None or approval.finished_at or not approval.running_until:
            return
        # Another process has it. If that one has died, the trail has to say so, once the call is overdue.
        if approval.ended_at is None:
            enqueue(ctx, "approval", payload, delay=approval.running_until - now() + 1)
            return
        ctx.db.update("approvals", {"finished_at": approval.ended_at}, id=approval.id)
        nominal = replace(ctx, caller=approval.parked.standing.nominal, target=f"{approval.tool} {approval.id}")
        trail.note(nominal, running.OPERATION, "unknown")


@job("tidy-grants", every="1h")
def tidy_grants(ctx: Context, payload: NoInput) -> None:
    """Those that can never be used again: expired, or of a key that is revoked or a principal that is deleted."""
    gone = "key_id IN (SELECT id FROM keys WHERE revoked_at IS NOT NULL)"
    gone += " OR owner IN (SELECT id FROM principals WHERE deleted_at IS NOT NULL)"
    with ctx.db.transaction(durable=False):
        rows = ctx.db.rows(f"SELECT id FROM grants WHERE expires_at < ? OR {gone}", trusted_now())
        grants.revoke(ctx.db, [row[0] for row in rows])
