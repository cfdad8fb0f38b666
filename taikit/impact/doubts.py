"""The reasons for which finding no hit would not prove that nothing depends on a subject."""

from collections.abc import Iterator

from taikit.core.clock import describe, now
from taikit.docs.corpus import Corpus, Doc
from taikit.docs.roots import Root
from taikit.docs.walk import Absence
from taikit.impact.indirect import MAX_NAMES
from taikit.impact.inquiry import Inquiry
from taikit.impact.models import Reason, ReasonCode

MAX_FILES_NAMED = 5

_ABSENT: dict[Absence, ReasonCode] = {"missing": "root-missing", "empty": "root-empty", "unreadable": "root-unreadable"}
_WHY_UNREAD = {"undecodable": "in no known encoding", "large": "too large to upload"}


def of_corpus(corpus: Corpus, unread: list[Doc], upload_max_age: str) -> Iterator[Reason]:
    if not corpus.count:
        message = "there was no file to search: name a PATH, check the project, or run `taikit docs ingest PATH`"
        yield Reason(code="nothing-to-search", message=message)
    for root, absence in corpus.roots:
        if absence:
            fix = ": restore it, or run `taikit docs prune`" if root.id and absence != "unreadable" else ""
            yield Reason(code=_ABSENT[absence], message=f"the root {root.source} is {absence}{fix}")
        elif stale := _stale(root, upload_max_age):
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


def _stale(root: Root, max_age: str) -> Reason | None:
    fix = f"run `taikit docs ingest --url` on {root.machine} again"
    match root.staleness(max_age):
        case "incomplete":
            return Reason(code="upload-incomplete", message=f"the upload of {root.source} did not finish: {fix}")
        case "old":
            age = describe(now() - (root.ingested_at or 0))
            return Reason(code="upload-old", message=f"the copy of {root.source} is {age} old: {fix}")
    return None


def _unread(docs: list[Doc]) -> str:
    def name(doc: Doc) -> str:
        why = _WHY_UNREAD.get(doc.state) if doc.state != "large" or doc.root.is_upload else None
        return f"{doc.root.source}/{doc.path}" + (f" ({why})" if why else "")

    named = ", ".join(map(name, docs[:MAX_FILES_NAMED]))
    more = f" and {len(docs) - MAX_FILES_NAMED} more" if len(docs) > MAX_FILES_NAMED else ""
    return f"could not read {named}{more}: make it readable, or list it in .taikitignore"
