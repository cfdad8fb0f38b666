"""Ranking by words. The database picks the likeliest rows, and these are scored here, alike on both databases.

The score is BM25, with extra weight for the opening words, for words that stand together as they do in the query,
and for the words that the best rows share.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import pairwise

from taikit.core import words
from taikit.core.words import Phrase
from taikit.memory.recall.reach import Key, Reach
from taikit.store.database import Database
from taikit.store.mentions import RecalledType
from taikit.store.word_index import WORDS

POOL = 50
K1, B = 1.5, 0.75
OPENING = 100
TOGETHER = 0.3
WHOLE_QUERY = 1.5
FEEDBACK_FROM_PHRASES, FEEDBACK_ROWS, FEEDBACK_TERMS, FEEDBACK_WEIGHT = 3, 5, 15, 0.5
# Beyond this, a row says little of what a query is about, and reading on only takes time.
FEEDBACK_CHARACTERS = 20_000


class Lexical:
    """Use it inside one snapshot of the database."""

    def __init__(self, db: Database, reach: Reach, query: str) -> None:
        self._db = db
        self._reach = reach
        self._totals = {kind: totals for kind in reach if (totals := WORDS[kind].totals(db))[0]}
        self._typed = words.typed_terms(query)
        self.phrases = words.phrases(query)
        self.rarity = self._rarity_of(self.phrases)
        """Of each phrase that occurs anywhere."""
        self.available: dict[RecalledType, int] = dict.fromkeys(reach, 0)

    def rank(self, depth: int) -> tuple[dict[Key, float], list[Key]]:
        """The scores of the first rows of each source; and in order, the rest of the first `depth`."""
        terms: dict[Key, str] = {}
        rest: list[tuple[int, Key]] = []
        for kind in self._totals if self.rarity else ():
            ids, self.available[kind] = WORDS[kind].best(self._db, self.rarity, self._reach[kind], max(depth, POOL))
            terms |= {(kind, row_id): text for row_id, text in WORDS[kind].terms(self._db, ids[:POOL]).items()}
            rest += [(place, (kind, row_id)) for place, row_id in enumerate(ids[POOL:])]
        scores = self._scores(terms, self._weights())
        whole = f" {' '.join(self._typed)} "
        if len(self._typed) > 1:
            scores = {key: score * (WHOLE_QUERY if whole in terms[key] else 1) for key, score in scores.items()}
        if len(self.phrases) >= FEEDBACK_FROM_PHRASES and len(scores) > 2 * FEEDBACK_ROWS:
            shared = self._scores(terms, self._feedback(terms, scores))
            scores = {key: score + shared[key] for key, score in scores.items()}
        return scores, [key for _, key in sorted(rest)]

    def matching(self, keys: Iterable[Key]) -> set[Key]:
        listed = list(keys)
        return {
            (kind, row_id)
            for kind in {kind for kind, _ in listed} & self._totals.keys()
            if self.rarity
            for row_id in WORDS[kind].matching(self._db, list(self.rarity), [at for of, at in listed if of == kind])
        }

    def _rarity_of(self, phrases: list[Phrase]) -> dict[Phrase, float]:
        """Over all sources together, so that a handful of facts is weighed as the docs are."""
        rows = sum(count for count, _ in self._totals.values())
        by_source = [WORDS[kind].frequencies(self._db, phrases) for kind in self._totals if phrases]
        holding = dict(zip(phrases, map(sum, zip(*by_source, strict=True)), strict=False))
        return {
            at: math.log(1 + (max(rows - count, 0) + 0.5) / (count + 0.5)) for at, count in holding.items() if count
        }

    def _weights(self) -> dict[Phrase, float]:
        # A phrase whose words count by themselves only adds that they stand together.
        alone = self.rarity
        weights = {
            at: rare * (TOGETHER if " " in at and set(at.split()) <= alone.keys() else 1) for at, rare in alone.items()
        }
        for first, second in pairwise(self._typed[: words.MAX_PHRASES]):
            if first in alone and second in alone:
                weights.setdefault(f"{first} {second}", TOGETHER * max(alone[first], alone[second]))
        return weights

    def _scores(self, terms: Mapping[Key, str], weights: Mapping[Phrase, float]) -> dict[Key, float]:
        needles = [(f" {phrase} ", weight * (K1 + 1)) for phrase, weight in weights.items()]
        scores = {}
        for key, text in terms.items():
            damping, opening, score = K1 * (1 - B + B * len(text) / self._totals[key[0]][1]), text[:OPENING], 0.0
            for needle, weight in needles:
                if count := text.count(needle):
                    count += needle in opening
                    score += weight * count / (count + damping)
            scores[key] = score
        return scores

    def _feedback(self, terms: Mapping[Key, str], scores: Mapping[Key, float]) -> dict[Phrase, float]:
        """The commonest words of the best rows. They reorder what matched, and add nothing that did not."""
        best = sorted(scores, key=lambda key: (-scores[key], key))[:FEEDBACK_ROWS]
        shares: dict[str, float] = {}
        for key in best:
            found = terms[key][:FEEDBACK_CHARACTERS].split()
            trust = (scores[key] / (scores[best[0]] or 1)) ** 2 / len(found)
            for term, count in Counter(found).items():
                if len(term) > 2 and term not in words.stop_terms():
                    shares[term] = shares.get(term, 0) + count * trust
        chosen = sorted(shares, key=lambda term: (-shares[term], term))[:FEEDBACK_TERMS]
        rarity = self.rarity | self._rarity_of([term for term in chosen if term not in self.rarity])
        scale = FEEDBACK_WEIGHT * len(self.rarity) / (sum(shares[term] for term in chosen) or 1)
        return {term: shares[term] * scale * rarity.get(term, 0) for term in chosen}
