"""Checking an automation, and saving it with the caller's rights."""

from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import asdict, replace

from taikit.access import principals
from taikit.access.credentials import Standing
from taikit.agent.provider import require_model
from taikit.automations import arming, schedule, stored
from taikit.automations.definition import Definition, Overlap, Task, TaskStep, When
from taikit.automations.stored import DisarmedBy, StoredAutomation
from taikit.connections import cipher
from taikit.context import Context
from taikit.core import signatures
from taikit.core.clock import now
from taikit.core.errors import Conflict, Forbidden, Invalid
from taikit.core.fields import Argument, Name, Option, Request, Secret
from taikit.core.ids import new_id
from taikit.guard.call import may_call
from taikit.guard.decision import prepared
from taikit.inbox.operations.interactions import Ask, question_of
from taikit.inbox.operations.notifications import Notify
from taikit.resources import texts
from taikit.tools import stored as tools

Description = Annotated[str, Meta(min_length=1, max_length=2000)]
WebhookSecret = Annotated[str, Meta(min_length=1, max_length=1024)]

WHEN = Option("{cron}, {every}, {at}, {topic} or {webhook}, with any condition.")
TASK = Option("{steps: [{id, tool, args?, argsExpr?, if?, forEach?, retry?}]}, or {goal, budget?, tools?}")
AGENT = Option("A label, such as the agent that it is for.")
TIMEZONE = Option("Of cron and at; by default UTC.")
OVERLAP = Option("While an earlier run has not ended. By default a schedule skips, and a delivery queues.")
DESCRIPTION = Option("What it is for.")
SECRET = Secret("What its deliveries are signed with; by default, a new one.")


class AutomationDraft(Request, kw_only=True):
    name: Annotated[Name, Argument("Its name, which is unique among its owner's.")]
    when: Annotated[When, WHEN]
    task: Annotated[Task, TASK]
    description: Annotated[Description | None, DESCRIPTION] = None
    agent: Annotated[Name | None, AGENT] = None
    timezone: Annotated[Name | None, TIMEZONE] = None
    overlap: Annotated[Overlap | None, OVERLAP] = None
    armed: Annotated[bool | UnsetType, Option("Whether it fires; by default it does.")] = UNSET
    webhook_secret: Annotated[WebhookSecret | None, SECRET] = None

    @property
    def definition(self) -> Definition:
        # A secret for a topic says that signatures are wanted.
        when = self.when
        when = replace(when, scheme="standard") if when.topic and self.webhook_secret and not when.scheme else when
        return Definition(
            when=when, task=self.task, description=self.description, timezone=self.timezone, overlap=self.overlap
        )

    @classmethod
    def of(cls, automation: StoredAutomation) -> "AutomationDraft":
        return cls(name=automation.name, agent=automation.agent, **asdict(automation.definition))


class Saved(Struct):
    automation: StoredAutomation
    secret: str | None
    """A new one, to show this once."""


def check(ctx: Context, draft: AutomationDraft, before: StoredAutomation | None) -> None:
    """Outside a transaction, since jq compiles each expression."""
    if principals.find(ctx.db, ctx.principal).is_ephemeral:
        raise Forbidden("an ephemeral principal cannot save an automation, which would outlast it")
    _check_when(draft, before)
    _check_task(ctx, draft.task)
    seen = set()
    for number, step in enumerate(draft.task.steps):
        if step.id in seen:
            raise Invalid.field(f"task.steps.{number}.id", "is that of an earlier step")
        seen.add(step.id)
        _check_step(ctx, step, f"task.steps.{number}")
    for path, text in draft.definition.expressions():
        texts.compiled(ctx, text, path)


def is_unchanged(ctx: Context, draft: AutomationDraft, before: StoredAutomation) -> bool:
    is_same = (draft.name, draft.agent, draft.definition) == (before.name, before.agent, before.definition)
    if not is_same or (draft.webhook_secret is None and (before.sealed or not is_signed(draft))):
        return is_same
    return bool(before.sealed) and secret_of(ctx, before) == draft.webhook_secret


