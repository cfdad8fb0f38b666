"""PostgreSQL: a pool of connections, each lent for one statement or one transaction."""

import contextlib
import functools
import itertools
import logging
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import psycopg
from psycopg_pool import ConnectionPool, PoolClosed

from taikit.core.errors import Unavailable
from taikit.store import migrations
from taikit.store.database import BUSY_TIMEOUT, Database, Kind, Row
from taikit.store.postgres_link import Link, as_fault, connection_options

Result = TypeVar("Result")

POOL_TIMEOUT = 10
PATIENCE = BUSY_TIMEOUT + 10

# One writer at a time in each schema, as on SQLite. One that stops in mid-transaction loses its turn.
_WRITE = f"""BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL lock_timeout = {{patience}};
SET LOCAL idle_in_transaction_session_timeout = '{2 * BUSY_TIMEOUT}s';
SELECT pg_advisory_xact_lock(7629163, hashtext(coalesce(current_schema(), '')));
"""
_BEGIN = {
    # A level above `on`, which waits for a standby, is kept.
    True: _WRITE
    + "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'",
    False: _WRITE + "SET LOCAL synchronous_commit = off",
}

# What the pool would log reaches callers as an error.
logging.getLogger("psycopg.pool").setLevel(logging.ERROR)


class Postgres:
    """The pool is given up when a connection is lost. The next call connects by itself, so it learns the cause
    of an outage at once, and service resumes with no back-off to wait out."""

    kind: Kind = "postgresql"

    def __init__(self, url: str, pool_size: int, machine: str) -> None:
        self.machine = machine
        self._options = connection_options(url)
        self._pool_size = pool_size
        self._pool: ConnectionPool[Link] | None = None
        self._opening = threading.Lock()
        self._refusal: Unavailable | None = None

    def exists(self) -> bool:
        return True

    def connect(self) -> Database:
        return _Session(self.machine, self._lend)

    def inspect(self) -> contextlib.AbstractContextManager[Database]:
        return self._direct(read_only=True)

    def close(self) -> None:
        self._give_up(self._pool)

    @contextlib.contextmanager
    def _direct(self, *, read_only: bool) -> Iterator[Database]:
        with _faults(), contextlib.closing(Link.connect(**self._options)) as link:
            if link.info.parameter_status("server_encoding") != "UTF8":
                raise Unavailable("the PostgreSQL database is not in UTF8: create one with ENCODING 'UTF8'")
            if read_only:
                link.execute("SET default_transaction_read_only = on")
            yield _Session(self.machine, lambda: contextlib.nullcontext(link))

    @contextlib.contextmanager
    def _lend(self) -> Iterator[Link]:
        pool = self._pool or self._open()
        link = pool.getconn()
        link.patience = PATIENCE
        try:
            yield link
        except psycopg.errors.UndefinedTable:
            link.abandon()
            if link.execute("SELECT to_regclass('taikit_version')").fetchall() != [(None,)]:
                raise
            link.close()
            raise Unavailable(
                "taikit's tables are gone from PostgreSQL: restore them, or try again for new ones"
            ) from None
        finally:
            if link.closed:
                self._give_up(pool)
            pool.putconn(link)

    def _open(self) -> ConnectionPool[Link]:
        earlier = self._refusal
        with self._opening:
            if self._pool is None:
                # Threads that waited for an attempt share its failure, so that their timeouts do not add up.
                if self._refusal is not None and self._refusal is not earlier:
                    raise Unavailable(self._refusal.message)
                try:
                    with self._direct(read_only=False) as database:
                        _migrate(database)
                except Unavailable as error:
                    self._refusal = error
                    raise
                self._pool = ConnectionPool(
                    connection_class=Link,
                    kwargs=self._options,
                    min_size=1,
                    max_size=self._pool_size,
                    timeout=POOL_TIMEOUT,
                    reconnect_timeout=1,
                    reconnect_failed=self._give_up,
                    num_workers=1,
                    open=True,
                )
            return self._pool

    def _give_up(self, pool: ConnectionPool[Link] | None) -> None:
        if pool is not None:
            if self._pool is pool:
                self._pool = None
            pool.close(timeout=0)


def _migrate(database: Database) -> None:
    if database.version == migrations.VERSION:
        return
    with database.transaction():
        database.run("CREATE EXTENSION IF NOT EXISTS pg_trgm")
        schema = database.value("SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'pg_trgm'")
        for statement in migrations.statements_after(database.version, "postgresql"):
            database.run(statement.replace("gin_trgm_ops", f"{schema}.gin_trgm_ops"))
        database.run("CREATE TABLE IF NOT EXISTS taikit_version (version INTEGER PRIMARY KEY)")
        database.run("INSERT INTO taikit_version VALUES (?) ON CONFLICT DO NOTHING", migrations.VERSION)


