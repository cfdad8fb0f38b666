"""A word index, on FTS5 or on GIN arrays: which rows hold any of some phrases, the likeliest first."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from taikit.store.database import Database, among
from taikit.store.term_table import TermTable, quoted


class Filter(Struct, frozen=True):
    """SQL that says whether the row `w.rowid` may be found."""

    sql: str = "true"
    parameters: Sequence[Any] = ()


class WordIndex(TermTable):
    def _for_postgres(self, terms: str) -> dict[str, object]:
        counts = Counter(terms.split())
        return {"bag": among(counts), "counts": among(counts.values()), "length": len(terms) + 2}

    def add(self, db: Database, terms_by_id: Mapping[int, str]) -> None:
        self._tally(db, len(terms_by_id), sum(len(terms) + 2 for terms in terms_by_id.values()))
        super().add(db, terms_by_id)

    def remove(self, db: Database, row_ids: Iterable[int]) -> None:
        ids = list(row_ids)
        [(rows, length)] = db.rows(
            f"SELECT count(*), sum(length(terms)) FROM {self.table} WHERE rowid IN ?", among(ids)
        )
        if rows:
            self._tally(db, -rows, -length)
            super().remove(db, ids)

    def totals(self, db: Database) -> tuple[int, float]:
        """The number of rows, and their mean length in characters."""
        rows, length = db.row("SELECT entries, length FROM word_totals WHERE name = ?", self.table) or (0, 0)
        return rows, length / rows if rows > 0 and length > 0 else 1

    def terms(self, db: Database, row_ids: Iterable[int]) -> dict[int, str]:
        return dict(db.each(f"SELECT rowid, terms FROM {self.table} WHERE rowid IN ?", among(row_ids)))

    def frequencies(self, db: Database, phrases: Sequence[str]) -> list[int]:
        """For each phrase, the number of rows that hold it."""
        tests = [self._holds_any(db, [phrase]) for phrase in phrases]
        counts = ", ".join(f"(SELECT count(*) FROM {self.table} WHERE {test.sql})" for test in tests)
        return list(db.rows(f"SELECT {counts}", *(each for test in tests for each in test.parameters))[0])

    def matching(self, db: Database, phrases: Sequence[str], row_ids: Iterable[int]) -> set[int]:
        test = self._holds_any(db, phrases)
        return self._where(db, f"{test.sql} AND rowid IN ?", *test.parameters, among(row_ids))

    def best(self, db: Database, rarity: Mapping[str, float], allowed: Filter, limit: int) -> tuple[list[int], int]:
        """The first rows by BM25 for the phrases that `rarity` weighs, and how many hold any of them."""
        test, score = self._holds_any(db, list(rarity)), self._score(db, rarity)
        hits = f"SELECT rowid AS id, {score.sql} AS score FROM {self.table} w WHERE {test.sql} AND {allowed.sql}"
        rows = db.rows(
            f"WITH hits AS MATERIALIZED ({hits})"
            " SELECT id, (SELECT count(*) FROM hits) FROM hits ORDER BY score DESC, id DESC LIMIT ?",
            *(*score.parameters, *test.parameters, *allowed.parameters, limit),
        )
        return [row[0] for row in rows], rows[0][1] if rows else 0

    def _holds_any(self, db: Database, phrases: Sequence[str]) -> Filter:
        if db.kind == "sqlite":
            return Filter(f"{self.table} MATCH ?", [" OR ".join(map(quoted, phrases))])
        several = [phrase for phrase in phrases if " " in phrase]
        return Filter(
            "(bag && ?" + " OR (bag @> ? AND strpos(terms, ?) > 0)" * len(several) + ")",
            [
                among(phrase for phrase in phrases if " " not in phrase),
                *(each for phrase in several for each in (among(phrase.split()), f" {phrase} ")),
            ],
        )

    def _score(self, db: Database, rarity: Mapping[str, float]) -> Filter:
        if db.kind == "sqlite":
            return Filter(f"-bm25({self.table})")
        damping = f"(0.3 + 0.9 * length / {self.totals(db)[1]}::float8)"
        parts, parameters = [], list[Any]()
        for phrase, weight in rarity.items():
            if " " in phrase:
                # A phrase counts once.
                count = "CASE WHEN bag @> ? AND strpos(terms, ?) > 0 THEN 1 END"
                parameters += [among(phrase.split()), f" {phrase} "]
            else:
                count = "counts[array_position(bag, ?)]"
                parameters.append(phrase)
            parts.append(f"coalesce({weight} / (1 + {damping} / {count}), 0)")
        return Filter(" + ".join(parts), parameters)

    def _tally(self, db: Database, rows: int, length: int) -> None:
        if rows:
            db.run(
                "INSERT INTO word_totals VALUES (?, ?, ?) ON CONFLICT (name) DO UPDATE SET"
                " entries = word_totals.entries + excluded.entries, length = word_totals.length + excluded.length",
                *(self.table, rows, length),
            )


WORDS = {source_type: WordIndex(f"{source_type}_word_index") for source_type in ("doc", "fact", "session", "vision")}
"""One for each type of source, since their lengths and their numbers differ so much."""
