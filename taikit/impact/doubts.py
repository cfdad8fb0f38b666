"""The reasons for which finding no hit would not prove that nothing depends on a subject."""

from collections.abc import Iterator

from taikit.core.clock import describe, now, optional_moment
from taikit.core.errors import some
from taikit.core.settings import Settings
from taikit.docs.corpus import Corpus, Doc
from taikit.docs.roots import Root
from taikit.docs.walk import Absence
from taikit.impact.indirect import MAX_NAMES
from taikit.impact.inquiry import Inquiry
from taikit.impact.models import Copy, Reason, ReasonCode

NOTHING_TO_SEARCH = Reason(
    code="nothing-to-search",
    message="there was nothing to search: name a PATH, check the project, or run `taikit docs ingest PATH`",
)

_ABSENT: dict[Absence, ReasonCode] = {"missing": "root-missing", "empty": "root-empty", "unreadable": "root-unreadable"}
_WHY_UNREAD = {"undecodable": "in no known encoding", "large": "too large to store, and on another machine"}


def of_corpus(corpus: Corpus, unread: list[Doc], settings: Settings) -> Iterator[Reason]:
    for root, absence in corpus.roots:
        if absence:
            fix = ": restore it, or run `taikit docs prune`" if root.id and absence != "unreadable" else ""
            yield Reason(code=_ABSENT[absence], message=f"the root {root.source} is {absence}{fix}")
        elif stale := _stale(root, settings):
            yield stale
    if unread:
        yield Reason(code="file-unreadable", message=_unread(sorted(unread, key=lambda doc: doc.order)))


def of_inquiry(inquiry: Inquiry) -> Iterator[Reason]:
    subject = inquiry.subject.text
    if count := len(inquiry.near_misses):
        lines = "1 line has" if count == 1 else f"{count} lines have"
        message = f"{lines} {subject} inside a longer word: look, and if it is unrelated, ask again with --exact"
        yield Reason(code="near-misses", message=message)
    if inquiry.cut_short:
        message = f"{subject} leads to over {MAX_NAMES:,} variables and services, and the rest were not followed"
        yield Reason(code="too-many-names", message=f"{message}: ask about something more particular")


def copies(corpus: Corpus) -> list[Copy]:
    return [
        Copy(
            source=root.source,
            machine=root.machine,
            as_of=optional_moment(root.ingested_at),
            age_seconds=None if root.ingested_at is None else max(0, int(now() - root.ingested_at)),
        )
        for root, _ in corpus.roots
        if root.is_copy
    ]


def _stale(root: Root, settings: Settings) -> Reason | None:
    match root.staleness(settings):
        case "incomplete" if root.uploaded:
            message = f"the upload of {root.source} did not finish: {root.renewal}"
            return Reason(code="upload-incomplete", message=message)
        case "incomplete":
            message = f"{root.machine} has not read {root.source} whole: {root.renewal}"
            return Reason(code="copy-incomplete", message=message)
        case "old":
            message = f"the copy of {root.source} is {describe(now() - (root.ingested_at or 0))} old: {root.renewal}"
            return Reason(code="upload-old" if root.uploaded else "copy-old", message=message)
    return None


def _unread(docs: list[Doc]) -> str:
    def name(doc: Doc) -> str:
        why = _WHY_UNREAD.get(doc.state) if doc.state != "large" or doc.root.is_copy else None
        return f"{doc.root.source}/{doc.path}" + (f" ({why})" if why else "")

    return f"could not read {some(list(map(name, docs)))}: make it readable, or list it in .taikitignore"
