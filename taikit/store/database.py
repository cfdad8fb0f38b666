"""One connection to the database, used by one thread."""

import contextlib
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from taikit.core.errors import Unavailable
from taikit.core.page import PageMeta, PageRequest, page_meta

BUSY_TIMEOUT = 30

Row = tuple[Any, ...]

_CORRUPT = "the database is damaged: run `taikit doctor`"
_FAULTS = {
    sqlite3.SQLITE_BUSY: "another process is holding the database: try again",
    sqlite3.SQLITE_FULL: "the disk of the home is full: free some space",
    sqlite3.SQLITE_READONLY: "the database cannot be written: check the home's owner and mode",
    sqlite3.SQLITE_CANTOPEN: "the database cannot be opened: check the home's owner and mode",
    sqlite3.SQLITE_IOERR: "the disk of the home failed a read or a write: check its health and free space",
    sqlite3.SQLITE_CORRUPT: _CORRUPT,
    sqlite3.SQLITE_NOTADB: _CORRUPT,
}


def as_fault(error: BaseException) -> Unavailable | None:
    """What to tell a user, if `error` comes from the state of the database and not from a bug."""
    message = _FAULTS.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
    return Unavailable(message) if message else None


def among(values: Iterable[int | str]) -> tuple[str, str]:
    """SQL to follow `IN`, and its one parameter, for a list of any length."""
    return "(SELECT value FROM json_each(?))", msgspec.json.encode(list(values)).decode()


class Database:
    def __init__(self, path: str) -> None:
        self._connection = sqlite3.connect(path, timeout=BUSY_TIMEOUT, isolation_level=None, check_same_thread=False)
        self._durable: bool | None = None

    def each(self, sql: str, *parameters: Any) -> Iterator[Row]:
        return self._connection.execute(sql, parameters)

    def rows(self, sql: str, *parameters: Any) -> list[Row]:
        return self._connection.execute(sql, parameters).fetchall()

    def row(self, sql: str, *parameters: Any) -> Row | None:
        rows = self.rows(sql, *parameters)
        return rows[0] if rows else None

    def value(self, sql: str, *parameters: Any) -> Any:
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def run(self, sql: str, *parameters: Any) -> int:
        """Run a statement, and give the number of rows that it changed."""
        return self._connection.execute(sql, parameters).rowcount

    def page(
        self, request: PageRequest, columns: str, source: str, parameters: Sequence[Any] = ()
    ) -> tuple[list[Row], PageMeta]:
        """One page of `SELECT columns FROM source`.

        `source` ends in a WHERE clause. The first column is an integer that orders the rows, so a cursor
        stays valid while rows come and go.
        """
        order = columns.partition(",")[0]
        sql = f"SELECT {columns} FROM {source} AND {order} > ? ORDER BY {order} LIMIT ?"
        rows = self.rows(sql, *parameters, request.position, request.limit + 1)
        more = len(rows) > request.limit
        del rows[request.limit :]
        whole = not more and not request.position
        available = len(rows) if whole else self.value(f"SELECT count(*) FROM {source}", *parameters)
        return rows, page_meta(request, len(rows), available, rows[-1][0] if more else None)

    def snapshot(self) -> contextlib.AbstractContextManager[None]:
        """Reads inside it see the database as it was at the first of them."""
        return self._transaction("BEGIN")

    def transaction(self, *, durable: bool = True) -> contextlib.AbstractContextManager[None]:
        """A write, all or nothing. Inside another transaction it becomes part of that one.

        A durable commit survives a power cut. Only what can be rebuilt goes without.
        """
        if durable != self._durable and not self._connection.in_transaction:
            self.run(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self._durable = durable
        return self._transaction("BEGIN IMMEDIATE")

    @contextlib.contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        if self._connection.in_transaction:
            yield
            return
        self.run(begin)
        try:
            yield
            self._connection.commit()
        except BaseException:
            self._connection.rollback()
            raise

    @property
    def version(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def damage(self) -> list[str]:
        """What the database's own checks find wrong."""
        pages = [row[0] for row in self.rows("PRAGMA quick_check(5)") if row[0] != "ok"]
        orphans = {f"rows of {row[0]} refer to nothing" for row in self.rows("PRAGMA foreign_key_check")}
        return pages + sorted(orphans)

    def erase_log(self) -> None:
        """Empty the write-ahead log, which still holds the earlier state of each changed page."""
        if self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise Unavailable(
                "it is forgotten, but a long read in another process keeps old text in the database's log:"
                " run `taikit docs prune` when that has ended"
            )

    def close(self) -> None:
        self._connection.close()
