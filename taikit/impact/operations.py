"""Say what depends on something."""

import os
from collections.abc import Iterable, Iterator, Sequence

from taikit.context import Context
from taikit.core.operation import operation
from taikit.docs import sync
from taikit.docs.indexed import Indexed
from taikit.impact.answer import answer
from taikit.impact.models import Impact, ImpactOfMany, ImpactPage, IndexedQuestion, Question, Scan
from taikit.impact.records import Records
from taikit.impact.shelf import Shelf
from taikit.impact.subject import Subject
from taikit.store.mentions import SOURCE_TYPES


@operation("impact", "POST /api/impact", needs="docs:read", mutates=False, mcp=True)
def impact(ctx: Context, request: Impact) -> ImpactPage:
    """Say what depends on a port, host, path or name, before it is changed.

    It answers from the indexed files as they are now, and from every record, such as facts and grants.
    The verdict is clear, dependents or uncertain.

    Example: taikit impact 5432
    """
    return _from_index(ctx, request, [request.subject])


@operation("impact.many", "POST /api/impact/many", needs="docs:read", mutates=False)
def impact_of_many(ctx: Context, request: ImpactOfMany) -> ImpactPage:
    """Ask about many subjects in one pass. The worst verdict wins, and with no subject it is clear.

    Example: printf '5432\\nredis\\n' | taikit impact --stdin
    """
    return _from_index(ctx, request, request.subjects)


@operation("impact.scan", "POST /api/impact/scan", needs="docs:read", mutates=False, local_only=True, offline=True)
def scan(ctx: Context, request: Scan) -> ImpactPage:
    """Ask about subjects in the given paths only. They are read on the spot, and nothing is stored.

    Example: taikit impact 5432 examples/homelab
    """
    from taikit.docs.on_disk import OnDisk

    subjects, corpus = _subjects(request.subjects, ()), OnDisk(ctx, request.paths)
    return answer(ctx, request, subjects, Shelf(corpus), is_empty=not corpus.count)


def each_on_its_own(
    ctx: Context, typed: Sequence[str], scopes: list[str], limit: int
) -> Iterator[tuple[str, ImpactPage]]:
    """An answer for each subject, after one look at the files."""
    seen, question = sync.refresh(ctx), Question(scopes=scopes, limit=limit, exact=True)
    homes = [root.user_home for root, _ in seen]
    with ctx.db.snapshot():
        shelf = Shelf(Indexed(ctx.db, seen), Records(ctx, SOURCE_TYPES, None))
        for text in dict.fromkeys(typed):
            yield text, answer(ctx, question, _subjects([text], homes), shelf, is_empty=not shelf.corpus.count)


def _from_index(ctx: Context, question: IndexedQuestion, typed: list[str]) -> ImpactPage:
    types = question.sources or SOURCE_TYPES
    seen = sync.refresh(ctx, lambda root: "doc" in types and question.project in (None, root.project))
    subjects = _subjects(typed, [root.user_home for root, _ in seen])
    with ctx.db.snapshot():
        corpus, records = Indexed(ctx.db, seen), Records(ctx, types, question.project)
        # A few facts do not vouch for files that nobody has indexed.
        is_empty = not corpus.count if "doc" in types else not records.exist()
        return answer(ctx, question, subjects, Shelf(corpus, records), is_empty=is_empty)


def _subjects(typed: list[str], other_homes: Iterable[str]) -> list[Subject]:
    homes = {os.path.expanduser("~"), *other_homes}
    return list({subject.text: subject for subject in (Subject(each, homes) for each in typed)}.values())
