"""Giving drafts their names, and telling which of them are the tools that a source had before."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Sequence

from taikit.core.late import hashlib
from taikit.tools.definition import Draft
from taikit.tools.sources import Source
from taikit.tools.stored import Edits, StoredTool

MAX_NAME = 48
MAX_PREFIX = 24

Pair = tuple[StoredTool | None, StoredTool | None]
"""A tool before and after an import."""


def slug(text: str) -> str:
    plain = text if text.isascii() else unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9_-]+", "_", plain).strip("_")


def pair_up(source: Source, drafts: Sequence[Draft], earlier: Sequence[StoredTool], taken: set[str]) -> list[Pair]:
    """`taken` are the names of other sources' tools. A tool keeps its name while its source's name for it stays."""
    was = _earlier_selves(drafts, earlier)
    kept = {key: tool.name for key, (draft, tool) in was.items() if tool.draft.name == draft.name}
    # The name of a tool that is going is not handed to another in the same import.
    taken = taken.union(tool.name for tool in earlier)
    plain = {draft.key: _plain_name(source, draft) for draft in drafts if draft.key not in kept}
    wanted = Counter(plain.values())
    pairs: list[Pair] = []
    for draft in drafts:
        before = was[draft.key][1] if draft.key in was else None
        name = kept.get(draft.key) or plain[draft.key]
        is_own = before is not None and before.name == name
        if not is_own and (len(name) > MAX_NAME or name in taken or wanted[name] > 1):
            # By its key and not by its place, so that the order of a document does not matter.
            name = f"{name[: MAX_NAME - 9]}_{hashlib.sha256(f'{source.name} {draft.key}'.encode()).hexdigest()[:8]}"
        pairs.append((before, StoredTool(name, source, draft, before.edits if before else Edits())))
    matched = {tool.name for _, tool in was.values()}
    return [*pairs, *((tool, None) for tool in earlier if tool.name not in matched)]


def _plain_name(source: Source, draft: Draft) -> str:
    return source.name if source.kind == "command" else f"{source.name}_{slug(draft.name) or 'tool'}"


def _earlier_selves(drafts: Sequence[Draft], earlier: Sequence[StoredTool]) -> dict[str, tuple[Draft, StoredTool]]:
    """By each draft's key. One that has moved is known by its name, and one that was renamed by its key."""
    found: dict[str, tuple[Draft, StoredTool]] = {}
    left = list(earlier)
    ways: list[Callable[[Draft], Hashable]] = [lambda at: (at.key, at.name), lambda at: at.name, lambda at: at.key]
    for way in ways:
        waiting = {way(tool.draft): tool for tool in left}
        for draft in drafts:
            if draft.key not in found and way(draft) in waiting:
                found[draft.key] = draft, waiting.pop(way(draft))
        matched = {tool.name for _, tool in found.values()}
        left = [tool for tool in left if tool.name not in matched]
    return found
