"""Counting every hit, while keeping only those that the page can show."""

from taikit.core.caller import PRIVATE, Caller
from taikit.docs.catalog import UNSEARCHABLE, Doc
from taikit.docs.passage import Passage, Span, chunk_of, citation
from taikit.impact.boundaries import Match
from taikit.impact.matcher import NOTHING, Occurrence, best_occurrence, occurrences, search
from taikit.impact.models import Hit, NearMiss, Question
from taikit.impact.snippet import snippet
from taikit.impact.subject import Subject

MAX_NEAR_MISSES = 10


class Tally:
    def __init__(self, subject: Subject, question: Question, caller: Caller) -> None:
        self._subject = subject
        self._question = question
        self._caller = caller
        self._inside_secrets = caller.holds(PRIVATE)
        end = question.position + question.limit
        near = MAX_NEAR_MISSES if subject.has_near_misses and not question.exact else 0
        self._room = {Match.EXACT: end, Match.PARTIAL: end, Match.NEAR: near}
        self._kept: dict[Match, list[Hit]] = {match: [] for match in self._room}
        self._counts = dict.fromkeys(self._room, 0)
        self.withheld = 0
        self.unread: list[Doc] = []

    def add(self, doc: Doc) -> None:
        """Docs come in the order in which their hits are listed."""
        if doc.state in UNSEARCHABLE or (doc.state == "large" and doc.root.is_upload):
            self.unread.append(doc)
        shown = self._caller.declares(doc.lane, self._question.scopes)
        name, occurrence = self._in_name(doc)
        if occurrence[0] and self._count(occurrence[0], shown):
            self._keep(doc, None, name, occurrence, [], shown)
        try:
            for passage in doc.passages():
                self._add_passage(doc, passage, shown)
        except OSError:
            self.unread.append(doc)

    @property
    def available(self) -> int:
        return self._counts[Match.EXACT] + self._counts[Match.PARTIAL]

    @property
    def near_count(self) -> int:
        return self._counts[Match.NEAR] if self._room[Match.NEAR] else 0

    def page(self) -> list[Hit]:
        start = self._question.position
        return (self._kept[Match.EXACT] + self._kept[Match.PARTIAL])[start : start + self._question.limit]

    def near_misses(self) -> list[NearMiss]:
        fields = NearMiss.__struct_fields__
        return [NearMiss(**{name: getattr(hit, name) for name in fields}) for hit in self._kept[Match.NEAR]]

    def _add_passage(self, doc: Doc, passage: Passage, shown: bool) -> None:
        for index, line, occurrence in search(self._subject, passage, inside_secrets=self._inside_secrets):
            if self._count(occurrence[0], shown):
                secrets = passage.secrets.get(index, []) if shown else []
                self._keep(doc, passage.first_line + index, line, occurrence, secrets, shown)

    def _in_name(self, doc: Doc) -> tuple[str, Occurrence]:
        """An occurrence in the link, or in the path: it may begin above the root, but must reach below it."""
        if not doc.named:
            return "", NOTHING
        above = len(doc.root.folder)
        below = [
            (match, max(0, start - above), end - above)
            for match, start, end in occurrences(self._subject, doc.root.folder + doc.path)
            if end > above
        ]
        best = max(below, key=lambda occurrence: occurrence[0], default=NOTHING)
        if doc.link is None:
            return doc.path, best
        lead = f"{doc.path} -> "
        match, start, end = best_occurrence(self._subject, doc.link)
        return lead + doc.link, best if best[0] >= match else (match, len(lead) + start, len(lead) + end)

    def _count(self, match: Match, shown: bool) -> bool:
        """Gives whether the page may need it."""
        self._counts[match] += 1
        if not shown and match is not Match.NEAR:
            self.withheld += 1
        return self._counts[match] <= self._room[match]

    def _keep(
        self, doc: Doc, line: int | None, text: str, occurrence: Occurrence, secrets: list[Span], shown: bool
    ) -> None:
        match, start, end = occurrence
        excerpt, highlight = snippet(text, start, end, secrets) if shown else (None, None)
        self._kept[match].append(
            Hit(
                subject=self._subject.text,
                source_type="doc",
                typed_id=None if doc.id is None else f"doc:{doc.id}",
                title=doc.title() if shown else None,
                source=doc.root.source,
                path=doc.path,
                line=line,
                citation=citation(doc.root.source, doc.path, chunk_of(line)),
                snippet=excerpt,
                highlight=highlight,
                match="exact" if match is Match.EXACT else "partial",
                scope=doc.lane,
                in_scope=shown,
            )
        )
