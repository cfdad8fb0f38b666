"""A home's database, of either kind, with a connection for each thread."""

import contextlib
import errno
import re
import threading
import weakref
from collections.abc import Iterator

from taikit.core.errors import Unavailable, missing_extra
from taikit.core.settings import SQLITE, Settings, without_password
from taikit.store import sqlite
from taikit.store.backend import Backend
from taikit.store.database import Database

_EXHAUSTED = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT), "free some space on the disks of the home and of temporary files"),
    **dict.fromkeys((errno.EMFILE, errno.ENFILE), "try again, or raise the limit with `ulimit -n`"),
    errno.EROFS: "mount it for writing, or set TAIKIT_HOME to another folder",
}


class Store:
    """Touches the database only when a connection is first asked for."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._backend: Backend | None = None
        self._choosing = threading.Lock()
        self._local = threading.local()
        self._open: weakref.WeakSet[Database] = weakref.WeakSet()

    @property
    def is_shared(self) -> bool:
        return self._settings.shares_database

    @property
    def is_open(self) -> bool:
        return bool(self._open)

    @property
    def address(self) -> str:
        """A file's path, or a URL without its password."""
        url = self._settings.database_url or SQLITE + self._settings.path("taikit.db")
        return without_password(url) if self.is_shared else re.sub("^/+", "/", url.removeprefix(SQLITE))

    def exists(self) -> bool:
        return self._chosen().exists()

    def database(self) -> Database:
        """This thread's connection."""
        database: Database | None = getattr(self._local, "database", None)
        if database is None or database.is_replaced:
            database = self._local.database = self._chosen().connect()
            self._open.add(database)
        return database

    def inspect(self) -> contextlib.AbstractContextManager[Database]:
        """A connection to the database as it is, which neither migrates nor writes."""
        return self._chosen().inspect()

    def close(self) -> None:
        for database in list(self._open):
            database.close()
        self._local = threading.local()
        if self._backend:
            self._backend.close()

    def _chosen(self) -> Backend:
        with self._choosing:
            if self._backend is None:
                self._backend = _postgres(self._settings) if self.is_shared else sqlite.Sqlite(self.address)
            return self._backend


def as_fault(error: BaseException) -> Unavailable | None:
    """What to tell a user, if `error` comes from the state of the database or the machine, and not from a bug."""
    if isinstance(error, OSError) and error.errno in _EXHAUSTED:
        return Unavailable(f"{error.strerror}: {_EXHAUSTED[error.errno]}")
    return error if isinstance(error, Unavailable) else sqlite.as_fault(error)


@contextlib.contextmanager
def if_it_can() -> Iterator[None]:
    """For work that is dropped when the database cannot be used."""
    try:
        yield
    except Exception as error:
        if as_fault(error) is None:
            raise


def _postgres(settings: Settings) -> Backend:
    try:
        from taikit.store.postgres import Postgres
    except ImportError:
        raise missing_extra("psycopg", "postgres") from None
    return Postgres(settings.database_url or "", settings.database_pool, settings.machine_name)
