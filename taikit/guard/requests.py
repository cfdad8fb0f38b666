"""A parked call as a person is shown it, with its impact."""

from typing import Annotated, Any

from taikit.access import principals
from taikit.context import Context
from taikit.core.caller import Door
from taikit.core.clock import moment
from taikit.core.fields import About, Record, Timestamp
from taikit.guard import consequences
from taikit.guard.approvals import StoredApproval
from taikit.guard.call import Presence
from taikit.guard.consequences import Consequence, IsPartial
from taikit.tools.definition import Risk


class ApprovalRequest(Record, kw_only=True):
    """A call that was parked for a person."""

    id: str
    tool: str
    description: str
    risk: Risk
    args: dict[str, Any]
    principal: Annotated[str, About("The caller's name.")]
    principal_id: str
    key: str | None
    via: Annotated[str | None, About("The OAuth client or automation that made it.")]
    via_name: str | None
    grant_set_id: Annotated[str | None, About("Set if it asks for a standing grant. Deciding that id decides the set.")]
    door: Door
    presence: Presence
    reason: Annotated[str, About("Why the guard asks.")]
    summary: Annotated[str, About("The tool and its impact, in one line.")]
    impact: Annotated[list[Consequence], About("Of its identifier-like arguments, within the reader's lanes.")]
    impact_is_partial: IsPartial
    created_at: Timestamp
    expires_at: Timestamp


def requests(ctx: Context, found: list[StoredApproval], *, with_impact: bool = True) -> list[ApprovalRequest]:
    subjects = {
        at.id: consequences.subjects_of(at.parked.args if with_impact and at.parked.risk != "read" else {})
        for at in found
    }
    impact = consequences.of_subjects(ctx, [subject for listed, _ in subjects.values() for subject in listed])
    shown = []
    for approval in found:
        (listed, more), parked = subjects[approval.id], approval.parked
        own = [impact[subject] for subject in listed if subject in impact]
        is_partial = more or len(own) < len(listed)
        told = [each.summary for each in own] + [consequences.UNFINISHED] * is_partial
        shown.append(
            ApprovalRequest(
                id=approval.id,
                tool=approval.tool,
                description=parked.description,
                risk=parked.risk,
                args=parked.args,
                principal=principals.name_of(ctx.db, approval.owner),
                principal_id=approval.owner,
                key=parked.standing.key,
                via=parked.standing.via,
                via_name=parked.standing.via_name,
                grant_set_id=parked.grant_set,
                door=parked.standing.door,
                presence=parked.presence,
                reason=parked.reason,
                summary=f"{approval.tool} {'; '.join(told)}".strip(),
                impact=own,
                impact_is_partial=is_partial,
                created_at=moment(approval.created_at),
                expires_at=moment(approval.expires_at),
            )
        )
    return shown
