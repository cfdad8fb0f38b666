"""A numbered history for any kind of record. Restoring a version is saving its body as a new one."""

from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct

from taikit.core.clock import now
from taikit.core.page import PageMeta, PageRequest
from taikit.store.database import Database, Row, as_text

Body = TypeVar("Body")

_COLUMNS = "number, body, note, author, (SELECT name FROM principals WHERE principals.id = author), created_at"


class Version(Struct, Generic[Body]):
    number: int
    body: Body
    note: str
    author: str | None
    author_name: str | None
    created_at: float


class History(Generic[Body]):
    def __init__(self, kind: str, body: type[Body]) -> None:
        self._kind = kind
        self._body = body

    def add(self, db: Database, record_id: str, body: Body, note: str, author: str | None) -> int:
        """Gives the new version's number."""
        sql = "SELECT max(number) FROM versions WHERE kind = ? AND record_id = ?"
        number: int = (db.value(sql, self._kind, record_id) or 0) + 1
        values: dict[str, Any] = {"kind": self._kind, "record_id": record_id, "number": number, "body": as_text(body)}
        db.insert("versions", values | {"note": note, "author": author, "created_at": now()})
        return number

    def get(self, db: Database, record_id: str, number: int) -> Version[Body] | None:
        sql = f"SELECT {_COLUMNS} FROM versions WHERE kind = ? AND record_id = ? AND number = ?"
        row = db.row(sql, self._kind, record_id, number)
        return self._version(row) if row else None

    def page(self, db: Database, record_id: str, request: PageRequest) -> tuple[list[Version[Body]], PageMeta]:
        """Newest first."""
        source = "versions WHERE kind = ? AND record_id = ?"
        rows, meta = db.page(request, _COLUMNS, source, [self._kind, record_id], newest_first=True)
        return [self._version(row) for row in rows], meta

    def keep_last(self, db: Database, record_id: str, count: int) -> None:
        own = "kind = ? AND record_id = ?"
        sql = f"DELETE FROM versions WHERE {own} AND number <= (SELECT max(number) FROM versions WHERE {own}) - ?"
        db.run(sql, self._kind, record_id, self._kind, record_id, count)

    def erase(self, db: Database, record_id: str) -> None:
        db.run("DELETE FROM versions WHERE kind = ? AND record_id = ?", self._kind, record_id)

    def _version(self, row: Row) -> Version[Body]:
        return Version(row[0], msgspec.json.decode(row[1], type=self._body), *row[2:])
