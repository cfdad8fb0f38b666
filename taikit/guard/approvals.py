"""Approvals as they are stored: an ask, and the call that is parked behind it. It holds no credential."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from taikit.access.credentials import Standing
from taikit.core.caller import WAITING_DOORS
from taikit.core.clock import now
from taikit.guard.call import Call, CallError, Outcome, Presence
from taikit.inbox import asks
from taikit.store.database import Database, Row, among, as_text
from taikit.tools.definition import Risk

State = Literal["pending", "executed", "declined", "expired"]

REPLAY_SECONDS = 300

UNKNOWN = CallError(
    code="unknown", message="taikit stopped in mid-call, so it may or may not have happened; it is not run again"
)
IN_MID_CALL = Outcome(status="error", error=UNKNOWN)
LOOK_AGAIN = 30


class Parked(Struct):
    standing: Standing
    presence: Presence
    args: dict[str, Any]
    description: str
    risk: Risk
    reason: str
    grant_set: str | None = None
    """Set if no call is parked, and what is asked for is a standing grant."""


class StoredApproval(Struct):
    parked: Parked
    id: str
    owner: str
    tool: str
    tool_digest: str
    args_digest: str
    approved: int | None
    """None until it is decided."""
    running_until: float | None
    """Set, once and for good, by whoever runs the call."""
    finished_at: float | None
    stored_outcome: str | None
    created_at: float
    expires_at: float

    @property
    def is_waiting(self) -> bool:
        return self.approved is None and self.expires_at > now()

    @property
    def ended_at(self) -> float | None:
        overdue = self.running_until is not None and self.running_until < now()
        return self.finished_at or (self.running_until if overdue else None)

    @property
    def state(self) -> State:
        if self.approved is None:
            return "pending" if self.is_waiting else "expired"
        return "declined" if not self.approved else "executed" if self.ended_at else "pending"

    @property
    def outcome(self) -> Outcome | None:
        if self.stored_outcome:
            return msgspec.json.decode(self.stored_outcome, type=Outcome)
        return Outcome(status="error", error=UNKNOWN, approval_id=self.id) if self.ended_at else None


SOURCE = "approvals a JOIN asks ON asks.id = a.id"
COLUMNS = (
    "asks.position, a.parked, a.id, a.owner, a.tool, a.tool_digest, a.args_digest, a.approved, a.running_until,"
    " a.finished_at, a.outcome, asks.created_at, asks.expires_at"
)


def select(db: Database, where: str, *parameters: Any) -> list[StoredApproval]:
    return list(map(from_row, db.rows(f"SELECT {COLUMNS} FROM {SOURCE} WHERE {where}", *parameters)))


def get(db: Database, approval_id: str) -> StoredApproval | None:
    return next(iter(select(db, "a.id = ?", approval_id)), None)


def denial(db: Database, call: Call) -> str | None:
    """It binds the principal, whichever key it asks with, and whatever the tool has come to say of itself."""
    sql = "SELECT id FROM approvals WHERE owner = ? AND tool = ? AND denies_until > ?"
    sql += " AND (denies_all = 1 OR args_digest = ?)"
    found: str | None = db.value(f"{sql} LIMIT 1", call.caller.principal, call.tool.name, now(), call.args_digest)
    return found


def move_denials(db: Database, renamed: dict[str, str]) -> None:
    """All are read before any is written, since two tools may swap names."""
    sql = "SELECT id, tool FROM approvals WHERE tool IN ? AND denies_until > ?"
    for approval_id, tool in db.rows(sql, among(renamed), now()):
        db.update("approvals", {"tool": renamed[tool]}, id=approval_id)


def for_call(db: Database, call: Call) -> StoredApproval | None:
    """The one that speaks for this very call: it waits, is being carried out, or has just been."""
    if call.presence == "away" or call.caller.door in WAITING_DOORS:
        # Nobody retries, so an identical call is another piece of work, and is asked about again.
        return None
    where = "a.args_digest = ? AND a.owner = ? AND a.tool_digest = ? AND a.key_id = ? AND a.via = ?"
    bound_to = call.args_digest, call.caller.principal, call.tool.digest, call.caller.key or "", call.caller.via or ""
    for found in select(db, f"{where} ORDER BY asks.position DESC LIMIT 1", *bound_to):
        outcome = found.outcome
        ran = outcome is not None and outcome.status in ("ok", "error")
        if found.state == "pending" or (ran and now() - (found.ended_at or 0) < REPLAY_SECONDS):
            return found
    return None


def park(db: Database, call: Call, reason: str, lifetime: float, grant_set: str | None = None) -> str:
    caller, tool = call.caller, call.tool
    parked = Parked(Standing.of(caller), call.presence, call.args, tool.description, tool.risk, reason, grant_set)
    approval_id = asks.ask(db, "apr", caller.principal or "", lifetime, "grant-asked" if grant_set else "approval")
    bound_to = {"owner": caller.principal, "key_id": caller.key or "", "tool": tool.name, "tool_digest": tool.digest}
    bound_to |= {"via": caller.via or "", "grant_set": grant_set}
    db.insert("approvals", {"id": approval_id, "args_digest": call.args_digest, "parked": as_text(parked)} | bound_to)
    return approval_id


def open_until(db: Database, approval_id: str) -> float | None:
    """When whatever waits for it should look again; None once it is settled. Any news brings that forward."""
    found = get(db, approval_id)
    if found is None or found.state != "pending":
        return None
    return found.expires_at if found.is_waiting else now() + LOOK_AGAIN


def outcome_of(settled: StoredApproval | None, approval_id: str) -> Outcome:
    told = "was denied" if settled and settled.state == "declined" else "expired before anyone decided"
    return (settled and settled.outcome) or Outcome(status="blocked", reason=f"its approval {approval_id} {told}")


def waiting_for(db: Database, owner: str) -> int:
    sql = f"SELECT count(*) FROM {SOURCE} WHERE a.owner = ? AND a.grant_set IS NULL AND {asks.WAITING}"
    return int(db.value(sql, owner, now()))


def claim(db: Database, approval_id: str, seconds: float) -> bool:
    """The right to run the call. It is on disk before anything is sent, and is never given back."""
    with db.transaction():
        sql = "UPDATE approvals SET running_until = ? WHERE id = ? AND approved = 1 AND running_until IS NULL"
        return bool(db.run(sql, now() + seconds, approval_id))


def call_off(db: Database, approval_id: str) -> bool:
    """Whether it waits or has been approved, it does not run, unless it has begun to."""
    sql = "UPDATE approvals SET approved = NULL WHERE id = ? AND approved = 1 AND running_until IS NULL"
    if db.run(sql, approval_id):
        db.update("asks", {"answered_at": None}, id=approval_id)
    return asks.withdraw(db, approval_id)


def finish(db: Database, approval_id: str, outcome: Outcome) -> None:
    db.update("approvals", {"outcome": as_text(outcome), "finished_at": now()}, id=approval_id)


def from_row(row: Row) -> StoredApproval:
    return StoredApproval(msgspec.json.decode(row[1], type=Parked), *row[2:])
