"""Putting what sources offer in the catalog, in place of what they offered before."""

from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from taikit.access.limits import require_reaching
from taikit.catalog import changes
from taikit.catalog.changes import ToolChange
from taikit.context import Context
from taikit.core.errors import Conflict
from taikit.core.fields import About, Option, Record, Request
from taikit.core.settings import Size
from taikit.tools import naming, sources, stored
from taikit.tools.discovery import Offer
from taikit.tools.naming import Pair
from taikit.tools.sources import Source


class Changing(Request, kw_only=True):
    dry_run: Annotated[bool, Option("Report what would change, and change nothing.")] = False
    force: Annotated[bool, Option("Though it breaks a tool that something relies on.")] = False

    def is_dry_run(self) -> bool:
        return self.dry_run


class Bounded(Changing, kw_only=True):
    timeout: Annotated[
        Annotated[float, Meta(gt=0, le=3600)] | None, Option("Seconds that a call may take; at first 30.")
    ] = None
    max_bytes: Annotated[Size | None, Option("The largest reply; at first 4 MiB.")] = None


class CatalogChange(Record, kw_only=True):
    """What a change of the catalog did, or with dryRun would do."""

    sources: list[str]
    tools: Annotated[int, About("How many those sources then have.")]
    changes: list[ToolChange]
    notices: list[str]
    dry_run: bool


def bounded(source: Source, request: Bounded) -> Source:
    return replace(source, timeout=request.timeout or source.timeout, max_bytes=request.max_bytes or source.max_bytes)


def install(ctx: Context, offers: list[Offer], request: Changing, edits: stored.Edits | None = None) -> CatalogChange:
    ctx.target, pairs = ", ".join(offer.source.name for offer in offers), list[Pair]()
    owners = {each.name: each.source for each in stored.summaries(ctx)}
    for offer in offers:
        source = offer.source
        if source.name == stored.BUILT_IN.name:
            raise Conflict("that name is taikit's own: choose another")
        taken = {name for name, owner in owners.items() if owner != source.name}.union(stored.RESERVED)
        pairs += naming.pair_up(source, offer.drafts, stored.of_source(ctx.db, source.name), taken)
        owners |= {after.name: after.source.name for _, after in pairs if after}
    if edits:
        pairs = [
            (before, after and replace(after, edits=replace(edits, filter=after.edits.filter)))
            for before, after in pairs
        ]
    require_reaching_all(ctx, pairs)
    found = changes.describe(ctx, pairs)
    if not request.dry_run:
        for offer in offers:
            sources.save(ctx.db, offer.source)
        changes.apply(ctx, pairs, found, force=request.force)
    return CatalogChange(
        sources=[offer.source.name for offer in offers],
        tools=sum(len(offer.drafts) for offer in offers),
        changes=found,
        notices=[notice for offer in offers for notice in offer.notices],
        dry_run=request.dry_run,
    )


def require_reaching_all(ctx: Context, pairs: list[Pair]) -> None:
    if not ctx.caller.is_admin:
        require_reaching(ctx.caller, [tool.name for pair in pairs for tool in pair if tool])
