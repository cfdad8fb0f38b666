"""Say which calls the guard allows, asks about or blocks."""

import re
from typing import Annotated

from msgspec import Meta
from msgspec.structs import asdict

from taikit.access.limits import require_holding, require_unconditional
from taikit.access.models import ConditionText
from taikit.context import Context
from taikit.core.caller import Door
from taikit.core.clock import moment, now
from taikit.core.errors import Invalid, NotFound
from taikit.core.fields import Argument, Deleted, Expression, Name, Option, Record, Request, Timestamp, ToolPatterns
from taikit.core.ids import new_id
from taikit.core.operation import operation
from taikit.core.page import Page, PageRequest, page_of
from taikit.core.power import Power
from taikit.guard import rules
from taikit.guard.call import Presence
from taikit.guard.rules import Action, StoredRule
from taikit.tools.definition import Risk

_COMPARED_PRINCIPAL = r'\$principal\s*[=!]=\s*"([^"]*)"'

_JQ = Expression(
    label="arguments",
    blurb="The arguments of the call, after they have been validated.",
    keys={},
    variables={"tool": ("The tool's name.", "docker_rm"), "principal": ("The caller's principal id.", "prn_operator")},
    returns="Exactly one `true` makes an allow rule match. Any value but false or null makes another match.",
    caveats=["After an error or a missed deadline, an allow rule does not match, and an ask or block rule does."],
    sample={"name": "redis-cache", "force": True},
)


class AddRule(Request, kw_only=True):
    action: Annotated[Action, Argument("allow, ask or block.")]
    tools: Annotated[ToolPatterns, Option("Only these tools, such as docker_*.", "--tool", metavar="PATTERN")] = []
    risks: Annotated[list[Risk], Meta(max_length=3), Option("Only tools of this risk.", "--risk")] = []
    doors: Annotated[list[Door], Meta(max_length=8), Option("Only calls through this door.", "--door")] = []
    presence: Annotated[Presence | None, Option("Only with somebody present, or with nobody.")] = None
    condition: Annotated[
        ConditionText | None, Option("Only if this jq holds for the arguments.", metavar="JQ"), _JQ
    ] = None
    priority: Annotated[
        int, Meta(ge=-1000, le=1000), Option("Higher is tried first. Among equals, ask beats allow.")
    ] = 0
    note: Annotated[Name | None, Option("Why. Callers are told.")] = None


class OneRule(Request, kw_only=True):
    id: Annotated[Name, Argument("The rule's id.")]


class Rule(Record, kw_only=True):
    """It matches a call that meets every part that it has."""

    id: str
    action: Action
    tools: list[str]
    risks: list[Risk]
    doors: list[Door]
    presence: Presence | None
    condition: Annotated[str | None, _JQ]
    priority: int
    note: str | None
    created_at: Timestamp


class RulePage(Page, kw_only=True):
    data: list[Rule]


@operation("rules.add", "POST /api/guard/rules", needs="guard:write", creates=True)
def add_rule(ctx: Context, request: AddRule) -> Rule:
    """Add a rule. One that blocks goes before every approval and grant, and the others after them.

    Example: taikit rules add block --tool 'docker_*' --condition '.name | startswith("prod-")'
    """
    if request.action == "allow":
        _require_may_loosen(ctx, request.tools)
    if request.condition is not None:
        ctx.jq.require_program(rules.BINDINGS + request.condition, "condition")
        if any(not text.startswith("prn_") for text in re.findall(_COMPARED_PRINCIPAL, request.condition)):
            raise Invalid.field("condition", "must compare $principal with an id: see `taikit principals list`", "jq")
    rule = StoredRule(id=new_id("rul"), created_at=now(), **asdict(request))
    ctx.target = rule.id
    rules.add(ctx.db, rule)
    return _shown(rule)


@operation(
    "rules.list",
    "GET /api/guard/rules",
    needs="guard:read",
    columns=("id", "action", "tools", "risks", "presence", "condition", "note"),
)
def list_rules(ctx: Context, request: PageRequest) -> RulePage:
    """List the rules, in the order in which they are tried.

    Example: taikit rules list
    """
    found, meta = page_of(request, rules.every(ctx.db))
    return RulePage(data=list(map(_shown, found)), meta=meta)


@operation("rules.remove", "DELETE /api/guard/rules/{id}", needs="guard:write", destructive=True)
def remove_rule(ctx: Context, request: OneRule) -> Deleted:
    """Remove a rule.

    Example: taikit rules remove "$(taikit rules list --jq .data[0].id)"
    """
    rule = next((each for each in rules.every(ctx.db) if each.id == request.id.removeprefix("rule:")), None)
    if rule is None:
        raise NotFound("no rule has that id: see `taikit rules list`")
    ctx.target = rule.id
    if rule.action != "allow":
        _require_may_loosen(ctx, rule.tools)
    return Deleted(id=rule.id, deleted=rules.remove(ctx.db, rule.id))


def _require_may_loosen(ctx: Context, tools: list[str]) -> None:
    require_holding(ctx.caller, Power.of(["tools:call"], [], tools or ["*"]))
    require_unconditional(ctx.caller, "loosen the guard")


def _shown(rule: StoredRule) -> Rule:
    fields = asdict(rule)
    fields["created_at"] = moment(rule.created_at)
    return Rule(**fields)
