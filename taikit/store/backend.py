"""What a kind of database provides."""

from contextlib import AbstractContextManager
from typing import Protocol

from taikit.store.database import Database, Kind


class Backend(Protocol):
    kind: Kind

    def exists(self) -> bool:
        """Whether using it would create nothing."""

    def connect(self) -> Database:
        """For one thread. The database is migrated before its first statement runs."""

    def inspect(self) -> AbstractContextManager[Database]:
        """The database as it is, through a connection that neither migrates nor writes."""

    def close(self) -> None: ...
