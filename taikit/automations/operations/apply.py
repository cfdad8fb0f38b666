"""Making the stored automations match a folder of them."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType

from taikit.audit import trail
from taikit.automations import arming, saving, stored
from taikit.automations.operations.automations import mounted
from taikit.automations.saving import AutomationDraft
from taikit.automations.stored import DisarmedBy, StoredAutomation
from taikit.context import Context
from taikit.core.errors import Invalid, some
from taikit.core.fields import About, FilePath, Option, Record, Request

Action = Literal["create", "update", "arm", "disarm", "keep"]

# A person said no to these, and only `enable` takes that back.
_BY_A_PERSON = ("user", "denial", "resource")


class Apply(Request, kw_only=True):
    folder: Annotated[
        FilePath, Option("What the folder is known by from one apply to the next.", "--as", metavar="NAME")
    ]
    automations: Annotated[list[AutomationDraft], Meta(max_length=10_000), Option("All that it holds.")]
    dry_run: Annotated[bool, Option("Show the plan, and change nothing.")] = False

    def is_dry_run(self) -> bool:
        return self.dry_run


class PlannedChange(Record, kw_only=True):
    action: Action
    name: str
    id: Annotated[str | None, About("Null for one that a dry run would create.")]
    armed: bool
    disarmed_by: DisarmedBy | None
    webhook_secret: Annotated[str, About("If it is new. It is shown this once.")] | UnsetType = UNSET
    grant_set_id: Annotated[str, About("If it has asked for grants.")] | UnsetType = UNSET


class Applied(Record, kw_only=True):
    dry_run: bool
    changes: list[PlannedChange]
    notices: list[str]


@mounted("automations.apply", "POST /api/automations/apply", batched=True, upload=True)
def apply(ctx: Context, request: Apply) -> Applied:
    """Make your automations match a folder of YAML, all or nothing: add and update by name, and disarm what has gone.

    What a person has disabled stays so. One that has not changed keeps its grants.

    Example: taikit automations apply examples/automations --dry-run
    """
    mine, drafts = _mine(ctx), dict[str, AutomationDraft]()
    for number, draft in enumerate(request.automations):
        try:
            if drafts.setdefault(draft.name, draft) is not draft:
                raise Invalid.field("name", "is that of another in the folder")
            if not _is_current(ctx, draft, mine.get(draft.name)):
                saving.check(ctx, draft, mine.get(draft.name))
        except Invalid as error:
            raise error.within(f"automations.{number}") from None
    if request.dry_run:
        return _reconciled(ctx, request, drafts)
    with trail.change(ctx):
        ctx.target = request.folder[-200:]
        return _reconciled(ctx, request, drafts)


def _reconciled(ctx: Context, request: Apply, drafts: dict[str, AutomationDraft]) -> Applied:
    mine = _mine(ctx)
    left = {mine[name].folder for name in drafts if name in mine} - {None, request.folder}
    behind = [name for name, each in mine.items() if each.folder in left and name not in drafts and each.armed]
    changes = [_upserted(ctx, request, draft, mine.get(name)) for name, draft in drafts.items()]
    for gone in (
        each for name, each in mine.items() if name not in drafts and each.folder == request.folder and each.armed
    ):
        changes.append(PlannedChange(action="disarm", name=gone.name, id=gone.id, armed=False, disarmed_by="apply"))
        if not request.dry_run:
            arming.disarm(ctx, gone, "apply")
    notice = (
        f"{some(behind)} came from where these did, and stay armed: if the folder has moved, give --as a lasting name"
    )
    return Applied(dry_run=request.dry_run, changes=changes, notices=[notice] if behind else [])


def _upserted(ctx: Context, request: Apply, draft: AutomationDraft, before: StoredAutomation | None) -> PlannedChange:
    held = before.disarmed_by if before and before.disarmed_by in _BY_A_PERSON else None
    disarmed_by: DisarmedBy | None = held or ("definition" if draft.armed is False else None)
    action: Action = "create" if before is None else "keep" if _is_current(ctx, draft, before) else "update"
    if before and action == "keep" and bool(before.armed) == bool(disarmed_by):
        action = "disarm" if disarmed_by else "arm"
    change = PlannedChange(
        action=action, name=draft.name, id=before.id if before else None, armed=not disarmed_by, disarmed_by=disarmed_by
    )
    if request.dry_run:
        return change
    if before is None or action == "update":
        saved = saving.save(ctx, draft, before)
        automation, change.id = saved.automation, saved.automation.id
        change.webhook_secret = saved.secret if saved.secret and not draft.webhook_secret else UNSET
    else:
        automation = before
    if action != "keep" or automation.folder != request.folder:
        automation.folder = request.folder
        if disarmed_by:
            arming.disarm(ctx, automation, disarmed_by)
        else:
            arming.arm(ctx, automation)
    if not disarmed_by and (asked := arming.ask_for_grants(ctx, automation)):
        change.grant_set_id = asked[0].parked.grant_set or UNSET
    return change


def _is_current(ctx: Context, draft: AutomationDraft, before: StoredAutomation | None) -> bool:
    """One whose key has stopped working, or holds more than the caller does, is saved again, with the caller's."""
    return (
        before is not None
        and saving.is_unchanged(ctx, draft, before)
        and bool(stored.rights(ctx, before.standing, before.owner))
        and not stored.beyond(ctx, before.standing)
    )


def _mine(ctx: Context) -> dict[str, StoredAutomation]:
    return {each.name: each for each in stored.select(ctx.db, "owner = ? ORDER BY position", ctx.principal)}
