"""Automations as they are stored."""

from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from taikit.access import credentials, principals
from taikit.access.credentials import Standing
from taikit.automations.definition import Definition
from taikit.context import Context
from taikit.core.caller import Caller
from taikit.core.errors import Conflict, Forbidden, NotFound
from taikit.resources.stored import typed_id
from taikit.resources.texts import Templated
from taikit.store import mentions
from taikit.store.database import Database, Row, as_text
from taikit.store.mentions import DISARMED, Mention

DisarmedBy = Literal["user", "definition", "apply", "denial", "resource", "export", "draft"]

NO_RIGHTS = "the key that last saved it has stopped working, or its owner is disabled: save it again with another key"


class StoredAutomation(Struct):
    standing: Standing
    """Of whoever last saved it."""
    definition: Definition
    id: str
    owner: str
    name: str
    agent: str | None
    armed: int
    disarmed_by: DisarmedBy | None
    next_at: float | None
    version: int
    folder: str | None
    """What `apply` knows its folder by."""
    sealed: str | None
    created_at: float
    updated_at: float

    @property
    def via(self) -> str:
        """What its grants are bound to, so that none outlasts an edit."""
        return f"{self.id}@{self.version}"

    @property
    def uses(self) -> list[str]:
        """The ids of the resources that it names."""
        found = [text.id for _, text in self.definition.expressions() if isinstance(text, Templated)]
        found += [goal.id] if isinstance(goal := self.definition.task.goal, Templated) else []
        for step in self.definition.task.steps:
            found += [text.get("id") for text in step.templates(step.args).values()]
        return sorted({each for each in found if isinstance(each, str)})

    @property
    def mention(self) -> Mention:
        when, steps = self.definition.when, self.definition.task.foreseen
        tools = dict.fromkeys(step.tool for step in steps)
        lines = [self.name, *filter(None, [when.listens, when.path]), *tools, *map(typed_id, self.uses)]
        lines += [line for step in steps for line in mentions.lines_of(step.args)]
        lines += [
            line
            for path, text in self.definition.expressions()
            for line in mentions.lines_of(msgspec.to_builtins(text))
        ]
        lines += mentions.lines_of(msgspec.to_builtins(self.definition.task.goal or []))
        return Mention(
            f"automation:{self.id}",
            "automation",
            "\n".join(lines),
            "automations:manage",
            None,
            self.updated_at,
            about="" if self.armed else DISARMED,
            tools=" ".join(tools),
            owner=self.owner,
        )


COLUMNS = "position, " + ", ".join(StoredAutomation.__struct_fields__)

_read_standing = msgspec.json.Decoder(Standing).decode
_read_definition = msgspec.json.Decoder(Definition).decode


def select(db: Database, where: str, *parameters: Any) -> list[StoredAutomation]:
    return list(map(from_row, db.rows(f"SELECT {COLUMNS} FROM automations WHERE {where}", *parameters)))


def get(db: Database, automation_id: str) -> StoredAutomation | None:
    return next(iter(select(db, "id = ?", automation_id)), None)


def find(ctx: Context, reference: str) -> StoredAutomation:
    """By id, or by name: the caller's own before another's."""
    found = select(ctx.db, "id = ?", reference.removeprefix("automation:"))
    found = (
        found
        or select(ctx.db, "owner = ? AND name = ?", ctx.principal, reference)
        or select(ctx.db, "name = ?", reference)
    )
    if not found:
        raise NotFound("no automation has that id or name: see `taikit automations list`")
    if len(found) > 1:
        raise Conflict(f"several automations have that name: use one of {', '.join(each.id for each in found[:10])}")
    return found[0]


def is_theirs(caller: Caller, owner: str) -> bool:
    return owner == caller.principal or caller.may("automations:manage")


def own(ctx: Context, reference: str) -> StoredAutomation:
    found = find(ctx, reference)
    ctx.target = found.id
    if not is_theirs(ctx.caller, found.owner):
        raise Forbidden("only its owner or an admin can change, run or plan an automation")
    return found


def steered(ctx: Context, automation: StoredAutomation) -> StoredAutomation:
    """Whoever arms or runs it has its rights used, and so has to hold them."""
    if lacking := beyond(ctx, automation.standing):
        raise Forbidden(f"it runs with {lacking}, which you lack: edit it, and it runs with your own rights")
    return automation


def beyond(ctx: Context, standing: Standing, *, to_read: bool = False) -> str | None:
    """Something that a saver holds and the caller does not. What a run has seen depends on lanes and tools alone."""
    theirs = credentials.power_of(ctx.db, standing)
    return ctx.caller.power.lacks(replace(theirs, permissions=frozenset()) if to_read else theirs)


def rights(ctx: Context, standing: Standing, owner: str) -> Caller | None:
    """Who its calls are made as, with what they hold now."""
    caller = credentials.as_it_stands(ctx.db, ctx.settings, standing)
    if caller and owner != standing.principal:
        principal = principals.get(ctx.db, owner)
        return caller if principal and principal.disabled_at is None else None
    return caller


def save(db: Database, automation: StoredAutomation) -> None:
    automation.standing.via, automation.standing.via_name = automation.via, automation.name
    values = asdict(automation) | {
        "standing": as_text(automation.standing),
        "definition": as_text(automation.definition),
    }
    values |= {"listens": automation.definition.when.listens, "uses": f" {' '.join(automation.uses)} "}
    db.put("automations", values)
    mentions.write(db, automation.mention)


def delete(db: Database, automation: StoredAutomation) -> None:
    db.run("DELETE FROM automations WHERE id = ?", automation.id)
    mentions.erase(db, automation.mention.typed_id)


def from_row(row: Row) -> StoredAutomation:
    return StoredAutomation(_read_standing(row[1]), _read_definition(row[2]), *row[3:])
