"""A trigram index: which rows hold given pieces of text."""

from collections.abc import Iterable, Mapping, Sequence

from taikit.store.database import Database, among

# More trigrams than this narrow nothing further.
MAX_TRIGRAMS = 24


class TextIndex:
    """Each row is a string of terms with a space after each. Pieces are looked for inside single terms."""

    def __init__(self, table: str) -> None:
        self._table = table

    def add(self, db: Database, terms_by_id: Mapping[int, str]) -> None:
        # In order of id, the index gathers rows in memory and writes them together.
        for row_id, terms in sorted(terms_by_id.items()):
            db.run(f"INSERT INTO {self._table} (rowid, terms) VALUES (?, ?)", row_id, f" {terms} ")

    def remove(self, db: Database, row_ids: Iterable[int]) -> None:
        listed, ids = among(sorted(row_ids))
        db.run(f"DELETE FROM {self._table} WHERE rowid IN {listed}", ids)

    def ids(self, db: Database) -> set[int]:
        return {row[0] for row in db.each(f"SELECT rowid FROM {self._table}")}

    def holding(self, db: Database, pieces: Sequence[str], few: Sequence[int] | None = None) -> set[int]:
        """The rows that hold every piece, and perhaps a few more. With `few` ids, only those are looked at."""
        longest = max(pieces, key=len)
        if few is not None:
            listed, ids = among(few)
            rows = db.each(f"SELECT rowid FROM {self._table} WHERE rowid IN {listed} AND instr(terms, ?)", ids, longest)
        elif len(longest) >= 3:
            sql = f"SELECT rowid FROM {self._table} WHERE {self._table} MATCH ? AND instr(terms, ?)"
            rows = db.each(sql, _all_trigrams(pieces), longest)
        else:
            # A term is followed by a space, so two characters always begin some trigram. One may not.
            rows = db.each(*self._short(longest))
        return {row[0] for row in rows}

    def with_any(self, db: Database, trigrams: Iterable[str]) -> set[int]:
        query = " OR ".join(map(_quoted, trigrams))
        return {row[0] for row in db.each(f"SELECT rowid FROM {self._table} WHERE {self._table} MATCH ?", query)}

    def _short(self, piece: str) -> tuple[str, ...]:
        if len(piece) == 1:
            return f"SELECT rowid FROM {self._table} WHERE instr(terms, ?)", piece
        sql = f"SELECT doc FROM {self._table}_trigrams WHERE term >= ? AND term <= ?"
        return sql, piece, piece + "\U0010ffff"

    def purge(self, db: Database) -> None:
        """Rewrite the index. Until then it keeps the trigrams of removed rows, marked as deleted."""
        db.run(f"INSERT INTO {self._table} ({self._table}) VALUES ('optimize')")


def _all_trigrams(pieces: Sequence[str]) -> str:
    trigrams = list(dict.fromkeys(piece[at : at + 3] for piece in pieces for at in range(len(piece) - 2)))
    spread = trigrams[:: 1 + len(trigrams) // MAX_TRIGRAMS]
    return " AND ".join(map(_quoted, spread))


def _quoted(trigram: str) -> str:
    return '"' + trigram.replace('"', '""') + '"'
