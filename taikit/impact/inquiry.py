"""Everything that is found for one subject, ranked, and its verdict."""

from collections import Counter
from itertools import chain

from taikit.docs.corpus import Doc
from taikit.impact.boundaries import Match
from taikit.impact.finding import Finding
from taikit.impact.gate import Gate
from taikit.impact.indirect import Trail
from taikit.impact.kinds import KINDS
from taikit.impact.literal import literal_findings
from taikit.impact.models import Question
from taikit.impact.removal import is_unaffected
from taikit.impact.shelf import Shelf
from taikit.impact.subject import Subject

_KIND_RANK = {kind: rank for rank, kind in enumerate(KINDS)}


class Inquiry:
    def __init__(self, shelf: Shelf, subject: Subject, question: Question, gate: Gate, *, inside_secrets: bool) -> None:
        self.subject = subject
        self.unread: set[Doc] = set()
        self.cut_short = False
        found: list[Finding] = []
        near: list[Finding] = []
        in_files = literal_findings(shelf.corpus, subject, self.unread, inside_secrets=inside_secrets)
        for finding in chain(in_files, shelf.records.findings(subject) if shelf.records else ()):
            (near if finding.match is Match.NEAR else found).append(finding)
        self.set_aside: Counter[str] = Counter()
        if question.removed:
            affected = [each for each in found if not is_unaffected(shelf, subject.text, each)]
            self.set_aside["unaffected"], found = len(found) - len(affected), affected
        if not question.direct:
            trail = Trail(shelf, subject, found)
            indirect = trail.follow()
            self.cut_short = trail.cut_short
            # A line whose comment names the subject may depend on it in its live part too. It is one hit.
            live = {(each.doc, each.line) for each in indirect}
            found = [each for each in found if each.kind != "comment" or (each.doc, each.line) not in live] + indirect
        self.hits: list[Finding] = []
        for finding in found:
            if why := gate.leaves_out(finding):
                self.set_aside[why] += 1
            else:
                self.hits.append(finding)
        _rank(self.hits)
        self.failing = [each for each in self.hits if each.kind in gate.failing]
        self.set_aside["kind"] = len(self.hits) - len(self.failing)
        doubtful = subject.has_near_misses and not question.exact and not self.failing
        self.near_misses = (
            [each for each in near if each.kind in gate.failing and not gate.leaves_out(each)] if doubtful else []
        )
        _rank(self.near_misses)


def _rank(findings: list[Finding]) -> None:
    """By kind, then match, then place."""
    docs = {doc: at for at, doc in enumerate(sorted({each.doc for each in findings}, key=lambda doc: doc.order))}
    findings.sort(key=lambda each: (_KIND_RANK[each.kind], -each.match, docs[each.doc], each.line or 0))
