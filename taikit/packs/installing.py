"""Carrying a plan out, in one transaction."""

import contextlib
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from taikit.catalog.importing import PreparedImport
from taikit.catalog.installing import CatalogChange
from taikit.context import Context
from taikit.core.clock import now
from taikit.core.errors import Conflict, Forbidden, Invalid, NotFound, TaikitError, Unimplemented, in_use, some
from taikit.packs import dependents, records, stored
from taikit.packs.manifest import KINDS
from taikit.packs.planning import Plan
from taikit.packs.stored import Installed, StoredPack

Sources = dict[str, PreparedImport | None]


class _Undo(Exception):
    pass


def read_sources(ctx: Context, plan: Plan) -> Sources:
    """Outside the transaction. This starts an MCP server that is a command."""
    found = {}
    for part, _, _ in plan.writes:
        with naming(part.key):
            found[part.key] = records.prepared(ctx, part)
    return found


def carry_out(ctx: Context, plan: Plan, sources: Sources, *, force: bool) -> dict[str, str]:
    """Inside a transaction. Gives each webhook secret that it has made, by its automation."""
    parts, secrets, manifest = list(plan.stays), {}, plan.pack.manifest
    # These change with the pack's tools, so only the others are a reason to refuse.
    own = dependents.typed_ids(ctx, [*plan.goes, *(before for _, _, before in plan.writes if before)])
    own |= {f"role:{part.id}" for part in plan.stays if part.kind == "role"}
    for part, spec, before in plan.writes:
        with naming(part.key):
            made = records.put(ctx, part, before, sources[part.key])
            if part.kind == "source" and not force:
                _require_unbroken(made, own)
        record_id = made.id if part.kind in ("automation", "app") else part.name
        parts.append(
            Installed(part.kind, part.name, record_id, spec, records.state_of(ctx, part.kind, record_id) or "")
        )
        if getattr(made, "webhook_secret", None) and "webhookSecret" not in part.spec:
            secrets[part.name] = made.webhook_secret
    remove(ctx, plan.goes, force=force)
    version, pack = str(manifest.version), plan.pack
    stored.save(
        ctx.db,
        StoredPack(
            manifest.name, version, manifest.description, pack.sha256, pack.origin, plan.kept_settings, parts, now()
        ),
    )
    return secrets


def remove(ctx: Context, parts: Sequence[Installed], *, force: bool) -> None:
    for part in sorted(parts, key=lambda each: -KINDS.index(each.kind)):
        if records.state_of(ctx, part.kind, part.id):
            with naming(part.key):
                records.remove(ctx, part, force=force)


def tried(ctx: Context, plan: Plan) -> str | None:
    """Why it would fail, found by doing it and undoing it."""
    ctx = replace(ctx, enqueued={})
    try:
        sources = read_sources(ctx, plan)
        with contextlib.suppress(_Undo), ctx.db.transaction(durable=False):
            carry_out(ctx, plan, sources, force=False)
            raise _Undo
    except (Conflict, Forbidden, Invalid, NotFound, Unimplemented) as error:
        return error.message
    return None


def _require_unbroken(report: CatalogChange, own: set[str]) -> None:
    broken = {each.tool: others for each in report.changes if each.breaks and (others := set(each.dependents) - own)}
    if broken:
        raise in_use(some(list(broken)), sorted(set().union(*broken.values())))


@contextlib.contextmanager
def naming(key: str) -> Iterator[None]:
    try:
        yield
    except TaikitError as error:
        error.message = f"{key}: {error.message}"
        error.args = (error.message,)
        if "fields" in error.details:
            error.details["fields"] = [{"path": "pack", "type": "value"}]
        raise
