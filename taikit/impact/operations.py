"""Say what depends on something."""

import os
from collections.abc import Iterable

from msgspec.structs import asdict

from taikit.context import Context
from taikit.core.operation import operation
from taikit.core.page import page_meta
from taikit.docs import catalog, sync
from taikit.docs.catalog import Shelf
from taikit.impact.doubts import doubts
from taikit.impact.models import Impact, ImpactMeta, ImpactPage, Question, Scan
from taikit.impact.subject import Subject
from taikit.impact.tally import Tally


@operation("impact", "POST /api/impact", needs="docs:read", mutates=False, mcp=True)
def impact(ctx: Context, request: Impact) -> ImpactPage:
    """Say what depends on a port, host, path or name, before it is changed.

    It answers from the indexed files as they are now. The verdict is clear, dependents or uncertain.

    Example: taikit impact 5432
    """
    seen = sync.refresh(ctx, lambda root: request.project in (None, root.project))
    subject = _subject(request, (root.user_home for root, _ in seen))
    with ctx.db.snapshot():
        return _answer(ctx, request, subject, catalog.from_index(ctx.db, seen, subject.needles))


@operation("impact.scan", "POST /api/impact/scan", needs="docs:read", mutates=False, local_only=True)
def scan(ctx: Context, request: Scan) -> ImpactPage:
    """Say what depends on a subject in the given paths only. They are read on the spot, and nothing is stored.

    Example: taikit impact 5432 examples/homelab
    """
    return _answer(ctx, request, _subject(request, ()), catalog.from_disk(ctx, request.paths))


def _subject(question: Question, other_homes: Iterable[str]) -> Subject:
    return Subject(question.subject, {os.path.expanduser("~"), *other_homes})


def _answer(ctx: Context, question: Question, subject: Subject, shelf: Shelf) -> ImpactPage:
    tally = Tally(subject, question, ctx.caller)
    for doc in shelf.docs:
        tally.add(doc)
    hits, searched = tally.page(), shelf.count()
    reasons = list(doubts(shelf, tally, searched, ctx.settings.upload_max_age))
    end = question.position + len(hits)
    meta = ImpactMeta(
        **asdict(page_meta(question, len(hits), tally.available, end if end < tally.available else None)),
        verdict="dependents" if tally.available else "uncertain" if reasons else "clear",
        withheld=tally.withheld,
        by_source={"doc": tally.available},
        searched=searched,
        reasons=reasons,
        near_misses=[] if tally.available else tally.near_misses(),
    )
    return ImpactPage(data=hits, meta=meta)
