"""Calling a tool."""

from typing import Annotated, Any

from taikit.catalog.operations.tools import OneTool
from taikit.context import Context
from taikit.core.fields import Option
from taikit.core.operation import operation
from taikit.guard.call import Call, Outcome
from taikit.guard.running import call_tool
from taikit.tools import stored


class CallTool(OneTool, kw_only=True):
    args: Annotated[dict[str, Any], Option("Its arguments.")] = {}
    yes: Annotated[
        bool, Option("As the operator, consent to this call now, if the guard would ask.", "-y", "--yes")
    ] = False

    def is_local_only(self) -> bool:
        return self.yes


@operation("tools.call", "POST /api/tools/{name}/call", needs="tools:read", mutates=False)
def call(ctx: Context, request: CallTool) -> Outcome:
    """Call a tool, through the guard. The outcome is ok, error, pending-approval, blocked or connect-required.

    After pending-approval, make the very same call again: it gives the outcome once a person has approved.

    Example: taikit tools call disk-use --args '{"path": "examples"}' --yes
    """
    return call_tool(ctx, Call(ctx.caller, stored.find(ctx, request.name), request.args, consented=request.yes))
