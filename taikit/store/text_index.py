"""A trigram index, on FTS5 or pg_trgm: which rows hold given pieces of text."""

import re
from collections.abc import Iterable, Sequence

from taikit.core.regex import regex
from taikit.store.database import Database, among
from taikit.store.term_table import TermTable, quoted

# More trigrams than this narrow nothing further.
MAX_TRIGRAMS = 24

_MARK = regex("[\ue000-\uf8ff]{3}")


class TextIndex(TermTable):
    """Pieces are looked for inside single terms.

    A *mark* is a term of three characters for private use. pg_trgm sees only letters and digits, so there marks
    have a column of their own.
    """

    def _for_postgres(self, terms: str) -> dict[str, object]:
        return {"marks": among(set(_MARK.findall(terms)))}

    def holding(self, db: Database, pieces: Sequence[str], few: Sequence[int] | None = None) -> set[int]:
        """The rows that hold every piece, and perhaps a few more. With `few` ids, only those are looked at."""
        longest = max(pieces, key=len)
        holds = "instr(terms, ?)" if db.kind == "sqlite" else "strpos(terms, ?) > 0"
        if few is not None:
            return self._where(db, f"rowid IN ? AND {holds}", among(few), longest)
        if db.kind == "postgresql":
            patterns = ["%" + re.sub(r"[%_\\]", r"\\\g<0>", piece) + "%" for piece in pieces[:MAX_TRIGRAMS]]
            return self._where(db, " AND ".join(["terms LIKE ?"] * len(patterns)), *patterns)
        if len(longest) >= 3:
            return self._where(db, f"{self.table} MATCH ? AND {holds}", _all_trigrams(pieces), longest)
        if len(longest) == 1:
            return self._where(db, holds, longest)
        # A term is followed by a space, so two characters always begin some trigram. One may not.
        sql = f"SELECT doc FROM {self.table}_trigrams WHERE term >= ? AND term <= ?"
        return {row[0] for row in db.each(sql, longest, longest + "\U0010ffff")}

    def marked(self, db: Database, marks: Iterable[str]) -> set[int]:
        """The rows with any of these marks."""
        if db.kind == "postgresql":
            return self._where(db, "marks && ?", among(marks))
        return self._where(db, f"{self.table} MATCH ?", " OR ".join(map(quoted, marks)))


TEXTS = TextIndex("doc_text_index")
NAMES = TextIndex("doc_name_index")
MENTIONS = TextIndex("mention_index")


def _all_trigrams(pieces: Sequence[str]) -> str:
    trigrams = list(dict.fromkeys(piece[at : at + 3] for piece in pieces for at in range(len(piece) - 2)))
    spread = trigrams[:: 1 + len(trigrams) // MAX_TRIGRAMS]
    return " AND ".join(map(quoted, spread))