class _Session(Database):
    kind = "postgresql"
    clashes = (psycopg.IntegrityError, psycopg.DataError)

    def __init__(self, machine: str, lend: Callable[[], contextlib.AbstractContextManager[Link]]) -> None:
        self.machine = machine
        self._lend = lend
        self._held: Link | None = None

    def each(self, sql: str, *parameters: Any) -> Iterator[Row]:
        return iter(self.rows(sql, *parameters))

    def rows(self, sql: str, *parameters: Any) -> list[Row]:
        def fetch(link: Link) -> list[Row]:
            cursor = link.execute(_translated(sql), parameters)
            return cursor.fetchall() if cursor.rownumber is not None else []

        with _faults():
            if self._held:
                return fetch(self._held)
            with contextlib.ExitStack() as stack:
                return self._first(stack, fetch)

    def run(self, sql: str, *parameters: Any) -> int:
        with self.transaction(), _faults():
            assert self._held
            return self._held.execute(_translated(sql), parameters).rowcount

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        assert self._held
        with _faults():
            self._held.cursor().executemany(_translated(sql), rows)

    def snapshot(self) -> contextlib.AbstractContextManager[None]:
        return self._transaction("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def transaction(self, *, durable: bool = True, wait: bool = True) -> contextlib.AbstractContextManager[None]:
        return self._transaction(_BEGIN[durable].format(patience=BUSY_TIMEOUT * 1000 if wait else 1))

    @contextlib.contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        if self._held:
            yield
            return

        def start(link: Link) -> Link:
            link.execute(begin, prepare=False)
            return link

        with _faults(), contextlib.ExitStack() as stack:
            self._held = self._first(stack, start)
            try:
                yield
                self._held.commit()
            finally:
                self._held = None

    def _first(self, stack: contextlib.ExitStack, work: Callable[[Link], Result]) -> Result:
        """Borrow a connection until `stack` closes, and do on it what is safe to repeat.

        Only using an idle connection shows that the server has closed it, so a lost one gets a second try.
        """
        for last in (False, True):
            link = None
            try:
                link = stack.enter_context(self._lend())
                stack.callback(link.abandon)
                return work(link)
            except psycopg.OperationalError as error:
                if last or not (link.closed if link else isinstance(error, PoolClosed)):
                    raise
                stack.close()
        raise AssertionError

    @property
    def in_transaction(self) -> bool:
        return self._held is not None

    @property
    def version(self) -> int:
        known = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'taikit_version'"
        return int(self.value("SELECT max(version) FROM taikit_version")) if self.row(known) else 0

    @property
    def engine(self) -> str:
        return str(self.value("SHOW server_version")).split()[0]

    @property
    def size(self) -> int:
        tables = "pg_class WHERE relkind = 'r' AND relnamespace::regnamespace::text = quote_ident(current_schema())"
        return int(self.value(f"SELECT coalesce(sum(pg_total_relation_size(oid)), 0) FROM {tables}"))

    def last_serial(self, table: str, column: str) -> int:
        sequence = self.value("SELECT pg_get_serial_sequence(?, ?)", table, column)
        return int(self.value(f"SELECT last_value - (NOT is_called)::int FROM {sequence}"))

    def skip_serials(self, table: str, column: str, last: int) -> None:
        self.value("SELECT setval(pg_get_serial_sequence(?, ?), ?, false)", table, column, last + 1)

    def damage(self) -> list[str]:
        broken = (
            "SELECT relname::text FROM pg_index JOIN pg_class ON oid = indexrelid"
            " WHERE NOT indisvalid AND relnamespace::regnamespace::text = quote_ident(current_schema())"
        )
        return [f"the index {name} is invalid" for (name,) in self.rows(broken)]

    def erase_deleted(self, tables: Sequence[str]) -> None:
        with _faults(), self._lend() as link:
            link.patience = None
            link.execute(_translated(f"VACUUM {', '.join(tables)}"))

    def close(self) -> None:
        pass


@functools.lru_cache(maxsize=1024)
def _translated(sql: str) -> bytes:
    numbers = itertools.count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql.replace(" IN ?", " = ANY(?)")).encode()


@contextlib.contextmanager
def _faults() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        if (fault := as_fault(error)) is None:
            raise
        raise fault from error
