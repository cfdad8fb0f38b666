"""The guard's steps, in their order. Deciding spends nothing, so `guard explain` and a real call share it."""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from taikit.access import rates
from taikit.context import Context
from taikit.core.caller import Caller
from taikit.guard import approvals, grants, rules
from taikit.guard.approvals import StoredApproval
from taikit.guard.call import Call, may_call
from taikit.guard.rules import StoredRule
from taikit.tools import transport
from taikit.tools.stored import StoredTool

StepName = Literal[
    "freeze", "permission", "block-rule", "denial", "approval", "confirm-each", "grant", "rule", "default", "breaker"
]
Verdict = Literal["run", "ask", "block", "approval"]

# Most calls have nothing stored that bears on them, which one query can tell.
_SURVEY = f"""SELECT ({rules.FROZEN_FOR}), EXISTS (SELECT 1 FROM rules),
    EXISTS (SELECT 1 FROM approvals WHERE owner = ? AND tool = ?),
    EXISTS (SELECT 1 FROM grants WHERE owner = ? AND tool = ?)"""


class Step(Struct):
    name: StepName
    verdict: Verdict | None
    """None passes the call on to the next."""
    reason: str
    approval: StoredApproval | None = None


class Guard:
    """For one call."""

    def __init__(self, ctx: Context, call: Call) -> None:
        self._ctx = ctx
        self._call = call
        self._rules: list[StoredRule] = []
        whose = call.caller.principal, call.tool.name
        [survey] = ctx.db.rows(_SURVEY, *whose, *whose)
        self._frozen_for, self._has_rules, self._has_approvals, self._has_grants = survey
        self.prepared: Any = None
        """What would be sent, once the arguments have been found valid."""

    def decide(self) -> list[Step]:
        """The steps that were taken. The last one decides."""
        consents = self._denial, self._approval, self._confirm_each, self._grant, self._rule, self._default
        steps = _until_decided(*self._barriers, *consents)
        if steps[-1].verdict == "ask" and self._call.consented:
            steps[-1] = Step(steps[-1].name, "run", f"{steps[-1].reason}, and the operator said yes")
        if steps[-1].verdict == "run" and (tripped := self._breaker()):
            steps.append(tripped)
        return steps

    def still_allows(self) -> Step | None:
        """For a call that was approved: what has come to stand in its way since."""
        last = _until_decided(*self._barriers)[-1]
        return last if last.verdict else None

    @property
    def _barriers(self) -> list[Callable[[], Step]]:
        return [self._freeze, self._permission, self._block_rule]

    def _freeze(self) -> Step:
        note = self._frozen_for
        if note is None:
            return Step("freeze", None, "the guard is not frozen")
        return Step("freeze", "block", "every tool is frozen" + (f": {note}" if note else ""))

    def _permission(self) -> Step:
        call = self._call
        if not may_call(call.caller, call.tool.name, call.tool.risk):
            return Step("permission", "block", f"the caller may not call this {call.tool.risk} tool")
        # Only now, so that a caller learns nothing of a schema that it may not use; and before any rule reads them.
        self.prepared = prepared(self._ctx, call.caller, call.tool, call.args)
        return Step("permission", None, "the caller may call it")

    def _block_rule(self) -> Step:
        self._rules = rules.every(self._ctx.db) if self._has_rules else []
        if rule := self._first_match(blocking=True):
            return Step("block-rule", "block", _named(rule, "blocks"))
        return Step("block-rule", None, "no rule blocks it")

    def _denial(self) -> Step:
        if self._has_approvals and (denied := approvals.denial(self._ctx.db, self._call)):
            return Step("denial", "block", f"it was denied in {denied}, which stands until it is revoked or runs out")
        return Step("denial", None, "no denial stands")

    def _approval(self) -> Step:
        found = approvals.for_call(self._ctx.db, self._call) if self._has_approvals else None
        if found is None or (self._call.consented and (found.is_waiting or found.ended_at)):
            return Step("approval", None, "no approval speaks for this very call", found)
        doing = "waits for a person" if found.is_waiting else "has just run" if found.ended_at else "is approved"
        return Step("approval", "approval", f"this very call {doing}, as {found.id}", found)

    def _confirm_each(self) -> Step:
        if self._call.tool.edits.confirm_each:
            return Step("confirm-each", "ask", "each call of this tool has to be confirmed")
        return Step("confirm-each", None, "it need not be confirmed each time")

    def _grant(self) -> Step:
        grant = grants.covering(self._ctx.db, self._call) if self._has_grants else None
        if grant and self._call.presence == "away" and self._call.tool.risk == "destructive":
            return Step("grant", None, f"{grant.id} does not cover a destructive tool with nobody present")
        return Step("grant", "run", f"{grant.id} covers it") if grant else Step("grant", None, "no grant covers it")

    def _rule(self) -> Step:
        rule = self._first_match(blocking=False)
        if rule is None:
            return Step("rule", None, "no other rule matches")
        if rule.action == "allow":
            return Step("rule", "run", _named(rule, "allows"))
        return Step("rule", "ask", _named(rule, "asks about"))

    def _default(self) -> Step:
        tool = self._call.tool
        if not tool.changes_outside:
            return Step("default", "run", "by default, reads and taikit's own tools run")
        return Step("default", "ask", f"by default, a {tool.risk} tool asks")

    def _breaker(self) -> Step | None:
        for name, rate in breakers(self._ctx, self._call):
            if wait := rates.wait_for(self._ctx.db, name, rate):
                return Step("breaker", "block", f"the caller is past its rate of {rate}: try again in {wait} s")
        return None

    def _first_match(self, *, blocking: bool) -> StoredRule | None:
        tried = (rule for rule in self._rules if (rule.action == "block") == blocking)
        return next((rule for rule in tried if rule.matches(self._ctx, self._call)), None)


def prepared(ctx: Context, caller: Caller, tool: StoredTool, args: dict[str, Any]) -> Any:
    """What would be sent, or Invalid if the arguments cannot be."""
    if tool.source.kind == "built-in":
        return ctx.table.accept(ctx.table.load(tool.draft.key), args, by_contract=caller.door in ("http", "mcp"))
    return transport.prepare(tool, args)


def needs_grant(ctx: Context, call: Call) -> bool:
    """Whether, with some arguments, the guard would ask about a call that a standing grant could cover."""
    tool = call.tool
    if tool.edits.confirm_each or tool.risk == "destructive":
        return False
    if (grant := grants.covering(ctx.db, call)) and grant.args_digest is None:
        return False
    for rule in (rule for rule in rules.every(ctx.db) if rule.action != "block"):
        if replace(rule, condition=None).matches(ctx, call) and (rule.action == "ask" or rule.condition is None):
            return rule.action == "ask"
    return tool.changes_outside


def breakers(ctx: Context, call: Call) -> list[tuple[str, str]]:
    """The name and the rate of each that counts this call."""
    writes = ctx.settings.tool_write_rate if call.tool.changes_outside else None
    counted = {"calls": ctx.settings.tool_call_rate, "writes": writes}
    return [(f"{what} {call.caller.principal}", rate) for what, rate in counted.items() if rate]


def _until_decided(*checks: Callable[[], Step]) -> list[Step]:
    steps = []
    for check in checks:
        steps.append(check())
        if steps[-1].verdict:
            break
    return steps


def _named(rule: StoredRule, verb: str) -> str:
    return f"{rule.id} {verb} it" + (f": {rule.note}" if rule.note else "")
