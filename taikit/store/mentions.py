"""Mentions: the searchable text of each record, which it writes in its own transaction.

`impact` and `recall` read these and no feature's own tables.
"""

from collections.abc import Iterable
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import asdict

from taikit.core.clock import now
from taikit.core.folding import index_terms
from taikit.core.power import Permission
from taikit.store.database import Database, among
from taikit.store.text_index import MENTIONS

RecordType = Literal["fact", "session", "vision"]
SourceType = Literal["doc", RecordType]
SOURCE_TYPES: tuple[SourceType, ...] = get_args(SourceType)

MAX_TITLE = 120


class Mention(Struct):
    typed_id: str
    source_type: RecordType
    text: str
    reader: Permission
    """To a caller without this, it is citation-only."""
    project: str | None
    updated_at: float
    expires_at: float | None = None
    weight: float = 0.5
    """From 0 to 1: how much it matters, beside others that match as well."""

    @property
    def title(self) -> str:
        return clipped(self.text.partition("\n")[0], MAX_TITLE)

    def applies(self, project: str | None) -> bool:
        """It has not expired, and is not another project's."""
        return (self.expires_at is None or self.expires_at > now()) and (not project or self.project in (None, project))


_COLUMNS = ", ".join(Mention.__struct_fields__)


def clipped(text: str, length: int) -> str:
    """On one line, and cut at a word if it is longer."""
    line = " ".join(text[: 8 * length].split())
    if len(line) <= length:
        return line
    return (line[: length - 1] if line.find(" ", length // 2, length) < 0 else line[:length].rpartition(" ")[0]) + "…"


def write(db: Database, mention: Mention, labels: str = "") -> None:
    """`labels` are found by `recall`, but are no part of the text."""
    from taikit.core.words import terms
    from taikit.store.word_index import WORDS

    mention.text = mention.text.replace("\0", " ")
    before = db.row("SELECT id, text FROM mentions WHERE typed_id = ?", mention.typed_id)
    if before and before[1] == mention.text:
        # It keeps its id, and so its vectors.
        mention_id = before[0]
        db.update("mentions", asdict(mention), id=mention_id)
        WORDS[mention.source_type].remove(db, [mention_id])
    else:
        if before:
            erase(db, mention.typed_id)
        mention_id = db.insert("mentions", asdict(mention), returning="id")
        MENTIONS.add(db, {mention_id: index_terms(mention.text)})
    WORDS[mention.source_type].add(db, {mention_id: terms(f"{mention.text}\n{labels}")})


def erase(db: Database, typed_id: str) -> None:
    from taikit.store.word_index import WORDS

    for mention_id, source_type in db.rows(
        "DELETE FROM mentions WHERE typed_id = ? RETURNING id, source_type", typed_id
    ):
        MENTIONS.remove(db, [mention_id])
        WORDS[source_type].remove(db, [mention_id])


def by_id(db: Database, ids: Iterable[int]) -> dict[int, Mention]:
    rows = db.each(f"SELECT id, {_COLUMNS} FROM mentions WHERE id IN ?", among(ids))
    return {row[0]: Mention(*row[1:]) for row in rows}


def indexed(db: Database) -> dict[str, bool]:
    """By typed id, whether each mention is in both of its indexes."""
    from taikit.store.word_index import WORDS

    both = MENTIONS.ids(db) & {row_id for kind in get_args(RecordType) for row_id in WORDS[kind].ids(db)}
    return {typed_id: row_id in both for row_id, typed_id in db.each("SELECT id, typed_id FROM mentions")}
