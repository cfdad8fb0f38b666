"""The lines and names that spell a subject."""

from collections.abc import Iterator

from taikit.core.regex import regex
from taikit.docs.corpus import Corpus, Doc
from taikit.docs.passage import Passage
from taikit.impact.boundaries import Match
from taikit.impact.finding import Finding
from taikit.impact.kinds import comment_markers, comment_start, kind_of_file
from taikit.impact.matcher import NOTHING, best_occurrence, occurrences, search
from taikit.impact.subject import Subject

_MARKER = regex(r"[#;*]|//|--")


def literal_findings(corpus: Corpus, subject: Subject, unread: set[Doc], *, inside_secrets: bool) -> Iterator[Finding]:
    """Near misses are among them. A file that turns out to be unreadable is added to `unread`."""
    for doc in dict.fromkeys(doc for needle in subject.needles for doc in corpus.named(needle)):
        if (finding := _in_name(subject, doc)).match:
            yield finding
    holding = [doc for needle in subject.needles for doc in corpus.holding(needle)]
    for doc in dict.fromkeys([*holding, *corpus.unstored]):
        try:
            for passage in corpus.passages(doc, subject.needles):
                yield from _in_passage(subject, doc, passage, inside_secrets=inside_secrets)
        except OSError:
            unread.add(doc)


def _in_passage(subject: Subject, doc: Doc, passage: Passage, *, inside_secrets: bool) -> Iterator[Finding]:
    found = list(search(subject, passage, inside_secrets=inside_secrets))
    if not found:
        return
    kind = kind_of_file(doc.path, passage.text)
    markers = comment_markers(doc.path) if kind in ("config", "code") else ()
    secrets, first_line = passage.secrets, passage.first_line
    for index, line, (match, start, end) in found:
        hidden = secrets.get(index, ())
        finding = Finding(doc, first_line + index, line, start, end, match, kind, hidden)
        if markers and _MARKER.search(line, 0, start + 1) and start >= (comment := comment_start(line, markers)):
            # A weaker occurrence before the comment matters more than a strong one in it.
            live = best_occurrence(subject, line[:comment], () if inside_secrets else hidden) if comment else NOTHING
            if live[0] > Match.NEAR:
                finding.match, finding.start, finding.end = live
            else:
                finding.kind = "comment"
        yield finding


def _in_name(subject: Subject, doc: Doc) -> Finding:
    """An occurrence in the link, or in the path: it may begin above the root, but must reach below it."""
    above = len(doc.root.folder)
    below = [
        (match, max(0, start - above), end - above)
        for match, start, end in occurrences(subject, doc.location)
        if end > above
    ]
    text, (match, start, end) = doc.path, max(below, key=lambda occurrence: occurrence[0], default=NOTHING)
    if doc.link is not None:
        text = f"{doc.path} -> {doc.link}"
        if (linked := best_occurrence(subject, doc.link))[0] > match:
            shift = len(text) - len(doc.link)
            match, start, end = linked[0], shift + linked[1], shift + linked[2]
    return Finding(doc, None, text, start, end, match, kind_of_file(doc.path))
