"""What a change of the catalog does to each tool and to those who rely on it, and making it."""

from collections.abc import Sequence
from typing import Annotated, Literal

from taikit.context import Context
from taikit.core.clock import now
from taikit.core.errors import Invalid, in_use, some
from taikit.core.fields import About, Record
from taikit.guard import approvals, grants
from taikit.inbox import asks
from taikit.store import mentions
from taikit.store.database import among
from taikit.tools import stored
from taikit.tools.naming import Pair
from taikit.tools.stored import StoredTool

MAX_DETAILS = 20


class ToolChange(Record, kw_only=True):
    tool: str
    change: Annotated[
        Literal["added", "removed", "renamed", "narrowed", "changed"],
        About("`narrowed` can break a caller. All but `added` void the tool's grants."),
    ]
    renamed_to: str | None = None
    details: list[str] = []
    dependents: Annotated[
        list[str], About("The typed ids of the grants, keys, roles and rules that name or match it.")
    ] = []

    @property
    def breaks(self) -> bool:
        return self.change in ("removed", "renamed", "narrowed")


def describe(ctx: Context, pairs: Sequence[Pair]) -> list[ToolChange]:
    """Of the tools that differ."""
    changes = [change for before, after in pairs if (change := _change(before, after))]
    relying = mentions.relying_on(ctx.db, [each.tool for each in changes if each.change != "added"])
    for each in changes:
        each.dependents = [mention.typed_id for mention in relying.get(each.tool, ())]
    return sorted(changes, key=lambda each: (not each.breaks, each.tool))


def apply(ctx: Context, pairs: Sequence[Pair], changes: Sequence[ToolChange], *, force: bool) -> None:
    """Inside a transaction, with the sources saved."""
    if not force and (broken := [each for each in changes if each.breaks and each.dependents]):
        named = some([f"{each.tool} ({each.change})" for each in broken])
        raise in_use(named, sorted({typed_id for each in broken for typed_id in each.dependents}))
    voided = [each.tool for each in changes if each.change != "added"]
    grants.revoke(ctx.db, grants.of_tools(ctx.db, voided))
    for approval in approvals.select(ctx.db, f"a.tool IN ? AND {asks.WAITING}", among(voided), now()):
        asks.withdraw(ctx.db, approval.id)
    approvals.move_denials(ctx.db, {each.tool: each.renamed_to for each in changes if each.renamed_to})
    stored.delete(ctx.db, voided)
    stored.save(ctx.db, [after for before, after in pairs if after and not _is_same(before, after)])


def _is_same(before: StoredTool | None, after: StoredTool) -> bool:
    return before is not None and (before.digest, before.edits) == (after.digest, after.edits)


def _change(before: StoredTool | None, after: StoredTool | None) -> ToolChange | None:
    if before is None:
        return ToolChange(tool=after.name, change="added") if after else None
    if after is None:
        return ToolChange(tool=before.name, change="removed")
    if before.digest == after.digest:
        return None
    breaking, details = _compared(before, after)
    if before.name != after.name:
        return ToolChange(tool=before.name, change="renamed", renamed_to=after.name, details=details)
    return ToolChange(tool=before.name, change="narrowed" if breaking else "changed", details=details)


def _compared(before: StoredTool, after: StoredTool) -> tuple[bool, list[str]]:
    """By the rules of `openapi --diff`: what it takes may only widen, and what it gives only narrow."""
    from taikit.apidoc.changes import Direction, Finding, unjudged
    from taikit.apidoc.schema_diff import compare_schemas

    old, new = before.draft, after.draft
    schemas: dict[Direction, tuple[str, object, object]] = {
        "request": ("input", old.input_schema, new.input_schema),
        "response": ("output", old.output_schema or {}, new.output_schema or {}),
    }
    findings: list[Finding] = []
    for direction, (name, was, now_is) in schemas.items():
        try:
            found = compare_schemas(was, now_is, direction) if was != now_is else []
        except Invalid:
            found = [unjudged("its schema changed")]
        findings += [finding.within(name) for finding in found]
    findings.sort(key=lambda finding: not finding.breaking)
    went, goes = ((at.draft.key, at.source.url, at.source.command) for at in (before, after))
    differs = {
        f"its risk goes from {before.risk} to {after.risk}": before.risk != after.risk,
        "its description changed": before.description != after.description,
        "its calls go elsewhere": went != goes,
    }
    details = [
        *(f"{each.location}: {each.message}" for each in findings),
        *(text for text, true in differs.items() if true),
    ]
    return any(finding.breaking for finding in findings), details[:MAX_DETAILS]
