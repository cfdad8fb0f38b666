"""SQLite, in WAL mode: one file, and one connection for each thread."""

import collections
import contextlib
import errno
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from taikit.core.errors import Unavailable
from taikit.core.files import locked
from taikit.store import migrations
from taikit.store.database import BUSY_TIMEOUT, Database, Kind, Row

# How often reads look whether the file has been replaced. Each durable write does.
RECHECK_SECONDS = 0.5
# The log grows with the largest transaction, and SQLite would never give that space back.
LOG_BYTES = 64 * 1024 * 1024

_REMOVED = "the database's file has been removed: run `taikit restore BACKUP`, or restart to begin with an empty one"
_FAULTS = {
    sqlite3.SQLITE_BUSY: "another process is holding the database: try again",
    sqlite3.SQLITE_FULL: "the disk of the home is full: free some space",
    sqlite3.SQLITE_READONLY: "the database cannot be written: check its files' owner and mode with `taikit doctor`",
    sqlite3.SQLITE_CANTOPEN: "the database cannot be opened: check its path, owner and mode, and the free space",
    sqlite3.SQLITE_IOERR: "the disk of the home failed a read or a write: check its free space and health",
}
_AMONG = " IN (SELECT value FROM json_each(?))"


class Damaged(Unavailable):
    """Of all faults, only this one is a reason to replace a database."""


def as_fault(error: BaseException) -> Unavailable | None:
    """What to tell a user, if `error` comes from the state of the database and not from a bug."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    is_garbled = isinstance(error, sqlite3.OperationalError) and str(error).startswith("Could not decode to UTF-8")
    if is_garbled or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return Damaged("the database is damaged: run `taikit doctor`")
    return Unavailable(_FAULTS[code]) if code in _FAULTS else None


class Sqlite:
    kind: Kind = "sqlite"

    def __init__(self, path: str) -> None:
        self._path = path
        self._was_opened = False

    def exists(self) -> bool:
        return os.path.lexists(self._path)

    def connect(self) -> Database:
        # Processes that start together take turns: SQLite does not wait when it switches to WAL.
        folder = os.path.dirname(self._path)
        if not self.exists():
            with locked(folder):
                self._create()
        database, self._was_opened = _Connection(self._path), True
        try:
            if database.version != migrations.VERSION:
                with locked(folder):
                    _migrate(database)
            database.run("PRAGMA foreign_keys = ON")
            # Deleted text is overwritten, so that it does not linger in free pages.
            database.run("PRAGMA secure_delete = ON")
            database.run(f"PRAGMA journal_size_limit = {LOG_BYTES}")
            # On macOS a plain fsync leaves the data in the drive's cache. Elsewhere this has no effect.
            database.run("PRAGMA fullfsync = ON")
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
        self._was_opened = False

    def _create(self) -> None:
        # Closing any descriptor of a database drops the locks that SQLite holds on it in this process,
        # so a file that another thread has just made is not opened here.
        if self.exists():
            return
        if self._was_opened:
            raise Unavailable(_REMOVED)
        # A process may still hold these, for the file that was removed.
        for suffix in ("-wal", "-shm"):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(self._path + suffix)
        os.close(os.open(self._path, os.O_CREAT | os.O_WRONLY, 0o600))


def _identity(path: str) -> tuple[int, int] | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_dev, found.st_ino


def duplicate(source: str, target: str) -> None:
    """Copy a database that is in use, as it is at one moment, into a file that stands alone."""
    with (
        contextlib.closing(sqlite3.connect(source, timeout=BUSY_TIMEOUT)) as original,
        contextlib.closing(sqlite3.connect(target)) as copy,
    ):
        try:
            original.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_FULL:
                raise
            # It is the target's disk, which need not be the home's.
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from None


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
        self._path, self._file = path, _identity(path)
        self._trusted_until = time.monotonic() + RECHECK_SECONDS

    @property
    def is_replaced(self) -> bool:
        if time.monotonic() < self._trusted_until or self._connection.in_transaction:
            return False
        return self._has_moved()

    def _has_moved(self) -> bool:
        """With a write-ahead log, SQLite itself goes on using a file that no longer has its name."""
        has_moved = _identity(self._path) != self._file
        self._trusted_until = 0 if has_moved else time.monotonic() + RECHECK_SECONDS
        return has_moved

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
            if begin != "BEGIN" and self._durable and self._has_moved():
                raise Unavailable("the database's file has been replaced or removed: try again")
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
        return pages + sorted(orphans) or list(self._garbled())

    def _garbled(self) -> Iterator[str]:
        """SQLite's own checks do not look inside a text."""
        for (table,) in self.rows("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage"):
            try:
                collections.deque(self.each(f'SELECT * FROM "{table}"'), maxlen=0)
            except sqlite3.OperationalError as error:
                if not isinstance(as_fault(error), Damaged):
                    raise
                yield f"text in {table} is garbled"

    def erase_deleted(self, tables: Sequence[str]) -> None:
        # The write-ahead log still holds the earlier state of each changed page.
        if self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise Unavailable(
                "it is forgotten, but a long read in another process keeps old text in the database's log:"
                " run `taikit docs prune` when that has ended"
            )

    def close(self) -> None:
        self._connection.close()

    def __del__(self) -> None:
        # The driver's connection refers to itself, so an ended thread's would wait for a full collection.
        with contextlib.suppress(AttributeError):
            self.close()
