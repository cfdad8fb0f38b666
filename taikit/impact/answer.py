"""Putting findings on the wire, within the caller's lanes."""

from collections import Counter
from itertools import islice
from typing import cast

from msgspec.structs import asdict

from taikit.context import Context
from taikit.core.page import page_meta
from taikit.core.power import PRIVATE
from taikit.docs.corpus import Doc
from taikit.docs.passage import chunk_of, citation
from taikit.impact import doubts
from taikit.impact.boundaries import Match
from taikit.impact.finding import Finding
from taikit.impact.gate import Gate
from taikit.impact.inquiry import Inquiry
from taikit.impact.kinds import kind_of_file
from taikit.impact.models import (
    Hit,
    ImpactMeta,
    ImpactPage,
    MatchName,
    NearMiss,
    Question,
    SetAside,
    SubjectSummary,
    Verdict,
    Via,
)
from taikit.impact.names import Within
from taikit.impact.records import RecordDoc
from taikit.impact.shelf import Shelf
from taikit.impact.snippet import snippet
from taikit.impact.subject import Subject
from taikit.store.mentions import SourceType

MAX_NEAR_MISSES = 10

_MATCH_NAMES: dict[Match, MatchName] = {Match.EXACT: "exact", Match.PARTIAL: "partial", Match.INDIRECT: "indirect"}


def answer(ctx: Context, question: Question, subjects: list[Subject], shelf: Shelf, *, is_empty: bool) -> ImpactPage:
    corpus, gate = shelf.corpus, Gate(question)
    inside_secrets = ctx.caller.holds(PRIVATE)
    inquiries = [Inquiry(shelf, subject, question, gate, inside_secrets=inside_secrets) for subject in subjects]
    unread = {doc for doc in corpus.unstored if doc.is_blind_spot}.union(*(each.unread for each in inquiries))
    shared = [doubts.NOTHING_TO_SEARCH] if is_empty else []
    shared += doubts.of_corpus(corpus, [doc for doc in unread if not gate.excludes(doc)], ctx.settings)
    own = [list(doubts.of_inquiry(each)) for each in inquiries]
    wire = _Wire(ctx, question, shelf)
    summaries = [
        wire.summary(each, doubted=bool(shared or reasons)) for each, reasons in zip(inquiries, own, strict=True)
    ]

    everything = ((each.subject, finding) for each in inquiries for finding in each.hits)
    hits = [wire.hit(*pair) for pair in islice(islice(everything, question.position, None), question.limit)]
    available, end = sum(len(each.hits) for each in inquiries), question.position + len(hits)
    by_doc = Counter(finding.doc for each in inquiries for finding in each.hits)
    by_source = {"doc": 0}
    for doc, count in by_doc.items():
        by_source[_source_type(doc)] = by_source.get(_source_type(doc), 0) + count
    set_aside = sum((each.set_aside for each in inquiries), Counter[str]())
    verdicts = {summary.verdict for summary in summaries}
    meta = ImpactMeta(
        **asdict(page_meta(question, len(hits), available, end if end < available else None)),
        verdict="dependents" if "dependents" in verdicts else "uncertain" if "uncertain" in verdicts else "clear",
        withheld=sum(count for doc, count in by_doc.items() if not wire.shows(doc)),
        by_source=by_source,
        by_kind=dict(Counter(finding.kind for each in inquiries for finding in each.hits)),
        fail_on=gate.failing,
        set_aside=SetAside(**{why: set_aside[why] for why in SetAside.__struct_fields__}),
        subjects=summaries,
        searched=corpus.count,
        copies=doubts.copies(corpus),
        reasons=[*shared, *(reason for reasons in own for reason in reasons)],
        near_misses=[
            wire.near_miss(each.subject, miss) for each in inquiries for miss in each.near_misses[:MAX_NEAR_MISSES]
        ],
    )
    return ImpactPage(data=hits, meta=meta)


