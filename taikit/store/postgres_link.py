"""One connection to PostgreSQL: its options, values that behave as they do on SQLite, and its faults in words."""

import contextlib
import re
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.adapt import AdaptersMap, Buffer, Dumper, Loader
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.array import ListDumper
from psycopg_pool import PoolTimeout

from taikit.core.errors import Invalid, Unavailable
from taikit.store.database import Row, among

Result = TypeVar("Result")

# A server that vanishes is noticed within these. The address may set each otherwise.
_DEFAULTS = {
    "application_name": "taikit",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 2,
    "tcp_user_timeout": 20_000,
}

_OWN_DATABASE = "give taikit a database or a schema that its user owns"
_FAULTS = {
    "0A000": "PostgreSQL lacks pg_trgm: install its contrib package",
    "25006": "PostgreSQL accepts no writes: point database_url at the primary",
    "3F000": f"the PostgreSQL user has no schema to create tables in: {_OWN_DATABASE}",
    "42501": f"the PostgreSQL user lacks a privilege: {_OWN_DATABASE}, with the extension pg_trgm",
    "42P07": f"the PostgreSQL database has another program's tables: {_OWN_DATABASE}",
    "53100": "the disk of the PostgreSQL server is full: free some space",
    "55P03": "another process is holding the database: try again",
    "XX001": "the database is damaged: see the PostgreSQL server's log",
    "XX002": "an index is damaged: run REINDEX on the PostgreSQL server",
}
# A failure to connect has no code. Its own text names hosts and users, which a stranger may not learn.
_CAUSES = {
    "password|authentication|pg_hba|role .* does not exist": "it refused the user or the password",
    "database .* does not exist": "the database does not exist",
    "too many|connection slots": "it has too many connections",
    "timeout|timed out": "it did not answer in time",
    "resolve|translate host": "its host name is unknown",
    "refused|No such file": "nothing listens at its address",
    "SSL|certificate": "TLS failed",
}


class Link(psycopg.Connection[Row]):
    patience: float | None = None
    """Seconds that one statement may take. A frozen server's machine still answers TCP, so nothing else would tell."""

    def wait(self, gen: PQGen[Result], interval: float = 0.1, timeout: float | None = None) -> Result:
        try:
            return super().wait(gen, interval, timeout or self.patience)
        except psycopg.Error:
            if timeout or self.pgconn.transaction_status != psycopg.pq.TransactionStatus.ACTIVE:
                raise
            self.pgconn.finish()
            raise Unavailable("PostgreSQL cannot be used (it did not answer in time): check it") from None

    def abandon(self) -> None:
        """Undo a transaction that was left open."""
        with contextlib.suppress(psycopg.OperationalError):
            self.rollback()


def connection_options(url: str) -> dict[str, Any]:
    try:
        given = conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        raise Invalid("the address of the database is not one that libpq reads: check its options and its %") from None
    fixed = {"client_encoding": "utf8", "autocommit": True, "cursor_factory": psycopg.RawCursor, "context": _adapters()}
    return {**_DEFAULTS, **given, **fixed}


def as_fault(error: psycopg.Error) -> Unavailable | None:
    if message := _FAULTS.get(error.sqlstate or ""):
        return Unavailable(message)
    if isinstance(error, PoolTimeout):
        return Unavailable("every connection to PostgreSQL is busy: try again, or raise database_pool")
    if isinstance(error, psycopg.OperationalError | psycopg.errors.IdleInTransactionSessionTimeout):
        cause = next((cause for text, cause in _CAUSES.items() if re.search(text, str(error))), "the connection broke")
        return Unavailable(f"PostgreSQL cannot be used ({cause}): check it, and database_url")
    return None


class _TextDumper(Dumper):
    """PostgreSQL's text cannot hold a NUL. It is stored as 01 01, and a 01 as 01 02, which keeps the order too."""

    def dump(self, obj: str) -> bytes:
        return obj.encode().replace(b"\1", b"\1\2").replace(b"\0", b"\1\1")


class _TextLoader(Loader):
    def load(self, data: Buffer) -> str:
        text = str(data, "utf-8")
        return re.sub("\1([\1\2])", lambda escape: chr(ord(escape[1]) - 1), text) if "\1" in text else text


class _FlagDumper(Dumper):
    def dump(self, obj: bool) -> bytes:
        return b"1" if obj else b"0"


def _adapters() -> AdaptersMap:
    adapters = AdaptersMap(psycopg.adapters)
    adapters.register_dumper(str, _TextDumper)
    adapters.register_dumper(bool, _FlagDumper)
    adapters.register_dumper(among, ListDumper)
    adapters.register_loader("text", _TextLoader)
    return adapters
