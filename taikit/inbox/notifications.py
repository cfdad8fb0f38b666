"""The feed of notifications. Each is also queued for the channels that take it."""

from typing import Annotated

from msgspec import Struct

from taikit.access import principals
from taikit.context import Context
from taikit.core.clock import moment, now
from taikit.core.fields import About, Record, Timestamp
from taikit.core.ids import new_id
from taikit.inbox import channels
from taikit.inbox.channels import NotificationKind
from taikit.jobs.queue import enqueue
from taikit.store.database import Database, Row
from taikit.store.mentions import clipped

COLUMNS = "position, id, kind, title, message, about, link, recipient, sender, created_at"
MAX_TITLE = 150


class Notification(Record, kw_only=True):
    id: str
    kind: NotificationKind
    title: str
    message: str
    about: Annotated[str | None, About("The id of its approval, question or run.")]
    link: Annotated[str | None, About("Where a person acts on it.")]
    to: Annotated[str, About("The name of the principal that it is for.")]
    sender: str | None
    created_at: Timestamp


class Dispatch(Struct):
    """The payload of the job that sends one to one channel."""

    notification: str
    channel: str


def post(
    ctx: Context,
    kind: NotificationKind,
    recipient: str,
    title: str,
    message: str,
    *,
    about: str | None = None,
    link: str | None = None,
    quietly: bool = False,
) -> tuple[str, list[str]]:
    """Inside a transaction. Gives its id, and the channels that it goes to, which `quietly` are none."""
    notification_id = new_id("ntf")
    text = {"title": clipped(title, MAX_TITLE), "message": message, "about": about, "link": link}
    who = {"recipient": recipient, "sender": ctx.caller.principal if kind != "failure" else None}
    ctx.db.insert("notifications", {"id": notification_id, "kind": kind, "created_at": now()} | text | who)
    taking = [] if quietly else [each.name for each in channels.every(ctx.db) if each.takes(kind, recipient)]
    for name in taking:
        enqueue(ctx, "notice", Dispatch(notification_id, name))
    return notification_id, taking


def get(db: Database, notification_id: str) -> Notification | None:
    row = db.row(f"SELECT {COLUMNS} FROM notifications WHERE id = ?", notification_id)
    return shown(db, row) if row else None


def shown(db: Database, row: Row) -> Notification:
    *plain, recipient, sender, created_at = row[1:]
    return Notification(
        **dict(zip(Notification.__struct_fields__, plain, strict=False)),
        to=principals.name_of(db, recipient),
        sender=sender and principals.name_of(db, sender),
        created_at=moment(created_at),
    )
