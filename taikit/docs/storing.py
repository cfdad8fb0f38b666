"""Reading what a survey found changed, and storing it batch by batch."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from taikit.context import Progress
from taikit.core.errors import Conflict
from taikit.core.settings import MIB
from taikit.docs import index, register
from taikit.docs.reading import File, read
from taikit.docs.roots import Root
from taikit.docs.stamps import FORGOTTEN, UNKNOWN
from taikit.docs.walk import Entry, Survey
from taikit.store.database import Database

Item = TypeVar("Item")
# Small enough that another writer never waits long, and that a kill loses little work.
BATCH_BYTES = 4 * MIB
BATCH_FILES = 500
# Less is read sooner than other processes start.
WORTH_WORKERS = 8 * MIB


def store(
    db: Database, root: Root, found: Survey, known: Mapping[str, int], progress: Progress
) -> Iterator[tuple[File, bool]]:
    """Read and store what changed, giving each file and whether its content was new, and drop what is gone.

    Another process may be doing the same. A row that is no longer as it was `known` is that one's work.
    """
    entries = {entry.path: entry for entry in found.changed}
    each = _counted(_prepare_each(found.changed), len(entries), root.source, progress)
    for batch in batches(each, BATCH_BYTES, lambda prepared: len(prepared.file.text)):
        # A file that still cannot be read is already recorded so.
        fresh = [one for one in batch if not (one.file.stamp == UNKNOWN == known.get(one.file.path))]
        changed = _put(db, root, fresh, entries, known) if fresh else set()
        yield from ((one.file, one.file.path in changed) for one in batch)
    for paths in batches(found.removed, BATCH_FILES, lambda path: 1):
        with db.transaction(durable=False):
            index.remove(db, root, [path for path, at in register.stamps(db, root, paths).items() if at == known[path]])


def read_each(entries: Sequence[Entry], label: str, progress: Progress) -> Iterator[File]:
    return _counted(map(read, _in_order(entries)), len(entries), label, progress)


def _prepare_each(entries: Sequence[Entry]) -> Iterator[index.Prepared]:
    if sum(entry.size for entry in entries) < WORTH_WORKERS:
        return (index.prepare(read(entry)) for entry in _in_order(entries))
    from taikit.docs.preparing import in_workers

    return in_workers(list(batches(_in_order(entries), BATCH_BYTES // 4, lambda entry: entry.size)))


def _in_order(entries: Sequence[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: entry.path)


def _counted(items: Iterable[Item], total: int, label: str, progress: Progress) -> Iterator[Item]:
    for done, item in enumerate(items, 1):
        yield item
        progress(label, done, total)


def batches(items: Iterable[Item], limit: int, weigh: Callable[[Item], int]) -> Iterator[list[Item]]:
    batch: list[Item] = []
    weight = 0
    for item in items:
        own = weigh(item)
        if batch and (weight + own > limit or len(batch) == BATCH_FILES):
            yield batch
            batch, weight = [], 0
        batch.append(item)
        weight += own
    if batch:
        yield batch


def _put(
    db: Database, root: Root, batch: list[index.Prepared], entries: Mapping[str, Entry], known: Mapping[str, int]
) -> set[str]:
    with db.transaction(durable=False):
        if not db.row("SELECT 1 FROM roots WHERE id = ?", root.id):
            raise Conflict(f"the root {root.source} was forgotten while it was being read: try again")
        current = []
        stamps = register.stamps(db, root, [prepared.file.path for prepared in batch])
        for prepared in batch:
            path = prepared.file.path
            stamp = stamps.get(path)
            if stamp == known.get(path):
                current.append(prepared)
            elif stamp not in (prepared.file.stamp, FORGOTTEN):
                # Either reading could be the older. One made under the write lock cannot be.
                current.append(index.prepare(read(entries[path])))
        return index.put(db, root, current)
