"""SQLite, in WAL mode: one file, and one connection for each thread."""

import contextlib
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from taikit.core.errors import Unavailable
from taikit.core.files import locked
from taikit.store import migrations
from taikit.store.database import BUSY_TIMEOUT, Database, Kind, Row

_CORRUPT = "the database is damaged: run `taikit doctor`"
_FAULTS = {
    sqlite3.SQLITE_BUSY: "another process is holding the database: try again",
    sqlite3.SQLITE_FULL: "the disk of the home is full: free some space",
    sqlite3.SQLITE_READONLY: "the database cannot be written: check the home's owner and mode",
    sqlite3.SQLITE_CANTOPEN: "the database cannot be opened: check its path, owner and mode",
    sqlite3.SQLITE_IOERR: "the disk of the home failed a read or a write: check its health and free space",
    sqlite3.SQLITE_CORRUPT: _CORRUPT,
    sqlite3.SQLITE_NOTADB: _CORRUPT,
}
_AMONG = " IN (SELECT value FROM json_each(?))"


def as_fault(error: BaseException) -> Unavailable | None:
    """What to tell a user, if `error` comes from the state of the database and not from a bug."""
    message = _FAULTS.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
    return Unavailable(message) if message else None


class Sqlite:
    kind: Kind = "sqlite"

    def __init__(self, path: str) -> None:
        self._path = path

    def exists(self) -> bool:
        return os.path.lexists(self._path)

    def connect(self) -> Database:
        # Processes that start together take turns: SQLite does not wait when it switches to WAL.
        folder = os.path.dirname(self._path)
        if not self.exists():
            with locked(folder):
                self._create()
        database = _Connection(self._path)
        try:
            if database.version != migrations.VERSION:
                with locked(folder):
                    _migrate(database)
            database.run("PRAGMA foreign_keys = ON")
            # Deleted text is overwritten, so that it does not linger in free pages.
            database.run("PRAGMA secure_delete = ON")
        except BaseException:
            database.close()
            raise
        return database

    @contextlib.contextmanager
    def inspect(self) -> Iterator[Database]:
        with contextlib.closing(_Connection(self._path)) as database:
            database.run("PRAGMA query_only = ON")
            yield database

    def close(self) -> None:
        pass

    def _create(self) -> None:
        # Closing any descriptor of a database drops the locks that SQLite holds on it in this process,
        # so a file that another thread has just made is not opened here.
        if not self.exists():
            os.close(os.open(self._path, os.O_CREAT | os.O_WRONLY, 0o600))


def duplicate(source: str, target: str) -> None:
    """Copy a database that is in use, as it is at one moment, into a file that stands alone."""
    with (
        contextlib.closing(sqlite3.connect(source, timeout=BUSY_TIMEOUT)) as original,
        contextlib.closing(sqlite3.connect(target)) as copy,
    ):
        original.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")


def column_types() -> dict[str, Any]:
    """For each table, a type that its rows fit. It is read from the schema, which is the same on both kinds."""
    plain: dict[str, Any] = {"TEXT": str, "DOUBLE PRECISION": Annotated[float, Meta(ge=0, lt=2.5e11)]}
    whole = Annotated[int, Meta(ge=-(2**53), le=2**53)]
    with contextlib.closing(_Connection(":memory:")) as db:
        _migrate(db)
        fields: dict[str, list[Any]] = {}
        for table, name, kind, required, default, is_key in db.rows(
            'SELECT t.name, c.name, c.type, c."notnull", c.dflt_value, c.pk'
            " FROM sqlite_master t, pragma_table_info(t.name) c"
        ):
            held = plain.get(kind, whole)
            optional = (name, (held if required else held | None) | msgspec.UnsetType, msgspec.UNSET)
            fields.setdefault(table, []).append((name, held) if is_key or (required and default is None) else optional)
    return {at: msgspec.defstruct(at, its, kw_only=True, forbid_unknown_fields=True) for at, its in fields.items()}


def _migrate(database: Database) -> None:
    statements = migrations.statements_after(database.version, "sqlite")
    # Most of the file is text that is read in long runs. This has an effect only on a new database.
    database.run("PRAGMA page_size = 16384")
    database.value("PRAGMA journal_mode = WAL")
    with database.transaction():
        for statement in statements:
            database.run(statement)
        database.run(f"PRAGMA user_version = {migrations.VERSION}")


class _Connection(Database):
    kind = "sqlite"
    machine = ""
    clashes = (sqlite3.IntegrityError,)

    def __init__(self, path: str) -> None:
        self._connection = sqlite3.connect(path, timeout=BUSY_TIMEOUT, isolation_level=None, check_same_thread=False)
        self._durable: bool | None = None

    def each(self, sql: str, *parameters: Any) -> Iterator[Row]:
        return self._connection.execute(sql.replace(" IN ?", _AMONG), parameters)

    def rows(self, sql: str, *parameters: Any) -> list[Row]:
        return self._connection.execute(sql.replace(" IN ?", _AMONG), parameters).fetchall()

    def run(self, sql: str, *parameters: Any) -> int:
        return self._connection.execute(sql.replace(" IN ?", _AMONG), parameters).rowcount

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self._connection.executemany(sql, rows)

    def snapshot(self) -> contextlib.AbstractContextManager[None]:
        return self._transaction("BEGIN")

    def transaction(self, *, durable: bool = True, wait: bool = True) -> contextlib.AbstractContextManager[None]:
        if durable != self._durable and not self._connection.in_transaction:
            self.run(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self._durable = durable
        return self._transaction("BEGIN IMMEDIATE") if wait else self._impatient()

    @contextlib.contextmanager
    def _impatient(self) -> Iterator[None]:
        self.value("PRAGMA busy_timeout = 0")
        try:
            with self._transaction("BEGIN IMMEDIATE"):
                yield
        finally:
            self.value(f"PRAGMA busy_timeout = {BUSY_TIMEOUT * 1000}")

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
    def in_transaction(self) -> bool:
        return self._connection.in_transaction

    @property
    def version(self) -> int:
        return int(self.value("PRAGMA user_version"))

    @property
    def engine(self) -> str:
        return sqlite3.sqlite_version

    @property
    def size(self) -> int:
        return int(self.value("PRAGMA page_count") * self.value("PRAGMA page_size"))

    def last_serial(self, table: str, column: str) -> int:
        return self.value("SELECT seq FROM sqlite_sequence WHERE name = ?", table) or 0

    def skip_serials(self, table: str, column: str, last: int) -> None:
        self.run("DELETE FROM sqlite_sequence WHERE name = ?", table)
        self.run("INSERT INTO sqlite_sequence VALUES (?, ?)", table, last)

    def damage(self) -> list[str]:
        pages = [row[0] for row in self.rows("PRAGMA quick_check(5)") if row[0] != "ok"]
        orphans = {f"rows of {row[0]} refer to nothing" for row in self.rows("PRAGMA foreign_key_check")}
        return pages + sorted(orphans)

    def erase_deleted(self, tables: Sequence[str]) -> None:
        # The write-ahead log still holds the earlier state of each changed page.
        if self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise Unavailable(
                "it is forgotten, but a long read in another process keeps old text in the database's log:"
                " run `taikit docs prune` when that has ended"
            )

    def close(self) -> None:
        self._connection.close()
