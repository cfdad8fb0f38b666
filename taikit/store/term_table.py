"""What the two kinds of index share: each row is a string of terms, with a space before and after each."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping

from taikit.store.database import Database, among


class TermTable(ABC):
    def __init__(self, table: str) -> None:
        self.table = table

    @abstractmethod
    def _for_postgres(self, terms: str) -> dict[str, object]:
        """The other columns that a row has there."""

    def add(self, db: Database, terms_by_id: Mapping[int, str]) -> None:
        # In order of id, FTS5 gathers rows in memory and writes them together.
        rows: list[dict[str, object]] = [
            {"rowid": row_id, "terms": f" {terms} ", **({} if db.kind == "sqlite" else self._for_postgres(terms))}
            for row_id, terms in sorted(terms_by_id.items())
        ]
        if rows:
            sql = f"INSERT INTO {self.table} ({', '.join(rows[0])}) VALUES ({', '.join('?' * len(rows[0]))})"
            db.run_many(sql, [tuple(row.values()) for row in rows])

    def remove(self, db: Database, row_ids: Iterable[int]) -> None:
        db.run(f"DELETE FROM {self.table} WHERE rowid IN ?", among(sorted(row_ids)))

    def ids(self, db: Database) -> set[int]:
        return self._where(db, "1 = 1")

    def terms_after(self, db: Database, row_id: int, limit: int) -> dict[int, str]:
        sql = f"SELECT rowid, terms FROM {self.table} WHERE rowid > ? ORDER BY rowid LIMIT ?"
        return {found: terms[1:-1] for found, terms in db.each(sql, row_id, limit)}

    def purge(self, db: Database) -> None:
        """Until it is rewritten, FTS5 keeps the terms of removed rows, marked as deleted."""
        if db.kind == "sqlite":
            db.run(f"INSERT INTO {self.table} ({self.table}) VALUES ('optimize')")

    def _where(self, db: Database, condition: str, *parameters: object) -> set[int]:
        return {row[0] for row in db.each(f"SELECT rowid FROM {self.table} WHERE {condition}", *parameters)}


def quoted(text: str) -> str:
    """Text as one string of an FTS5 query."""
    return '"' + text.replace('"', '""') + '"'