class _Wire:
    def __init__(self, ctx: Context, question: Question, shelf: Shelf) -> None:
        self._caller = ctx.caller
        self._scopes = question.scopes
        self._shelf = shelf

    def shows(self, doc: Doc) -> bool:
        return doc.readable if isinstance(doc, RecordDoc) else self._caller.declares(doc.lane, self._scopes)

    def hit(self, subject: Subject, finding: Finding) -> Hit:
        doc, shown = finding.doc, self.shows(finding.doc)
        excerpt, highlight = (
            snippet(finding.text, finding.start, finding.end, finding.secrets) if shown else (None, None)
        )
        within, record = self._within(finding), doc.path if isinstance(doc, RecordDoc) else None
        return Hit(
            subject=subject.text,
            source_type=_source_type(doc),
            typed_id=record or (None if doc.id is None else f"doc:{doc.id}"),
            title=self._title(doc) if shown else None,
            source=doc.root.source,
            path=doc.path,
            line=finding.line,
            citation=record or citation(doc.root.source, doc.path, chunk_of(finding.line)),
            snippet=excerpt,
            highlight=highlight,
            match=_MATCH_NAMES.get(finding.match, "partial"),
            kind=finding.kind,
            within=within.name if within else None,
            via=_via(finding, shown=shown),
            scope=doc.lane,
            in_scope=shown,
        )

    def near_miss(self, subject: Subject, finding: Finding) -> NearMiss:
        hit = self.hit(subject, finding)
        return NearMiss(**{name: getattr(hit, name) for name in NearMiss.__struct_fields__})

    def summary(self, inquiry: Inquiry, *, doubted: bool) -> SubjectSummary:
        dependents: set[tuple[str, object]] = set()
        for finding in inquiry.failing:
            within = self._within(finding) if finding.kind == "config" else None
            folder = finding.doc.location.rpartition("/")[0] if within else ""
            noun = finding.doc.root.source if finding.kind == "record" else "file"
            dependents.add((within.type, (folder, within.name)) if within else (noun, finding.doc))
        verdict: Verdict = "dependents" if inquiry.failing else "uncertain" if doubted else "clear"
        counts = Counter(kind for kind, _ in dependents)
        by_type = dict(sorted(counts.items(), key=lambda item: (item[0] == "file", -item[1], item[0])))
        return SubjectSummary(
            subject=inquiry.subject.text,
            verdict=verdict,
            available=len(inquiry.hits),
            dependents=by_type,
            mentions=dict(
                Counter(
                    "file" if at == "doc" else at
                    for at in map(_source_type, dict.fromkeys(hit.doc for hit in inquiry.hits))
                )
            ),
        )

    def _within(self, finding: Finding) -> Within | None:
        doc = finding.doc
        if (
            finding.line is None
            or kind_of_file(doc.path) != "config"
            or isinstance(doc, RecordDoc)
            or not self.shows(doc)
        ):
            return None
        sheet = self._shelf.sheet(doc)
        return (
            sheet.within(finding.line - 1) if sheet and sheet.has_blocks and finding.line <= len(sheet.lines) else None
        )

    def _title(self, doc: Doc) -> str:
        if doc.title is None:
            passage = self._shelf.corpus.passage(doc)
            doc.title = passage.title() if passage else doc.path.rpartition("/")[2]
        return doc.title


def _source_type(doc: Doc) -> SourceType:
    return cast("SourceType", doc.root.source) if isinstance(doc, RecordDoc) else "doc"


def _via(finding: Finding, *, shown: bool) -> Via | None:
    """The name comes from the hit's own line, so it gives away nothing of the line that led there."""
    if finding.reason is None:
        return None
    lead = finding.lead
    return Via(
        reason=finding.reason,
        name=finding.name if shown else None,
        source=lead.doc.root.source if lead else None,
        path=lead.doc.path if lead else None,
        line=lead.line if lead else None,
    )
