"""Tools as they are stored, and those of taikit and its plugins, which are not."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from taikit.context import Context, Operations
from taikit.core.clock import now
from taikit.core.errors import NotFound
from taikit.core.index import Entry, core_index
from taikit.core.late import hashlib
from taikit.plugins import installed
from taikit.store.database import Database, among, as_text
from taikit.tools import sources
from taikit.tools.definition import Draft, Risk
from taikit.tools.sources import Source

BUILT_IN = Source(name="taikit", kind="built-in")
# An MCP client reaches a large catalog through these two.
SEARCH, CALL = "tools_search", "tools_call"
# `/api/tools/<word>` is a route of its own for each of the others.
RESERVED = ("import", "reload", "remove", "search", "sources", SEARCH, CALL)

_encode = msgspec.json.Encoder(order="sorted").encode


class Edits(Struct, frozen=True, omit_defaults=True):
    """What has been set with `tools edit`. It outlasts imports."""

    description: str | None = None
    risk: Risk | None = None
    confirm_each: bool = False
    filter: str | None = None


class StoredTool(Struct, dict=True):
    name: str
    source: Source
    draft: Draft
    edits: Edits = msgspec.field(default_factory=Edits)

    @property
    def description(self) -> str:
        return self.edits.description or self.draft.description

    @property
    def risk(self) -> Risk:
        return self.edits.risk or self.draft.risk

    @property
    def is_taikits(self) -> bool:
        """A plugin's is called as taikit's own are. It may act on anything, so it is guarded as an imported one."""
        return self.source.kind == "built-in" and self.draft.key in core_index().entries

    @property
    def changes_outside(self) -> bool:
        """Whether a call may change what is not taikit's, whose own changes are permitted and audited as operations."""
        return self.risk != "read" and not self.is_taikits

    @functools.cached_property
    def stored_draft(self) -> bytes:
        return msgspec.json.encode(self.draft)

    @functools.cached_property
    def digest(self) -> str:
        """Of all that consent was given to: what it says that it does, what it takes and gives, and where it goes."""
        source = self.source
        rest = _encode([self.name, self.description, self.risk, source.url, source.command, source.cwd])
        return hashlib.sha256(self.stored_draft + rest).hexdigest()[:32]

    @functools.cached_property
    def check(self) -> Callable[[dict[str, Any]], None]:
        from taikit.tools.arguments import checker

        return checker(self.draft.input_schema)


class Summary(NamedTuple):
    name: str
    source: str
    risk: Risk
    description: str


def get(ctx: Context, name: str) -> StoredTool | None:
    """An imported tool keeps its name when a plugin that has the same is installed later."""
    if entry := own_names(ctx.table).get(name):
        return _own(ctx.table, entry.name)
    if row := ctx.db.row(f"{_SELECT} WHERE t.name = ?", name):
        return _from_row(*row)
    entry = installed.tools().get(name)
    return _own(ctx.table, entry.name) if entry else None


def find(ctx: Context, name: str) -> StoredTool:
    if found := get(ctx, name):
        return found
    raise unknown()


def unknown() -> NotFound:
    return NotFound("no tool has that name: see `taikit tools search`")


def of_source(db: Database, source: str) -> list[StoredTool]:
    return [_from_row.__wrapped__(*row) for row in db.rows(f"{_SELECT} WHERE t.source = ? ORDER BY t.name", source)]


def summaries(ctx: Context) -> list[Summary]:
    """Of every tool, by name."""
    imported = list(map(Summary._make, ctx.db.rows("SELECT name, source, risk, description FROM tools")))
    added = installed.tools()
    taken = {each.name for each in imported} if added else ()
    own = own_names(ctx.table) | {name: entry for name, entry in added.items() if name not in taken}
    return sorted([*(Summary(name, BUILT_IN.name, _risk(at), at.summary) for name, at in own.items()), *imported])


def save(db: Database, tools: Iterable[StoredTool]) -> None:
    rows = [
        (at.name, at.source.name, at.risk, at.description, as_text(at.edits), now(), at.stored_draft.decode())
        for at in tools
    ]
    delete(db, [row[0] for row in rows])
    db.run_many("INSERT INTO tools VALUES (?, ?, ?, ?, ?, ?, ?)", rows)


def delete(db: Database, names: Iterable[str]) -> None:
    db.run("DELETE FROM tools WHERE name IN ?", among(names))


@functools.cache
def own_names(table: Operations) -> dict[str, Entry]:
    """Of taikit itself."""
    return {entry.tool: entry for entry in table.entries.values() if entry.mcp}


def operation_of(ctx: Context, name: str) -> str | None:
    """The operation that a tool is, whether taikit's or a plugin's."""
    if entry := own_names(ctx.table).get(name):
        return entry.name
    entry = installed.tools().get(name)
    return entry.name if entry and not ctx.db.row("SELECT 1 FROM tools WHERE name = ?", name) else None


@functools.cache
def _own(table: Operations, operation: str) -> StoredTool:
    entry = table.entry(operation)
    draft = Draft(
        key=entry.name,
        name=entry.tool,
        description=f"{entry.summary} {entry.description}".strip(),
        input_schema=installed.schema_of(operation, "request"),
        risk=_risk(entry),
    )
    return StoredTool(entry.tool, BUILT_IN, draft)


def _risk(entry: Entry) -> Risk:
    return "destructive" if entry.destructive else "write" if entry.mutates else "read"


_SELECT = "SELECT t.name, s.body, t.draft, t.edits FROM tools t JOIN sources s ON s.name = t.source"


@functools.lru_cache(maxsize=256)
def _from_row(name: str, source: str, draft: str, edits: str) -> StoredTool:
    """Kept by its whole text, so that its validator is built once and can never be stale."""
    decode = msgspec.json.decode
    return StoredTool(name, sources.decoded(source), decode(draft, type=Draft), decode(edits, type=Edits))
