"""Docs as a search reads them: from the index, or straight from the disk."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct

from taikit.context import Context
from taikit.core.errors import Conflict, NotFound
from taikit.docs import index, roots, sync
from taikit.docs.passage import Passage
from taikit.docs.reading import stream_passages
from taikit.docs.roots import Root
from taikit.docs.walk import Absence, survey
from taikit.store.database import Database, among

UNSEARCHABLE = ("unreadable", "undecodable")


class Doc(Struct):
    id: int | None
    """None for a file that is read on the spot."""
    root: Root
    path: str
    state: str
    lane: str
    link: str | None
    named: bool
    """Whether its name may match."""
    title: Callable[[], str]
    passages: Callable[[], Iterable[Passage]]
    """Its text, which is fetched only now. Raises OSError if a large file cannot be read."""


class Shelf(Struct):
    """What there is to search."""

    roots: list[tuple[Root, Absence | None]]
    docs: Iterable[Doc]
    """In order of source and path: every doc that may match, and every file that cannot be searched."""
    count: Callable[[], int]
    """How many docs there are, matching or not. Final once `docs` has been gone through."""


def from_index(db: Database, seen: list[tuple[Root, Absence | None]], needles: Iterable[str]) -> Shelf:
    """Call it, and go through its docs, inside one snapshot."""
    by_id = {root.id: root for root, _ in seen}
    pieces = [needle.split() for needle in needles]
    with_text = set[int]().union(*(index.TEXTS.holding(db, each) for each in pieces))
    with_name = set[int]().union(*(index.NAMES.holding(db, each) for each in pieces))
    listed, ids = among(with_text | with_name)
    rows = db.rows(
        f"SELECT id, root_id, path, state, lane, link, title FROM laned_docs WHERE id IN {listed}"
        f" OR state IN {('large', *UNSEARCHABLE)} ORDER BY source, root_id, path",
        ids,
    )

    def docs() -> Iterator[Doc]:
        for doc_id, root_id, path, state, lane, link, title in rows:
            if root := by_id.get(root_id):
                passages = _stored(db, doc_id, path) if doc_id in with_text else _unstored(root, path, state)
                yield Doc(doc_id, root, path, state, lane, link, doc_id in with_name, title.__str__, passages)

    return Shelf(seen, docs(), lambda: sum(index.count_docs(db, root) for root in by_id.values()))


def from_disk(ctx: Context, paths: Sequence[str]) -> Shelf:
    """The files under `paths`, with the lanes and skips that ingesting them would give. Nothing is stored."""
    found = roots.at_paths(paths, [], ctx.settings.home)
    surroundings = roots.surroundings(ctx.settings.home, found)
    surveys = [(root, survey(root.path, {}, surroundings)) for root in sorted(found, key=lambda root: root.source)]
    count = 0

    def docs() -> Iterator[Doc]:
        nonlocal count
        for root, surveyed in surveys:
            for file in sync.read_each(surveyed.changed, root.source, ctx.progress):
                count += file.state in index.DOCS
                if file.state in (*index.NAMED, *UNSEARCHABLE):
                    passage = Passage(file.text, file.path)
                    passages = [passage].copy if file.state == "text" else _unstored(root, file.path, file.state)
                    lane, named = file.lane or root.lane, file.state in index.NAMED
                    yield Doc(None, root, file.path, file.state, lane, file.link, named, passage.title, passages)

    return Shelf([(root, surveyed.absence) for root, surveyed in surveys], docs(), lambda: count)


def stored_passage(db: Database, doc_id: int, path: str) -> Passage | None:
    row = db.row("SELECT text, secrets FROM doc_texts WHERE doc_id = ?", doc_id)
    return Passage(row[0], path, stored_secrets=row[1]) if row else None


def find(db: Database, reference: str) -> int:
    """The id of the doc that `doc:3`, `3`, `source/path` or a citation names."""
    name = reference.removeprefix("doc:")
    if name.isascii() and name.isdigit() and len(name) < 19:
        ids = db.rows(f"SELECT id FROM docs WHERE id = ? AND state IN {index.NAMED}", int(name))
    else:
        sql = f"SELECT id FROM laned_docs WHERE source = ? AND path = ? AND state IN {index.NAMED}"
        ids = db.rows(sql, *name.partition("/")[::2])
    if not ids:
        raise NotFound("no doc has that id or path: see `taikit docs list`")
    if len(ids) > 1:
        raise Conflict(
            f"several roots of that source have that path: use {' or '.join(f'doc:{row[0]}' for row in ids)}"
        )
    return int(ids[0][0])


def _stored(db: Database, doc_id: int, path: str) -> Callable[[], Iterable[Passage]]:
    return lambda: filter(None, [stored_passage(db, doc_id, path)])


def _unstored(root: Root, path: str, state: str) -> Callable[[], Iterable[Passage]]:
    if state == "large" and not root.is_upload:
        return lambda: stream_passages(root.folder + path, path)
    return list
