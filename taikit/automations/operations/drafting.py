"""Letting an agent propose an automation."""

from typing import Annotated

from msgspec.structs import asdict

from taikit.audit import trail
from taikit.automations import saving
from taikit.automations.definition import Task, When
from taikit.automations.operations.automations import Automation, mounted, shown
from taikit.automations.saving import AutomationDraft, Description
from taikit.context import Context
from taikit.core.fields import Argument, Name, Request


class ProposeAutomation(Request, kw_only=True):
    name: Annotated[Name, Argument("Its name.")]
    when: Annotated[When, saving.WHEN]
    task: Annotated[Task, saving.TASK]
    description: Annotated[Description | None, saving.DESCRIPTION] = None
    timezone: Annotated[Name | None, saving.TIMEZONE] = None


@mounted("automations.draft", "POST /api/automations/draft", creates=True, batched=True, mcp=True)
def draft(ctx: Context, request: ProposeAutomation) -> Automation:
    """Propose an automation. It is disarmed, and does nothing until a person runs `taikit automations enable`.

    Example: taikit automations draft weekly --when '{"cron": "@weekly"}' --task '{"goal": "Sum up the work log"}'
    """
    proposed = AutomationDraft(**asdict(request))
    saving.check(ctx, proposed, None)
    with trail.change(ctx):
        automation = saving.save(ctx, proposed, None, disarmed_by="draft").automation
        ctx.target = automation.id
    return shown(ctx, automation)
