"""Following a subject from the lines that spell it to the lines that depend on it without doing so."""

import re
from collections.abc import Iterator

from taikit.docs.corpus import Doc
from taikit.docs.passage import masked_column
from taikit.impact.boundaries import Match
from taikit.impact.finding import Finding, ViaReason
from taikit.impact.formats.sheet import SHELLS
from taikit.impact.kinds import extension
from taikit.impact.matcher import occurrences
from taikit.impact.rules import default_port, mount, ranges, service, variable
from taikit.impact.rules.link import Link, Place, port_of
from taikit.impact.shelf import Shelf
from taikit.impact.subject import Subject

MAX_HOPS = 3
MAX_NAMES = 2000


class Trail:
    """Each line is reached once, by the shortest way, so there are no loops."""

    def __init__(self, shelf: Shelf, subject: Subject, literal: list[Finding]) -> None:
        self._shelf = shelf
        self._subject = subject
        self._literal = literal
        self._reached: set[tuple[Doc, int | None]] = {
            (each.doc, each.line) for each in literal if each.kind != "comment"
        }
        self._origins: list[Finding] = []
        self._followed: set[object] = set()
        self.cut_short = False
        """There were more names to follow than MAX_NAMES."""

    def follow(self) -> list[Finding]:
        leads = sorted(filter(_leads_on, self._literal), key=lambda each: (each.doc.order, each.line or 0))
        found: list[Finding] = []
        for hop in range(MAX_HOPS):
            new = [] if hop else list(self._implied())
            new += [finding for lead in leads for finding in self._from(lead)]
            found += new
            leads = new
        return [*found, *self._origins]

    def _implied(self) -> Iterator[Finding]:
        """What needs no hit to start from."""
        rules: dict[ViaReason, Iterator[Link]] = {
            "default-port": default_port.implied(self._shelf, self._subject.text),
            "range": ranges.containing(self._shelf, self._subject.text),
            "mount": mount.above(self._shelf, self._subject.spellings),
        }
        for reason, links in rules.items():
            for link in links:
                origin = _finding(link.origin, reason, None) if link.origin else None
                if link.origin:
                    # It is listed, but not followed: its other uses have nothing to do with the subject.
                    self._origins += self._reach(link.origin, reason, None)
                yield from self._reach(link.place, reason, origin)

    def _from(self, lead: Finding) -> Iterator[Finding]:
        sheet = self._shelf.sheet(lead.doc)
        if sheet is None or lead.line is None or lead.line > len(sheet.lines) or not sheet.live(lead.line - 1):
            return
        index, columns = lead.line - 1, [masked_column(lead.start, lead.secrets, is_end=False)]
        if lead.reason is None:
            # In PUID: ${PUID}, it is the second that gives the line's name its value.
            columns += [
                start for match, start, _ in occurrences(self._subject, sheet.live(index)) if match is Match.EXACT
            ][1:8]
        for assigned in (each for column in columns for each in sheet.assigned(index, column)):
            if self._is_new((lead.doc, assigned)):
                for use in variable.uses(self._shelf, sheet, assigned):
                    yield from self._reach(use, "variable", lead)
        # A service that mounts a path or sits in a network does not provide all that is in it.
        is_port = port_of(self._subject.text) is not None
        if lead.reason == "mount" or (lead.reason == "range" and not is_port):
            return
        ports = {str(port_of(self._subject.text)), *re.findall(r"\d+", sheet.lines[index])} if is_port else set()
        for provided in sheet.provided(index, columns[0]):
            if self._is_new((provided, frozenset(ports))):
                for reference in service.references(self._shelf, sheet, provided, ports):
                    yield from self._reach(reference, "service", lead)

    def _is_new(self, name: object) -> bool:
        if name in self._followed:
            return False
        self._followed.add(name)
        self.cut_short = len(self._followed) > MAX_NAMES
        return not self.cut_short

    def _reach(self, place: Place, reason: ViaReason, lead: Finding | None) -> Iterator[Finding]:
        key = place.sheet.doc, place.index + 1
        if key not in self._reached:
            self._reached.add(key)
            yield _finding(place, reason, lead)


def _finding(place: Place, reason: ViaReason, lead: Finding | None) -> Finding:
    sheet = place.sheet
    line = sheet.lines[place.index]
    return Finding(
        sheet.doc,
        place.index + 1,
        line,
        place.start,
        place.end,
        Match.INDIRECT,
        sheet.kind,
        (),
        reason,
        place.text,
        lead,
    )


def _leads_on(finding: Finding) -> bool:
    is_script = finding.kind == "code" and extension(finding.doc.path) in SHELLS
    return (finding.kind == "config" or is_script) and is_the_subject(finding)


def is_the_subject(finding: Finding) -> bool:
    """/srv/data-old is not /srv/data. But -p5432 and var.port, though partial, are the thing itself."""
    if finding.match is Match.EXACT:
        return True
    before, after = (
        finding.text[max(0, finding.start - 12) : finding.start],
        finding.text[finding.end : finding.end + 1],
    )
    return bool(re.search(r"(?:(?<![\w-])-[A-Za-z]|\b(?:var|local|env|Values)\.)$", before)) and not re.match(
        r"[\w-]", after
    )
