"""Taking back what a client or an automation was granted, and what it has asked for."""

from taikit.guard import approvals, grants
from taikit.store.database import Database


def withdraw_consent(db: Database, via: str, owner: str | None = None) -> int:
    """Gives how many grants and requests there were."""
    granted = grants.active(db, "via = ? AND owner = coalesce(?, owner)", via, owner)
    grants.revoke(db, [grant.id for grant in granted])
    asked = approvals.select(db, "a.via = ? AND a.owner = coalesce(?, a.owner) AND a.approved IS NULL", via, owner)
    return len(granted) + sum(approvals.call_off(db, approval.id) for approval in asked)
