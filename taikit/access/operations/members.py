"""List and invoke the actions that a console offers on members."""

import contextlib
from typing import Annotated, Any

import msgspec

from taikit.access import permit
from taikit.audit import trail
from taikit.context import Context
from taikit.core.errors import Invalid, NotFound
from taikit.core.fields import About, Argument, Name, Option, Record, Request
from taikit.core.index import Entry
from taikit.core.operation import operation
from taikit.core.page import Page, PageRequest, page_of
from taikit.plugins.installed import schema_of


class InvokeMemberAction(Request, kw_only=True):
    action: Annotated[Name, Argument("The action's name.")]
    input: Annotated[dict[str, Any], Option("What its inputSchema describes.")] = {}


class MemberAction(Record, kw_only=True):
    name: str
    summary: str
    operation: Annotated[
        str, About("What it calls. Its permission and conditions apply too, and the audit trail names it.")
    ]
    allowed: Annotated[bool, About("Whether the caller's role lets it.")]
    input_schema: dict[str, Any]


class MemberActionPage(Page, kw_only=True):
    data: list[MemberAction]


class Invoked(Record, kw_only=True):
    action: str
    result: Annotated[Any, About("The `data` of its operation.")]


@operation(
    "members.actions", "GET /api/auth/member-actions", needs="principals:read", columns=("name", "allowed", "summary")
)
def list_actions(ctx: Context, request: PageRequest) -> MemberActionPage:
    """List the member actions, each with the schema of its input.

    Example: taikit members actions
    """
    offered, meta = page_of(request, list(_actions(ctx).items()))
    actions = [
        MemberAction(
            name=name,
            summary=entry.summary,
            operation=entry.name,
            allowed=ctx.caller.may("principals:write")
            and all(step.passed for step in permit.for_caller(ctx.caller, ctx.table.load(entry.name))),
            input_schema=schema_of(entry.name, "request"),
        )
        for name, entry in offered
    ]
    return MemberActionPage(data=actions, meta=meta)


@operation("members.invoke", "POST /api/auth/member-actions/invoke", needs="principals:write", batched=True)
def invoke(ctx: Context, request: InvokeMemberAction) -> Invoked:
    """Invoke a member action.

    Example: taikit members invoke invite --input '{"name": "new-colleague"}'
    """
    actions = _actions(ctx)
    if request.action not in actions:
        raise Invalid.field("action", f"must be one of {', '.join(actions)}", "enum")
    action = ctx.table.load(actions[request.action].name)
    ctx.operation = action.name
    if action.mounted and not action.mounted(ctx.settings):
        raise NotFound("this action is not mounted: the settings turn it off")
    try:
        call = permit.accepted(ctx, ctx.caller, action, request.input, by_contract=ctx.caller.door == "http")
        with contextlib.nullcontext() if action.batched else trail.change(ctx):
            return Invoked(action=request.action, result=msgspec.to_builtins(action.handler(ctx, call)))
    except Invalid as error:
        fields = [each | {"path": f"input.{each['path']}".rstrip(".")} for each in error.details.get("fields", ())]
        raise Invalid(f"in input, {error.message}", fields=fields) from None


def _actions(ctx: Context) -> dict[str, Entry]:
    return {at.member_action: at for at in ctx.table.listed().values() if at.member_action and ctx.table.works(at.name)}
