"""Fitting what an agent should know into a budget of tokens. The budget is spent on the lines of its Markdown."""

from collections.abc import Sequence

from taikit.core.clock import moment
from taikit.memory.budget import Budget, tokens, within
from taikit.memory.facts import StoredFact
from taikit.memory.recall.search import Card
from taikit.memory.sessions import StoredSession
from taikit.memory.vision import StoredVision
from taikit.store.mentions import clipped

INDEX_LINE = 48
SUMMARY = 400
# Shares of the budget. What one part leaves goes to the facts.
PINNED, VISION, SESSIONS, DOCS = 0.6, 0.2, 0.2, 0.1
# Of the facts' room, once they do not all fit.
INDEX = 0.3

_HEADINGS = {
    "vision": "\n## Vision",
    "facts": "\n## Facts",
    "index": "\n## More facts, in short",
    "sessions": "\n## Recent sessions",
    "docs": "\n## Related docs",
}


class Briefing:
    def __init__(self, budget: int, note: str, ranked: Sequence[StoredFact], available: int) -> None:
        """`ranked` are the first of the `available` facts, as many as the budget could show, and a few more."""
        self._whole = budget
        self._budget = Budget(budget - tokens(_footer(available)) if available else budget)
        self._ranked, self._available = ranked, available
        self._lines: dict[str, list[str]] = {part: [] for part in _HEADINGS}
        self._note = note if self._budget.take(note, keeping=budget // 2) else ""
        self.full: list[StoredFact] = []
        self.indexed: list[tuple[StoredFact, str]] = []
        self._fill([fact for fact in ranked if fact.content.pinned], self._keeping(PINNED))

    def add_vision(self, visions: Sequence[StoredVision]) -> list[tuple[StoredVision, str]]:
        """Gives those that found room, each with as much of its text as did."""
        keeping, shown = self._keeping(VISION), []
        for at, vision in enumerate(visions):
            frame = f"- {vision.scope}:  (vision:{vision.id})"
            room = (self._budget.left - keeping - tokens(_HEADINGS["vision"])) // (len(visions) - at) - tokens(frame)
            text = within(vision.text, room)
            if text and self._add("vision", f"- {vision.scope}: {text} (vision:{vision.id})", keeping):
                shown.append((vision, text if text != " ".join(vision.text.split()) else vision.text))
        return shown

    def add_sessions(self, sessions: Sequence[StoredSession]) -> list[StoredSession]:
        keeping = self._keeping(SESSIONS)
        for at, each in enumerate(sessions):
            who = f", {each.agent}" if each.agent else ""
            line = f"- {moment(each.created_at):%Y-%m-%d}{who}: {clipped(each.summary, SUMMARY)} (session:{each.id})"
            if not self._add("sessions", line, keeping):
                return list(sessions[:at])
        return list(sessions)

    def add_docs(self, cards: Sequence[Card]) -> list[Card]:
        keeping = self._keeping(DOCS)
        return [
            card
            for card in cards
            if self._add("docs", f"- {' '.join(card.citation.split())}: {clipped(card.snippet, 100)}", keeping)
        ]

    def add_facts(self) -> None:
        """With all the room that is left: in full as far as they go, and then as index lines."""
        waiting = self._not_full()
        heading = 0 if self.full else tokens(_HEADINGS["facts"])
        all_fit = len(self._ranked) == self._available and (
            heading + sum(tokens(_in_full(fact)) for fact in waiting) <= self._budget.left
        )
        self._fill(waiting, 0 if all_fit else int(self._budget.left * INDEX))
        for fact in self._not_full():
            line = clipped(fact.content.fact, INDEX_LINE)
            if not self._add("index", f"- {fact.typed_id} {line}", 0):
                break
            self.indexed.append((fact, line))

    @property
    def dropped(self) -> list[StoredFact]:
        """The first of those that found no room."""
        return self._not_full()[len(self.indexed) :]

    @property
    def dropped_count(self) -> int:
        return self._available - len(self.full) - len(self.indexed)

    @property
    def spent(self) -> int:
        """The room that was kept for a footer is spent only if there is one."""
        unused = tokens(_footer(self._available)) if self._available and not self.dropped_count else 0
        return self._whole - self._budget.left - unused

    @property
    def markdown(self) -> str:
        parts = [line for part, lines in self._lines.items() if lines for line in (_HEADINGS[part], *lines)]
        return "\n".join([self._note, *parts, _footer(self.dropped_count) if self.dropped_count else ""]).strip()

    def _fill(self, facts: Sequence[StoredFact], keeping: int) -> None:
        room = self._budget.left - keeping
        for fact in facts:
            if self._add("facts", line := _in_full(fact), keeping):
                self.full.append(fact)
            elif tokens(line) < room // 2:
                # A lesser fact is not shown in full before a greater, unless that one is outsize.
                return

    def _not_full(self) -> list[StoredFact]:
        shown = {fact.id for fact in self.full}
        return [fact for fact in self._ranked if fact.id not in shown]

    def _keeping(self, share: float) -> int:
        return max(0, self._budget.left - int(self._whole * share))

    def _add(self, part: str, line: str, keeping: int) -> bool:
        if taken := self._budget.take("" if self._lines[part] else _HEADINGS[part], line, keeping=keeping):
            self._lines[part].append(line)
        return taken


def _in_full(fact: StoredFact) -> str:
    """On one line, so that no text can pass for a heading or for another fact."""
    content = fact.content
    said = f"{content.fact} — {content.detail}" if content.detail else content.fact
    return f"- {' '.join(said.split())} ({fact.typed_id}{', pinned' if content.pinned else ''})"


def _footer(count: int) -> str:
    return f"\n{count} more left out: use recall."
