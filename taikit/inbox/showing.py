"""A question as a person is shown it."""

from typing import Annotated, Any
from urllib.parse import quote

from msgspec import UNSET, UnsetType

from taikit.access import principals
from taikit.connections import cipher
from taikit.context import Context
from taikit.core.clock import moment, optional_moment
from taikit.core.fields import About, Record, Timestamp
from taikit.core.wording import acting
from taikit.inbox.media import Attachment
from taikit.inbox.questions import Format, State, StoredQuestion

CALLBACK = "/api/interactions/callback/"
PLACEHOLDER = "{callbackUrl}"


class Interaction(Record, kw_only=True):
    """A question for a person."""

    id: str
    state: State
    question: str
    format: Format
    options: list[str]
    schema: dict[str, Any] | None
    link: str | None
    attachments: list[Attachment]
    asked_by: str
    to: str | None
    default: Any = UNSET
    answer: Annotated[Any, About("Once it is answered; or its default, once it has expired.")] = UNSET
    answered_by: Annotated[str | None, About("Null for a default, and for an answer by callback.")]
    created_at: Timestamp
    expires_at: Timestamp
    answered_at: Timestamp | None
    callback_url: Annotated[str, About("It is shown this once.")] | UnsetType = UNSET


def shown(ctx: Context, found: StoredQuestion) -> Interaction:
    question, db, link = found.question, ctx.db, found.question.link
    if link and question.ticket and found.state == "pending":
        ticket = cipher.unseal(ctx.settings, found.id, question.ticket).decode()
        link = link.replace(PLACEHOLDER, quote(callback_url_of(ctx, ticket), safe=""))
    asker = principals.name_of(db, found.owner)
    return Interaction(
        id=found.id,
        state=found.state,
        question=question.text,
        format=question.format,
        options=question.options,
        schema=question.schema,
        link=link,
        attachments=question.attachments,
        asked_by=acting(asker, question.via_name),
        to=found.recipient and principals.name_of(db, found.recipient),
        default=question.default,
        answer=found.answer,
        answered_by=found.answered_by and principals.name_of(db, found.answered_by),
        created_at=moment(found.created_at),
        expires_at=moment(found.expires_at),
        answered_at=optional_moment(found.answered_at),
    )


def callback_url_of(ctx: Context, ticket: str) -> str:
    return ctx.public_url + CALLBACK + ticket
