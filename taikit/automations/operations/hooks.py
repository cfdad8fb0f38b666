"""Call one tool whenever a topic fires."""

from typing import Annotated, Any

import msgspec

from taikit.audit import trail
from taikit.automations import firing, stored
from taikit.automations.definition import ARGUMENTS, CONDITION, Task, TaskStep, Trigger, When
from taikit.automations.firing import Delivered
from taikit.automations.operations import automations, editing
from taikit.automations.operations.automations import AutomationPage, ListAutomations, OneAutomation, mounted
from taikit.automations.operations.editing import SavedAutomation
from taikit.automations.saving import AutomationDraft
from taikit.automations.stored import StoredAutomation
from taikit.context import Context
from taikit.core.fields import Argument, Deleted, Name, Option, Request, Slug, ToolName
from taikit.resources.texts import Text
from taikit.tools import stored as tools

Topic = Annotated[Slug, Argument("The topic.")]


class AddHook(Request, kw_only=True):
    topic: Topic
    tool: Annotated[ToolName, Argument("The tool.")]
    args: Annotated[dict[str, Any] | None, Option("Its literal arguments.")] = None
    args_expr: Annotated[Text | None, Option("More arguments, from .event.", metavar="JQ"), ARGUMENTS] = None
    condition: Annotated[Text | None, Option("Which events it is for.", metavar="JQ"), CONDITION] = None
    name: Annotated[Name | None, Option("By default, TOPIC-TOOL.")] = None
    signed: Annotated[bool, Option("Let a Standard Webhooks signature in, and show its secret.")] = False
    public: Annotated[bool, Option("Let anyone fire it, with no key and no signature.")] = False


class Emit(Request, kw_only=True):
    topic: Topic
    event: Annotated[Any, Option("Any JSON value.")] = {}
    id: Annotated[Name | None, Option("With this, a repeat starts nothing.")] = None


@mounted("hooks.add", "POST /api/hooks", creates=True, batched=True)
def add_hook(ctx: Context, request: AddHook) -> SavedAutomation:
    """Add an automation of one step. With neither args nor argsExpr, the tool gets the event's fields of its own names.

    Example: taikit hooks add deployed notify --args-expr '{message: "Deployed \\(.event.version)"}'
    """
    computed, tool = request.args_expr, tools.get(ctx, request.tool)
    if computed is None and request.args is None and tool and (named := tool.draft.input_schema.get("properties")):
        wanted = msgspec.json.encode(dict.fromkeys(named, True)).decode()
        computed = f"(.event | objects) // {{}} | with_entries(select({wanted}[.key]))"
    step = TaskStep(id="call", tool=request.tool, args=request.args or {}, args_expr=computed)
    scheme: Any = "standard" if request.signed else None
    when = When(topic=request.topic, scheme=scheme, public=request.public, condition=request.condition)
    return editing.add(
        ctx, AutomationDraft(name=request.name or f"{request.topic}-{request.tool}", when=when, task=Task(steps=[step]))
    )


@mounted("hooks.list", "GET /api/hooks", "automations:read", columns=automations.COLUMNS)
def list_hooks(ctx: Context, request: ListAutomations) -> AutomationPage:
    """List the automations that listen to a topic.

    Example: taikit hooks list
    """
    return automations.page(ctx, request, "substr(listens, 1, 6) = 'topic:'")


@mounted("hooks.remove", "DELETE /api/hooks/{id}", destructive=True)
def remove_hook(ctx: Context, request: OneAutomation) -> Deleted:
    """Delete a hook, as `automations delete` does.

    Example: taikit hooks remove deployed-notify
    """
    return editing.delete(ctx, request)


@mounted("emit", "POST /api/events", "events:write", accepts=True, batched=True)
def emit(ctx: Context, request: Emit) -> Delivered:
    """Fire a topic. Each armed automation that listens to it gets a run, whoever owns it.

    Example: taikit emit deployed --event '{"version": "1.2"}'
    """
    listening = stored.select(ctx.db, "listens = ? AND armed = 1 ORDER BY position", f"topic:{request.topic}")
    return delivered(ctx, listening, request.event, Trigger(kind="topic", name=request.topic), request.id)


def delivered(
    ctx: Context, to: list[StoredAutomation], event: Any, cause: Trigger, key: str | None, *, is_signed: bool = False
) -> Delivered:
    """It is on disk before the sender is told."""
    cause.delivery_id, ctx.target = key and key[:128], cause.name
    verdicts = {each.id: firing.judged(ctx, each, event, cause) for each in to}
    with trail.change(ctx):
        return firing.deliver(ctx, verdicts, event, cause, "signed" if is_signed else ctx.caller.principal or "", key)
