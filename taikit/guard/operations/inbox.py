"""All that waits for a person."""

from typing import Annotated, Literal

from taikit.context import Context
from taikit.core.clock import now
from taikit.core.fields import About, Record, Timestamp
from taikit.core.operation import operation
from taikit.core.page import Page, PageRequest, page_of
from taikit.core.wording import acting
from taikit.guard import approvals
from taikit.guard.approvals import StoredApproval
from taikit.guard.deciders import refusal_to_decide
from taikit.guard.requests import ApprovalRequest, requests
from taikit.inbox import asks, questions
from taikit.inbox.questions import StoredQuestion
from taikit.inbox.showing import Interaction, shown


class Waiting(Record, kw_only=True):
    id: str
    kind: Literal["approval", "question"]
    asked_by: str
    summary: str
    expires_at: Timestamp
    approval: Annotated[ApprovalRequest | None, About("With that kind.")] = None
    question: Annotated[Interaction | None, About("With that kind.")] = None


class WaitingPage(Page, kw_only=True):
    data: list[Waiting]


@operation("inbox", "GET /api/inbox", needs="credential", columns=("id", "kind", "askedBy", "summary"))
def inbox(ctx: Context, request: PageRequest) -> WaitingPage:
    """List the approvals that you may decide and the questions that you may answer, oldest first.

    Example: taikit inbox
    """
    whose = None if ctx.caller.may("approvals:decide") else ctx.principal
    parked = approvals.select(ctx.db, f"{asks.WAITING} AND a.owner = coalesce(?, a.owner)", now(), whose)
    where, parameters = questions.seen_by(ctx)
    sql = f"SELECT {questions.COLUMNS} FROM {questions.SOURCE} WHERE {where} AND {asks.WAITING}"
    mine: list[StoredApproval | StoredQuestion] = [each for each in parked if not refusal_to_decide(ctx, each.id)]
    mine += [
        at for at in map(questions.from_row, ctx.db.rows(sql, *parameters, now())) if questions.may_answer(ctx, at)
    ]
    page, meta = page_of(request, sorted(mine, key=lambda each: each.created_at))
    described = {each.id: each for each in requests(ctx, [at for at in page if isinstance(at, StoredApproval)])}
    return WaitingPage(
        data=[
            _question(shown(ctx, at)) if isinstance(at, StoredQuestion) else _approval(described[at.id]) for at in page
        ],
        meta=meta,
    )


def _approval(asked: ApprovalRequest) -> Waiting:
    who = acting(asked.principal, asked.via_name)
    summary = f"a standing grant of {asked.summary}" if asked.grant_set_id else asked.summary
    return Waiting(
        id=asked.id, kind="approval", asked_by=who, summary=summary, expires_at=asked.expires_at, approval=asked
    )


def _question(asked: Interaction) -> Waiting:
    return Waiting(
        id=asked.id,
        kind="question",
        asked_by=asked.asked_by,
        summary=asked.question,
        expires_at=asked.expires_at,
        question=asked,
    )
