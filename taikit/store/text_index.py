"""A trigram index, on FTS5 or pg_trgm: which rows hold given pieces of text."""

import math
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence

import stringzilla

from taikit.core.regex import regex
from taikit.store.database import Database, among
from taikit.store.term_table import TermTable, quoted

# More trigrams than this cost more to look up than the rows that they rule out cost to read.
MAX_TRIGRAMS = 4
SAMPLE_PLACES, SAMPLE_ROWS, SAMPLE_SECONDS = 24, 6, 60
MAX_COMPARED = 32
MAX_PIECES = 4
PARTS = 256
PART_LENGTH = 2000
# In a range of row ids this short, reading each row beats listing all that have two given characters.
FEW_ROWS = 300 * PARTS

_MARK = regex("[\ue000-\uf8ff]{3}")


class TextIndex(TermTable):
    """Pieces are looked for inside single terms.

    A *mark* is a term of three characters for private use. pg_trgm sees only letters and digits, so there marks
    have a column of their own.
    """

    def __init__(self, table: str) -> None:
        super().__init__(table)
        self._sample, self._sampled_at = b"", -math.inf

    def _for_postgres(self, terms: str) -> dict[str, object]:
        return {"marks": among(set(_MARK.findall(terms)))}

    def holding(self, db: Database, pieces: Sequence[str], ids: range | None = None) -> set[int]:
        """The rows that hold every piece, and perhaps a few more. Those outside `ids` may be left out."""
        longest = max(pieces, key=len)
        within, ends = (" AND rowid >= ? AND rowid < ?", (ids.start, ids.stop)) if ids else ("", ())
        if db.kind == "postgresql":
            patterns = ["%" + re.sub(r"[%_\\]", r"\\\g<0>", piece) + "%" for piece in pieces[:MAX_PIECES]]
            return self._where(db, " AND ".join(["terms LIKE ?"] * len(patterns)) + within, *patterns, *ends)
        if len(longest) >= 3:
            test = f"{self.table} MATCH ? AND instr(terms, ?){within}"
            return self._where(db, test, self._rarest(db, pieces), longest, *ends)
        if len(longest) == 1 or (ids and len(ids) <= FEW_ROWS):
            return self._where(db, f"instr(terms, ?){within}", longest, *ends)
        # A term is followed by a space, so two characters always begin some trigram. One may not.
        sql = f"SELECT doc FROM {self.table}_trigrams WHERE term >= ? AND term <= ?"
        return {row[0] for row in db.each(sql, longest, longest + "\U0010ffff")}

    def _rarest(self, db: Database, pieces: Sequence[str]) -> str:
        """FTS5 reads through the whole list of each trigram that it is given. Of equally rare ones, those far apart."""
        trigrams = list(dict.fromkeys(piece[at : at + 3] for piece in pieces for at in range(len(piece) - 2)))
        if len(trigrams) > MAX_TRIGRAMS:
            sample, spread = self._sample_of(db), [*trigrams[::3], *trigrams[2::3][::-1], *trigrams[1::3]]
            trigrams = sorted(spread[:MAX_COMPARED], key=lambda each: stringzilla.count(sample, each.encode()))
        return " AND ".join(map(quoted, trigrams[:MAX_TRIGRAMS]))

    def _sample_of(self, db: Database) -> bytes:
        """Some rows from all over. Only speed depends on them, so they may be old, or another database's."""
        if time.monotonic() - self._sampled_at > SAMPLE_SECONDS:
            last = db.value(f"SELECT rowid FROM {self.table} ORDER BY rowid DESC LIMIT 1") or 0
            sql = f"SELECT substr(terms, 1, {2 * PART_LENGTH}) FROM {self.table} WHERE rowid >= ? LIMIT {SAMPLE_ROWS}"
            starts = {last * place // SAMPLE_PLACES for place in range(SAMPLE_PLACES)}
            self._sample = "".join({row[0] for start in starts for row in db.each(sql, start)}).encode()
            self._sampled_at = time.monotonic()
        return self._sample

    def marked(self, db: Database, marks: Iterable[str]) -> set[int]:
        """The rows with any of these marks."""
        if db.kind == "postgresql":
            return self._where(db, "marks && ?", among(marks))
        return self._where(db, f"{self.table} MATCH ?", " OR ".join(map(quoted, marks)))


class PartedIndex(TextIndex):
    """Each text takes several short rows, numbered from its id times PARTS.

    A long text has nearly every trigram somewhere, so as one row it would be read through for every lookup.
    """

    def add(self, db: Database, terms_by_id: Mapping[int, str]) -> None:
        parts = {
            row_id: part
            for text_id, terms in terms_by_id.items()
            for row_id, part in enumerate(_parts(terms), text_id * PARTS)
        }
        super().add(db, parts)

    def remove(self, db: Database, row_ids: Iterable[int]) -> None:
        extents = [(text_id * PARTS, (text_id + 1) * PARTS) for text_id in sorted(row_ids)]
        db.run_many(f"DELETE FROM {self.table} WHERE rowid >= ? AND rowid < ?", extents)

    def ids(self, db: Database) -> set[int]:
        return _texts(super().ids(db))

    def terms_after(self, db: Database, row_id: int, limit: int) -> dict[int, str]:
        wanted, by_text = limit + PARTS, dict[int, list[str]]()
        rows = super().terms_after(db, (row_id + 1) * PARTS - 1, wanted)
        for at, part in rows.items():
            by_text.setdefault(at // PARTS, []).append(part)
        if len(rows) == wanted:
            # It may go on.
            by_text.popitem()
        return {text_id: " ".join(parts) for text_id, parts in by_text.items()}

    def holding(self, db: Database, pieces: Sequence[str], ids: range | None = None) -> set[int]:
        rows = range(ids.start * PARTS, ids.stop * PARTS) if ids else None
        longest, *others = sorted(set(pieces), key=lambda piece: (-len(piece), piece))[:MAX_PIECES]
        found = _texts(super().holding(db, [longest], rows))
        for piece in others:
            if found and len(piece) >= 3:
                found &= _texts(super().holding(db, [piece], rows))
        return found

    def marked(self, db: Database, marks: Iterable[str]) -> set[int]:
        return _texts(super().marked(db, marks))


TEXTS = PartedIndex("doc_text_index")
NAMES = TextIndex("doc_name_index")
MENTIONS = TextIndex("mention_index")


def _parts(terms: str) -> Iterator[str]:
    """At least one and at most PARTS, cut between terms."""
    step, start = max(PART_LENGTH, len(terms) // PARTS + 1), 0
    while (end := terms.find(" ", start + step)) >= 0:
        yield terms[start:end]
        start = end + 1
    yield terms[start:]


def _texts(row_ids: Iterable[int]) -> set[int]:
    return {row_id // PARTS for row_id in row_ids}