def save(
    ctx: Context,
    draft: AutomationDraft,
    before: StoredAutomation | None,
    *,
    new_secret: bool = False,
    disarmed_by: DisarmedBy = "definition",
) -> Saved:
    """Inside a transaction. Whether an earlier one is armed stays as it is."""
    standing, owner = Standing.of(replace(ctx.caller, door="automation")), before.owner if before else ctx.principal
    if any(
        before is None or at.id != before.id
        for at in stored.select(ctx.db, "owner = ? AND name = ?", owner, draft.name)
    ):
        raise Conflict("its owner already has an automation of that name: edit that one, or choose another")
    definition = draft.definition
    if before is None:
        saved = StoredAutomation(
            standing,
            definition,
            new_id("atm"),
            owner,
            draft.name,
            draft.agent,
            0,
            disarmed_by,
            None,
            1,
            None,
            None,
            now(),
            now(),
        )
    else:
        saved = replace(
            before, standing=standing, definition=definition, name=draft.name, agent=draft.agent, updated_at=now()
        )
        arming.void_grants(ctx, saved)
        if saved.armed and _timing(definition) != _timing(before.definition):
            saved.next_at = schedule.first_after(definition, now())
    secret = draft.webhook_secret or (
        signatures.new_secret() if is_signed(draft) and (new_secret or not saved.sealed) else None
    )
    if secret:
        saved.sealed = cipher.seal(ctx.settings, saved.id, secret.encode())
    elif not is_signed(draft):
        saved.sealed = None
    stored.save(ctx.db, saved)
    return Saved(saved, secret)


def secret_of(ctx: Context, automation: StoredAutomation) -> str:
    return cipher.unseal(ctx.settings, automation.id, automation.sealed or "").decode()


def is_signed(draft: AutomationDraft) -> bool:
    return bool(draft.when.webhook or draft.definition.when.scheme)


def _timing(definition: Definition) -> tuple[str | None, ...]:
    return definition.when.cron, definition.when.every, definition.when.at, definition.timezone


def _check_when(draft: AutomationDraft, before: StoredAutomation | None) -> None:
    when = draft.when
    if sum(each is not None for each in (when.cron, when.every, when.at, when.topic, when.webhook)) != 1:
        raise Invalid.field("when", "must have one of cron, every, at, topic and webhook", "oneOf")
    if when.public and not when.topic:
        raise Invalid.field("when.public", "goes with a topic")
    if not when.listens and (when.scheme or draft.webhook_secret):
        raise Invalid.field("when.scheme" if when.scheme else "webhookSecret", "goes with a webhook or a topic")
    if draft.webhook_secret and (fault := signatures.fault_of(draft.webhook_secret, when.schemes[0])):
        raise Invalid.field("webhookSecret", fault, "format")
    schedule.zone(draft.timezone)
    is_as_before = before is not None and _timing(before.definition) == _timing(draft.definition)
    if not when.listens and schedule.first_after(draft.definition, now()) is None and not is_as_before:
        name = "at" if when.at else "cron" if when.cron else "every"
        raise Invalid.field(f"when.{name}", "is in the past, or after the year 8999" if when.at else "never fires")


def _check_task(ctx: Context, task: Task) -> None:
    if bool(task.steps) == (task.goal is not None):
        raise Invalid.field("task", "must have one of steps and goal", "oneOf")
    if task.goal is None:
        if task.budget or task.tools is not None:
            raise Invalid.field("task.budget" if task.budget else "task.tools", "goes with a goal")
        return
    require_model(ctx.settings)
    if not ctx.caller.may("threads:write"):
        raise Forbidden("a goal uses the agent, which needs threads:write")
    texts.render(ctx, task.goal, "task.goal")
    for number, step in enumerate(task.foreseen):
        _check_step(ctx, step, f"task.tools.{number}")


def _check_step(ctx: Context, step: TaskStep, path: str) -> None:
    tool = tools.get(ctx, step.tool)
    if tool is None:
        raise Invalid.field(f"{path}.tool", "must be the name of a tool: see `taikit tools search`")
    if not may_call(ctx.caller, tool.name, tool.risk):
        raise Forbidden(f"an automation runs with your rights, and you may not call {tool.name}")
    if step.args_expr is None:
        try:
            request = prepared(ctx, ctx.caller, tool, step.args)
            if isinstance(request, Ask):
                question_of(ctx, request)
            elif isinstance(request, Notify):
                texts.render(ctx, request.message, "message")
        except Invalid as error:
            raise error.within(f"{path}.args" if tool.source.kind == "built-in" else path) from None
