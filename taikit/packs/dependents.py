"""What relies on the parts of a pack that are to go, beside the pack itself."""

from collections.abc import Iterator, Sequence

from taikit.access.operations.roles import holders_of
from taikit.automations import stored as automations
from taikit.connections import stored as connections
from taikit.context import Context
from taikit.core.page import MAX_LIMIT
from taikit.guard import grants
from taikit.impact.models import ImpactOfMany, ImpactPage
from taikit.packs.stored import Installed
from taikit.tools import stored as tools

NO_FILES = "no file is indexed, so only taikit's own records were searched"


def of(ctx: Context, going: Sequence[Installed], own: Sequence[Installed]) -> tuple[list[str], list[str], list[str]]:
    """The dependents; why there may be more; and what is worth saying though it stops nothing."""
    if not going:
        return [], [], []
    subjects = [subject for part in going for subject in _subjects(ctx, part)]
    question = ImpactOfMany(subjects=subjects, exact=True, removed=True, limit=MAX_LIMIT)
    page: ImpactPage = ctx.invoke("impact.many", question)
    # A record knows an app by its id, and its name may be any plain words.
    names = {part.name for part in going if part.kind == "app"} - {part.name for part in going if part.kind != "app"}
    hits = [hit for hit in page.data if hit.source_type == "doc" or hit.subject not in names]
    found = [hit.typed_id if hit.source_type != "doc" else f"{hit.source}/{hit.path}:{hit.line or 0}" for hit in hits]
    found += [holder for part in going for holder in _holders(ctx, part)]
    ours = typed_ids(ctx, own)
    doubts = [reason.message for reason in page.meta.reasons if reason.code != "nothing-to-search"]
    doubts += ["there are more hits than were read"] * page.meta.truncated
    return (
        [each for each in dict.fromkeys(found) if each and each not in ours],
        doubts,
        [NO_FILES] * (not page.meta.searched),
    )


def typed_ids(ctx: Context, parts: Sequence[Installed]) -> set[str]:
    return {typed_id for part in parts for typed_id in _typed_ids(ctx, part)}


def _subjects(ctx: Context, part: Installed) -> list[str]:
    """What a script or a record would call it."""
    if part.kind == "source":
        return [tool.name for tool in tools.of_source(ctx.db, part.id)]
    if part.kind == "automation" and (automation := automations.get(ctx.db, part.id)):
        return [part.id, automation.name, *filter(None, [automation.definition.when.path])]
    return list(dict.fromkeys([part.id, part.name]))


def _holders(ctx: Context, part: Installed) -> list[str]:
    if part.kind == "role":
        return holders_of(ctx, part.id)
    if part.kind != "app":
        return []
    slots = ctx.db.rows("SELECT DISTINCT slot FROM placements WHERE app_id = ? ORDER BY slot", part.id)
    shares = ctx.db.rows("SELECT principal_id, role FROM app_shares WHERE app_id = ? ORDER BY position", part.id)
    return [f"slot:{row[0]}" for row in slots] + [f"principal:{who}" if who else f"role:{role}" for who, role in shares]


def _typed_ids(ctx: Context, part: Installed) -> Iterator[str]:
    """It, and what goes with it."""
    yield f"{part.kind}:{part.id}"
    if part.kind == "source":
        yield from (each.mention.typed_id for each in connections.select(ctx.db, "source = ?", part.id))
    elif part.kind == "automation":
        yield from (each.mention.typed_id for each in grants.active(ctx.db, "via LIKE ?", f"{part.id}@%"))
