"""What an ingest did, tallied the same way whether the index is here or on a server."""

from collections.abc import Iterable, Mapping
from typing import Annotated, cast

from taikit.core.fields import About, Record
from taikit.docs.reading import File
from taikit.docs.register import DOCS
from taikit.docs.roots import Root
from taikit.docs.walk import Skip, Survey

MAX_LISTED = 1000


class Skipped(Record, kw_only=True):
    source: str
    path: str
    reason: Skip


class IngestedRoot(Record, kw_only=True):
    source: str
    path: str
    docs: int


class IngestReport(Record, kw_only=True):
    """What an ingest changed, or with dryRun would change."""

    roots: list[IngestedRoot]
    added: int
    updated: int
    unchanged: int
    removed: int
    skipped_count: int
    skipped: Annotated[list[Skipped], About(f"The first {MAX_LISTED:,} of what was skipped.")]
    notices: list[str]
    dry_run: bool

    @classmethod
    def empty(cls, *, dry_run: bool) -> "IngestReport":
        return cls(
            roots=[],
            added=0,
            updated=0,
            unchanged=0,
            removed=0,
            skipped_count=0,
            skipped=[],
            notices=[],
            dry_run=dry_run,
        )

    def tally(self, root: Root, before: Mapping[str, str], found: Survey, files: Iterable[tuple[File, bool]]) -> None:
        """Add a root: the state of each path `before`, its survey, and each file read and whether it changed."""
        after = {path: state for path, state in before.items() if path not in found.removed}
        changed = set()
        for file, is_changed in files:
            after[file.path] = file.state
            if is_changed:
                changed.add(file.path)
            if file.notice:
                self.notices.append(f"{root.source}/{file.path}: {file.notice}")
        old, new = ({path for path, state in held.items() if state in DOCS} for held in (before, after))
        self.added += len(new - old)
        self.updated += len(new & old & changed)
        self.unchanged += len((new & old) - changed)
        self.removed += len(old - new)
        self.roots.append(IngestedRoot(source=root.source, path=root.path, docs=len(new)))
        for path, state in sorted(after.items()):
            if state not in (*DOCS, "link"):
                self._skip(Skipped(source=root.source, path=path, reason=cast("Skip", state)))
            elif state == "large":
                fate = "not uploaded, so no answer can be `clear`" if root.is_copy else "scanned for each question"
                self.notices.append(f"{root.source}/{path}: too large to store, and {fate}")
        if found.absence:
            self.notices.append(
                f"{root.path} is {found.absence}: what was indexed is kept until `taikit docs prune` or `forget`"
            )

    def _skip(self, skipped: Skipped) -> None:
        self.skipped_count += 1
        if len(self.skipped) < MAX_LISTED:
            self.skipped.append(skipped)
