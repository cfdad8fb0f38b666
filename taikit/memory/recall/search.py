"""One search: its lanes fused, its sources given their places, and its page made into cards."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Literal

from taikit.core.clock import now, seconds
from taikit.core.fields import About, Record
from taikit.core.page import PageRequest
from taikit.core.words import Phrase
from taikit.docs import register
from taikit.docs.passage import chunk_of, citation
from taikit.memory.recall import excerpt
from taikit.memory.recall.lexical import POOL, Lexical
from taikit.memory.recall.reach import Key, Reach
from taikit.store import mentions
from taikit.store.database import Database
from taikit.store.mentions import Mention, RecalledType

if TYPE_CHECKING:
    from taikit.memory.embedding.nearest import Near

FUSION = 60
# Of a page, the share that one source has before its matches count for this much less.
SOURCE_SHARE, OVER_SHARE = 0.7, 0.3
# Someone chose to write a record down, so it goes before a file that matches a little better.
RECORD = 1.2
# These only order records that match about as well.
FRESHNESS, HALF_LIFE, WEIGHT = 0.05, "30d", 0.1


class Card(Record, kw_only=True):
    """A record or a file that matches."""

    source_type: RecalledType
    typed_id: str
    title: str
    score: Annotated[float, About("Higher is better. It compares only with the others of this search.")]
    matched_by: Literal["lexical", "semantic", "both"]
    citation: str
    path: Annotated[str | None, About("A doc's, from its root.")]
    line: Annotated[int, About("Of the best match, from 1.")]
    snippet: Annotated[str, About("Under 200 characters around that, with a doc's secrets masked.")]


def search(
    db: Database, reach: Reach, query: str, page: PageRequest, near: "Mapping[Key, Near] | None" = None
) -> tuple[list[Card], dict[RecalledType, int]]:
    """Inside one snapshot. Gives the page's cards, and how many match in each source."""
    lexical, near, end = Lexical(db, reach, query), near or {}, page.position + page.limit
    scores, rest = lexical.rank(end)
    records = mentions.by_id(db, [row_id for kind, row_id in scores if kind != "doc"])
    for key in scores:
        scores[key] *= 1 if key[0] == "doc" else _standing(records[key[1]])
    by_words = {*scores, *rest, *lexical.matching(near)}
    if near:
        scores = _fused(_in_order(scores), list(near))
    floor = min(scores.values(), default=0)
    scores |= {key: floor * POOL / (POOL + at) for at, key in enumerate((key for key in rest if key not in near), 1)}
    available = Counter(lexical.available)
    available.update(key[0] for key in near if key not in by_words)
    cards = []
    for key in _placed(scores, page.limit, end)[page.position : end]:
        card = _card(db, key, lexical.rarity if key in by_words else {}, near[key].line if key in near else 1)
        card.score = round(scores[key], 6)
        card.matched_by = "lexical" if key not in near else "both" if key in by_words else "semantic"
        cards.append(card)
    return cards, dict(available)


def _standing(record: Mention) -> float:
    fresh = math.pow(0.5, max(0, now() - record.updated_at) // 86_400 * 86_400 / seconds(HALF_LIFE))
    return RECORD + FRESHNESS * fresh + WEIGHT * (record.weight - 0.5)


def _in_order(scores: Mapping[Key, float]) -> list[Key]:
    return sorted(scores, key=lambda key: (-scores[key], key[0], -key[1]))


def _fused(*rankings: list[Key]) -> dict[Key, float]:
    """By reciprocal rank, which needs no common scale. A tie goes to the first ranking."""
    scores: dict[Key, float] = {}
    for number, ranking in enumerate(rankings):
        for place, key in enumerate(ranking, 1):
            scores[key] = scores.get(key, 0) + 1 / (FUSION + place + number / 2)
    return scores


def _placed(scores: Mapping[Key, float], limit: int, end: int) -> list[Key]:
    """Page by page, so that no source crowds the others' fair matches out. A place is never left empty for that."""
    waiting: dict[RecalledType, list[Key]] = {}
    for key in reversed(_in_order(scores)):
        waiting.setdefault(key[0], []).append(key)
    share, placed = math.ceil(limit * SOURCE_SHARE), list[Key]()
    while len(placed) < min(end, len(scores)):
        offered = {
            key: scores[key] * (1 if at < share else OVER_SHARE)
            for keys in waiting.values()
            for at, key in enumerate(reversed(keys[-limit:]))
        }
        chosen = _in_order(offered)[:limit]
        for key in chosen:
            waiting[key[0]].pop()
        placed += _in_order({key: scores[key] for key in chosen})
    return placed


def _card(db: Database, key: Key, rarity: Mapping[Phrase, float], line: int) -> Card:
    kind, row_id = key
    source = path = None
    if kind == "doc":
        [(source, path, title)] = db.rows("SELECT source, path, title FROM laned_docs WHERE id = ?", row_id)
        passage = register.passage(db, row_id, path)
        typed_id, text = f"doc:{row_id}", passage.masked_text if passage else ""
    else:
        record = mentions.by_id(db, [row_id])[row_id]
        typed_id, title, text = record.typed_id, record.title, record.text

    at = excerpt.best_place(text, rarity)
    snippet, line = excerpt.around(text, excerpt.start_of_line(text, line) if at is None else at)
    return Card(
        source_type=kind,
        typed_id=typed_id,
        title=title,
        score=0,
        matched_by="lexical",
        citation=citation(source, path, chunk_of(line)) if source and path else typed_id,
        path=path,
        line=line,
        snippet=snippet,
    )
