"""Taking back what a client or an automation was granted, and what it has asked for."""

from taikit.guard import approvals, grants
from taikit.store.database import Database


def withdraw_consent(db: Database, via: str, owner: str | None = None, *, standing_only: bool = False) -> int:
    """Gives how many grants and requests there were."""
    granted = grants.active(db, "via = ? AND owner = coalesce(?, owner)", via, owner)
    grants.revoke(db, [grant.id for grant in granted])
    where = "a.via <> '' AND a.via = ? AND a.owner = coalesce(?, a.owner)"
    where += " AND a.grant_set IS NOT NULL" * standing_only
    asked = approvals.select(db, f"{where} AND a.running_until IS NULL", via, owner)
    return len(granted) + sum(approvals.call_off(db, approval.id) for approval in asked if approval.approved != 0)
