"""Questions as they are stored: an ask, and what a person is to answer."""

from typing import Any, Literal

import msgspec
from msgspec import UNSET, Struct

from taikit.access import keys, principals
from taikit.context import Context
from taikit.core.clock import now
from taikit.inbox import asks
from taikit.inbox.media import Attachment
from taikit.resources.texts import Program
from taikit.store.database import Database, Row

PERSON_KIND = "human"

Format = Literal["text", "confirm", "select", "form", "external"]
State = Literal["pending", "answered", "cancelled", "expired"]

SOURCE = "questions q JOIN asks ON asks.id = q.id"
COLUMNS = (
    "asks.position, q.body, q.id, asks.owner, q.recipient, q.cancelled, asks.answer, asks.answered_by,"
    " asks.answered_at, asks.created_at, asks.expires_at"
)


class Question(Struct, kw_only=True, omit_defaults=True):
    text: str
    format: Format
    options: list[str] = []
    schema: dict[str, Any] | None = None
    link: str | None = None
    ticket: str | None = None
    """Sealed. It is kept only if the link has a place for it."""
    default: Any = UNSET
    on_react: Program | None = None
    attachments: list[Attachment] = []
    key: str | None = None
    """That of its asker."""
    via_name: str | None = None


class StoredQuestion(Struct):
    question: Question
    id: str
    owner: str
    recipient: str | None
    cancelled: int
    stored_answer: str | None
    answered_by: str | None
    answered_at: float | None
    created_at: float
    expires_at: float

    @property
    def state(self) -> State:
        if self.answered_at is not None:
            return "answered"
        return "cancelled" if self.cancelled else "pending" if self.expires_at > now() else "expired"

    @property
    def answer(self) -> Any:
        """The person's; or once it has expired, its default. Else UNSET."""
        if self.stored_answer is not None:
            return msgspec.json.decode(self.stored_answer)
        return self.question.default if self.state == "expired" else UNSET


def get(db: Database, question_id: str) -> StoredQuestion | None:
    row = db.row(f"SELECT {COLUMNS} FROM {SOURCE} WHERE q.id = ?", question_id)
    return from_row(row) if row else None


def from_row(row: Row) -> StoredQuestion:
    return StoredQuestion(msgspec.json.decode(row[1], type=Question), *row[2:])


def seen_by(ctx: Context) -> tuple[str, list[Any]]:
    """SQL for the questions that the caller asked, or may answer."""
    if ctx.caller.is_admin:
        return "true", []
    open_ones = " OR q.recipient IS NULL" if ctx.caller.may("approvals:decide") else ""
    return f"(asks.owner = ? OR q.recipient = ?{open_ones})", [ctx.principal, ctx.principal]


def may_answer(ctx: Context, found: StoredQuestion) -> bool:
    """As with approvals: any key may be an agent's, unless it is an admin's or one that a person claimed."""
    caller, db, asker = ctx.caller, ctx.db, found.question.key
    if caller.is_operator:
        return True
    is_trusted = caller.is_admin or keys.is_personal(db, caller.key or "")
    is_apart = found.question.via_name and not caller.via and is_trusted
    if asker and caller.key and asker in keys.lineage(db, caller.key) and not is_apart:
        return False
    if caller.is_admin:
        return True
    is_person = principals.find(db, ctx.principal).kind == PERSON_KIND and (is_trusted or caller.credential == "login")
    if found.recipient is not None:
        return is_person and found.recipient == ctx.principal
    return is_person and caller.may("inbox:write") if found.owner == ctx.principal else caller.may("approvals:decide")


def cancel(db: Database, question_id: str) -> bool:
    return asks.withdraw(db, question_id) and bool(db.update("questions", {"cancelled": 1}, id=question_id))
