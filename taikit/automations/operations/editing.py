"""Adding, changing, arming and deleting automations."""

from typing import Annotated, Any

from msgspec import UNSET, UnsetType
from msgspec.structs import asdict, replace

from taikit.audit import trail
from taikit.automations import arming, saving, stored
from taikit.automations.definition import Overlap, Task, When
from taikit.automations.operations.automations import Automation, OneAutomation, mounted, shown
from taikit.automations.saving import AutomationDraft, Description, Saved, WebhookSecret
from taikit.automations.stored import StoredAutomation
from taikit.context import Context
from taikit.core.errors import Conflict, Invalid
from taikit.core.fields import About, Deleted, Name, Option, Record, given_for
from taikit.guard.requests import ApprovalRequest, requests
from taikit.guard.withdrawal import withdraw_consent


class EditAutomation(OneAutomation, kw_only=True):
    name: Annotated[Name | UnsetType, Option("A new name.")] = UNSET
    when: Annotated[When | UnsetType, saving.WHEN] = UNSET
    task: Annotated[Task | UnsetType, saving.TASK] = UNSET
    description: Annotated[Description | UnsetType | None, saving.DESCRIPTION] = UNSET
    agent: Annotated[Name | UnsetType | None, saving.AGENT] = UNSET
    timezone: Annotated[Name | UnsetType | None, saving.TIMEZONE] = UNSET
    overlap: Annotated[Overlap | UnsetType | None, saving.OVERLAP] = UNSET
    armed: Annotated[bool | UnsetType, Option("As `enable` and `disable`.")] = UNSET
    webhook_secret: Annotated[WebhookSecret | None, saving.SECRET] = None
    new_secret: Annotated[bool, Option("Replace its secret with a new one.")] = False


class SavedAutomation(Automation, kw_only=True):
    webhook_secret: Annotated[str, About("If it is new. It is shown this once.")] | UnsetType = UNSET
    missing: Annotated[list[ApprovalRequest], About("The grants that it has asked for.")]
    grant_set_id: str | UnsetType = UNSET


class Enabled(Record, kw_only=True):
    enabled: bool
    missing: Annotated[list[ApprovalRequest], About("Until these are approved, its runs wait at each of their tools.")]
    grant_set_id: Annotated[str, About("Deciding this id decides them all.")] | UnsetType = UNSET


class Disabled(Record, kw_only=True):
    id: str
    armed: bool


@mounted("automations.add", "POST /api/automations", creates=True, batched=True)
def add(ctx: Context, request: AutomationDraft) -> SavedAutomation:
    """Add an automation, which runs with your rights. It is armed, and asks for the grants that it needs.

    Example: taikit automations add --file examples/automations/port-watch.yaml
    """
    saving.check(ctx, request, None)
    with trail.change(ctx):
        saved = saving.save(ctx, request, None)
        ctx.target = saved.automation.id
        if request.armed is not False:
            arming.arm(ctx, saved.automation)
            arming.ask_for_grants(ctx, saved.automation)
    return shown_as_saved(ctx, saved)


@mounted("automations.edit", "PATCH /api/automations/{id}", batched=True)
def edit(ctx: Context, request: EditAutomation) -> SavedAutomation:
    """Change an automation. From now on it runs with your rights, and its grants are void.

    Example: taikit automations edit port-watch --timezone Europe/Berlin
    """
    before = stored.own(ctx, request.id)
    given = given_for(request, AutomationDraft)
    draft = replace(AutomationDraft.of(before), **given)
    is_switch = given.keys() == {"armed", "webhook_secret"} and not request.webhook_secret and not request.new_secret
    if draft.when.listens == before.definition.when.listens and not draft.when.scheme:
        # Or a change of its condition would lock its sender out.
        draft.when = replace(draft.when, scheme=before.definition.when.scheme)
    if request.new_secret and not saving.is_signed(draft):
        raise Invalid.field("newSecret", "goes with a webhook, or a topic that has a scheme")
    if not is_switch:
        saving.check(ctx, draft, before)
    elif request.armed:
        stored.steered(ctx, before)
    with trail.change(ctx):
        current = stored.own(ctx, before.id)
        if current.version != before.version:
            raise Conflict("it was edited meanwhile: look at it again")
        saved = Saved(current, None) if is_switch else saving.save(ctx, draft, current, new_secret=request.new_secret)
        if request.armed is False:
            _switch_off(ctx, saved.automation)
        elif request.armed or current.armed:
            arming.arm(ctx, saved.automation)
            arming.ask_for_grants(ctx, saved.automation)
    return shown_as_saved(ctx, saved)


@mounted("automations.enable", "POST /api/automations/{id}/enable", batched=True)
def enable(ctx: Context, request: OneAutomation) -> Enabled:
    """Arm an automation, and ask for the grants that it lacks. One decision settles them, and a denial disarms it.

    Example: taikit automations enable port-watch
    """
    with trail.change(ctx):
        automation = stored.steered(ctx, stored.own(ctx, request.id))
        arming.arm(ctx, automation)
        arming.ask_for_grants(ctx, automation)
    return Enabled(enabled=True, **_missing(ctx, automation))


@mounted("automations.disable", "POST /api/automations/{id}/disable")
def disable(ctx: Context, request: OneAutomation) -> Disabled:
    """Disarm an automation, and stop its runs. No `apply` arms it again.

    Example: taikit automations disable port-watch
    """
    automation = stored.own(ctx, request.id)
    _switch_off(ctx, automation)
    return Disabled(id=automation.id, armed=False)


@mounted("automations.delete", "DELETE /api/automations/{id}", destructive=True)
def delete(ctx: Context, request: OneAutomation) -> Deleted:
    """Delete an automation and its grants. Its runs are stopped, and their records stay.

    Example: taikit automations delete port-watch
    """
    automation = stored.own(ctx, request.id)
    arming.stop_runs(ctx, automation, "its automation was deleted")
    withdraw_consent(ctx.db, automation.via)
    stored.delete(ctx.db, automation)
    return Deleted(id=automation.id, deleted=True)


def shown_as_saved(ctx: Context, saved: Saved) -> SavedAutomation:
    plain = asdict(shown(ctx, saved.automation))
    return SavedAutomation(**plain, webhook_secret=saved.secret or UNSET, **_missing(ctx, saved.automation))


def _missing(ctx: Context, automation: StoredAutomation) -> dict[str, Any]:
    missing = requests(ctx, arming.asked(ctx, automation))
    return {"missing": missing, "grant_set_id": missing[0].grant_set_id if missing else UNSET}


def _switch_off(ctx: Context, automation: StoredAutomation) -> None:
    arming.disarm(ctx, automation, "user")
    arming.stop_runs(ctx, automation, "its automation was disabled")
