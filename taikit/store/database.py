"""The database as one thread uses it. Queries are written once, in the SQL that both kinds accept.

A parameter is `?`, and a list of any length is `IN ?` with `among`. On both kinds, writers take turns: inside
`transaction` nobody else writes, so a check still holds when the change is made, and ids are committed in order.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal

import msgspec

from taikit.core.page import PageMeta, PageRequest, page_meta

BUSY_TIMEOUT = 30

Kind = Literal["sqlite", "postgresql"]
Row = tuple[Any, ...]


class among(list[int | str]):
    """The parameter of `IN ?`."""

    def __conform__(self, protocol: object) -> str:
        return msgspec.json.encode(list(self)).decode()


class Database(ABC):
    kind: Kind
    machine: str
    """What this machine's own rows are filed under. It is empty where no other machine opens the database."""
    clashes: tuple[type[Exception], ...]
    """What is raised for a row that a constraint refuses."""

    @abstractmethod
    def each(self, sql: str, *parameters: Any) -> Iterator[Row]: ...

    @abstractmethod
    def rows(self, sql: str, *parameters: Any) -> list[Row]: ...

    @abstractmethod
    def run(self, sql: str, *parameters: Any) -> int:
        """Run a statement, and give the number of rows that it changed."""

    @abstractmethod
    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        """Run a statement once for each row of parameters, inside a transaction."""

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[None]:
        """Reads inside it see the database as it was at the first of them."""

    @abstractmethod
    def transaction(self, *, durable: bool = True, wait: bool = True) -> AbstractContextManager[None]:
        """A write, all or nothing. Inside another transaction it becomes part of that one.

        A durable commit survives a power cut. Only what can be rebuilt goes without. Without `wait`, it fails at
        once if it is another writer's turn.
        """

    @property
    @abstractmethod
    def in_transaction(self) -> bool: ...

    @property
    @abstractmethod
    def version(self) -> int:
        """The number of migrations that it has had."""

    @property
    @abstractmethod
    def engine(self) -> str:
        """The version of SQLite or of the server."""

    @property
    @abstractmethod
    def size(self) -> int:
        """In bytes."""

    @abstractmethod
    def last_serial(self, table: str, column: str) -> int:
        """The highest id that a table has handed out, to a row that may since have gone."""

    @abstractmethod
    def skip_serials(self, table: str, column: str, last: int) -> None:
        """Hand out only ids above `last` from now on."""

    @abstractmethod
    def damage(self) -> list[str]:
        """What the database's own checks find wrong."""

    @abstractmethod
    def erase_deleted(self, tables: Sequence[str]) -> None:
        """Drop the earlier states of rows that the database still holds. Call it outside a transaction."""

    @abstractmethod
    def close(self) -> None: ...

    @property
    def is_replaced(self) -> bool:
        """Whether its address now leads to another database, as after a restore."""
        return False

    def row(self, sql: str, *parameters: Any) -> Row | None:
        rows = self.rows(sql, *parameters)
        return rows[0] if rows else None

    def value(self, sql: str, *parameters: Any) -> Any:
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def insert(self, table: str, values: Mapping[str, Any], returning: str | None = None) -> Any:
        sql = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
        with self.transaction():
            return self.value(f"{sql} RETURNING {returning}" if returning else sql, *values.values())

    def update(self, table: str, values: Mapping[str, Any], **where: Any) -> int:
        changes, tests = ", ".join(f"{name} = ?" for name in values), " AND ".join(f"{name} = ?" for name in where)
        return self.run(f"UPDATE {table} SET {changes} WHERE {tests}", *values.values(), *where.values())

    def put(self, table: str, values: Mapping[str, Any], key: str = "id") -> None:
        """Inside a transaction: change the row that has this key, or add it."""
        if not self.update(table, values, **{key: values[key]}):
            self.insert(table, values)

    def page(
        self,
        request: PageRequest,
        columns: str,
        source: str,
        parameters: Sequence[Any] = (),
        *,
        newest_first: bool = False,
    ) -> tuple[list[Row], PageMeta]:
        """One page of `SELECT columns FROM source`.

        `source` ends in a WHERE clause. The first column is an integer that orders the rows, so a cursor
        stays valid while rows come and go.
        """
        order = columns.partition(",")[0]
        rest = f"{order} < ? ORDER BY {order} DESC" if newest_first else f"{order} > ? ORDER BY {order}"
        start = request.position or (2**62 if newest_first else 0)
        rows = self.rows(f"SELECT {columns} FROM {source} AND {rest} LIMIT ?", *parameters, start, request.limit + 1)
        more = len(rows) > request.limit
        del rows[request.limit :]
        whole = not more and not request.position
        available = len(rows) if whole else self.value(f"SELECT count(*) FROM {source}", *parameters)
        return rows, page_meta(request, len(rows), available, rows[-1][0] if more else None)


def as_text(value: Any) -> str:
    """A value as the JSON that a column holds."""
    return msgspec.json.encode(value).decode()
