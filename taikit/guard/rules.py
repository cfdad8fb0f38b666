"""The guard's rules and its freeze switch, as they are stored."""

import functools
from typing import Literal

import msgspec
from msgspec import Struct

from taikit.context import Context
from taikit.core.caller import Door
from taikit.core.clock import now
from taikit.core.jq.pool import JqError, is_true
from taikit.core.power import matches
from taikit.guard.call import Call, Presence
from taikit.store import mentions
from taikit.store.database import Database, as_text
from taikit.store.mentions import Mention
from taikit.tools.definition import Risk

Action = Literal["allow", "ask", "block"]

FROZEN_FOR = "SELECT note FROM switches WHERE name = 'frozen'"
BINDINGS = ". as [$_, $tool, $principal] | $_ | "


class StoredRule(Struct, frozen=True, kw_only=True):
    """It matches a call that meets every part that it has."""

    id: str
    action: Action
    tools: list[str]
    risks: list[Risk]
    doors: list[Door]
    presence: Presence | None
    condition: str | None
    priority: int
    note: str | None
    created_at: float

    @property
    def mention(self) -> Mention:
        text = " ".join([self.action, *self.tools, self.condition or ""]).strip()
        return Mention(f"rule:{self.id}", "rule", text, "guard:read", None, self.created_at, tools=" ".join(self.tools))

    def matches(self, ctx: Context, call: Call) -> bool:
        if not (
            (not self.tools or matches(self.tools, call.tool.name))
            and (not self.risks or call.tool.risk in self.risks)
            and (not self.doors or call.caller.door in self.doors)
            and self.presence in (None, call.presence)
        ):
            return False
        return self.condition is None or self._holds(ctx, self.condition, call)

    def _holds(self, ctx: Context, condition: str, call: Call) -> bool:
        """In doubt, a rule that allows does not hold, and one that asks or blocks does."""
        try:
            outputs = ctx.jq.run(
                BINDINGS + condition, [call.args, call.tool.name, call.caller.principal], ctx.settings.jq_timeout
            )
        except JqError:
            return self.action != "allow"
        if self.action == "allow":
            return len(outputs) == 1 and outputs[0] is True
        return is_true(outputs)


def every(db: Database) -> list[StoredRule]:
    """In the order in which they are tried."""
    found = (_decoded(row[0]) for row in db.rows("SELECT body FROM rules"))
    return sorted(
        found, key=lambda rule: (rule.action != "block", -rule.priority, rule.action == "allow", rule.created_at)
    )


def add(db: Database, rule: StoredRule) -> None:
    db.insert("rules", {"id": rule.id, "body": as_text(rule)})
    mentions.write(db, rule.mention)


def remove(db: Database, rule_id: str) -> bool:
    mentions.erase(db, f"rule:{rule_id}")
    return bool(db.run("DELETE FROM rules WHERE id = ?", rule_id))


def frozen_for(db: Database) -> str | None:
    """The reason that was given, which may be empty; or None if the guard is not frozen."""
    reason: str | None = db.value(FROZEN_FOR)
    return reason


def freeze(db: Database, reason: str | None) -> None:
    """None thaws it."""
    db.run("DELETE FROM switches WHERE name = 'frozen'")
    if reason is not None:
        db.insert("switches", {"name": "frozen", "note": reason, "at": now()})


@functools.lru_cache(maxsize=4096)
def _decoded(body: str) -> StoredRule:
    return msgspec.json.decode(body, type=StoredRule)
