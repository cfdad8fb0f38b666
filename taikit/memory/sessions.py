"""Entries of the work log as they are stored."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from taikit.core.errors import NotFound
from taikit.core.page import PageMeta, PageRequest
from taikit.memory.fields import AUTHOR
from taikit.store import mentions
from taikit.store.database import Database, Row, as_text
from taikit.store.mentions import Mention


class StoredSession(Struct):
    id: int
    tags: list[str]
    author_name: str
    author: str
    created_at: float
    updated_at: float
    summary: str
    details: str | None = None
    project: str | None = None
    agent: str | None = None
    machine: str | None = None


_PLAIN = StoredSession.__struct_fields__[3:]
_COLUMNS = f"id, tags, {AUTHOR}, {', '.join(_PLAIN)}"
_read_tags = msgspec.json.Decoder(list[str]).decode


def find(db: Database, session_id: int) -> StoredSession:
    if row := db.row(f"SELECT {_COLUMNS} FROM sessions WHERE id = ?", session_id):
        return _from_row(row)
    raise NotFound("no session has that id: see `taikit sessions list`")


def page(
    db: Database, request: PageRequest, tests: dict[str, Any], tags: Sequence[str] = (), *, newest_first: bool = True
) -> tuple[list[StoredSession], PageMeta]:
    """`tests` are SQL with one parameter each, which are left out where that is None."""
    given = {test: value for test, value in tests.items() if value is not None}
    where = " AND ".join([*given, *["replace(tags, ?, '') <> tags"] * len(tags)]) or "true"
    parameters = [*given.values(), *map(as_text, tags)]
    rows, meta = db.page(request, _COLUMNS, f"sessions WHERE {where}", parameters, newest_first=newest_first)
    return list(map(_from_row, rows)), meta


def save(db: Database, session: StoredSession) -> StoredSession:
    values = {name: getattr(session, name) for name in _PLAIN} | {"tags": as_text(list(dict.fromkeys(session.tags)))}
    if session.id:
        db.update("sessions", values, id=session.id)
    saved = find(db, session.id or db.insert("sessions", values, returning="id"))
    index(db, saved)
    return saved


def index(db: Database, session: StoredSession) -> None:
    text = "\n".join(filter(None, [session.summary, session.details]))
    mention = Mention(f"session:{session.id}", "session", text, "memory:read", session.project, session.created_at)
    mention.about = " ".join([*([f"machine:{session.machine}"] if session.machine else []), *session.tags])
    mentions.write(db, mention, " ".join(filter(None, [session.project, session.agent])))


def delete(db: Database, session_id: int) -> bool:
    mentions.erase(db, f"session:{session_id}")
    return bool(db.run("DELETE FROM sessions WHERE id = ?", session_id))


def _from_row(row: Row) -> StoredSession:
    return StoredSession(row[0], _read_tags(row[1]), *row[2:])
