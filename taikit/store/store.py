"""Opening a home's database: creating it, migrating it, and one connection for each thread."""

import contextlib
import fcntl
import os
import threading
import weakref
from collections.abc import Iterator

from taikit.core.errors import Unavailable
from taikit.core.settings import Settings
from taikit.store.database import Database
from taikit.store.migrations import MIGRATIONS, statements_after

VERSION = len(MIGRATIONS)


class Store:
    """Touches the disk only when a connection is first asked for."""

    def __init__(self, settings: Settings) -> None:
        self.path = settings.path("taikit.db")
        self._home = settings.home
        self._local = threading.local()
        self._open: weakref.WeakSet[Database] = weakref.WeakSet()

    def exists(self) -> bool:
        return os.path.lexists(self.path)

    def database(self) -> Database:
        """This thread's connection."""
        database: Database | None = getattr(self._local, "database", None)
        if database is None:
            database = self._local.database = self._connect()
            self._open.add(database)
        return database

    @contextlib.contextmanager
    def inspect(self) -> Iterator[Database]:
        """A connection to the database as it is, which neither migrates nor writes."""
        with contextlib.closing(Database(self.path)) as database:
            database.run("PRAGMA query_only = ON")
            yield database

    def close(self) -> None:
        for database in list(self._open):
            database.close()
        self._local = threading.local()

    def _connect(self) -> Database:
        if not self.exists():
            with self._exclusive():
                self._create()
        database = Database(self.path)
        try:
            if database.version != VERSION:
                with self._exclusive():
                    _migrate(database)
            database.run("PRAGMA foreign_keys = ON")
            # Deleted text is overwritten, so that it does not linger in free pages.
            database.run("PRAGMA secure_delete = ON")
        except BaseException:
            database.close()
            raise
        return database

    def _create(self) -> None:
        # Closing any descriptor of a database drops the locks that SQLite holds on it in this process,
        # so a file that another thread has just made is not opened here.
        if not self.exists():
            os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))

    @contextlib.contextmanager
    def _exclusive(self) -> Iterator[None]:
        """Processes that start together take turns: SQLite does not wait when it switches to WAL."""
        try:
            os.makedirs(self._home, mode=0o700, exist_ok=True)
            descriptor = os.open(self._home, os.O_RDONLY)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                yield
            finally:
                os.close(descriptor)
        except OSError as error:
            raise Unavailable(f"the home cannot be used ({error.strerror}): check TAIKIT_HOME") from None


def _migrate(database: Database) -> None:
    version = database.version
    if version > VERSION:
        raise Unavailable(
            f"the database has format {version}, newer than the {VERSION} that this taikit knows: upgrade taikit"
        )
    # Most of the file is text that is read in long runs. This has an effect only on a new database.
    database.run("PRAGMA page_size = 16384")
    database.value("PRAGMA journal_mode = WAL")
    with database.transaction():
        for statement in statements_after(version):
            database.run(statement)
        database.run(f"PRAGMA user_version = {VERSION}")
