"""What installing or updating a pack would do. Planning runs nothing, and asks no source."""

import contextlib
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Struct

from taikit.access import roles
from taikit.access.operations.roles import holders_of
from taikit.access.roles import StoredRole
from taikit.automations.definition import When
from taikit.context import Context
from taikit.core.errors import Invalid, some
from taikit.core.fields import About, Record
from taikit.packs import records, stored
from taikit.packs.manifest import Kind, Pack, Part, Setting
from taikit.packs.stored import Installed, StoredPack

Acceptable = Literal["commands", "public-routes", "wider-roles"]


class PackChange(Record, kw_only=True):
    action: Literal["add", "change", "keep", "remove"]
    kind: Kind
    name: str
    detail: Annotated[str, About("Where a source's calls go, what a role holds, or what an automation or app calls.")]
    collides: Annotated[bool, About("Something that is not this pack's has its name.")] = False
    edited: Annotated[bool, About("Someone has changed it since it was installed, and that would be lost.")] = False


class PackRisk(Record, kw_only=True):
    accept: Annotated[Acceptable, About("What has to be accepted for it.")]
    part: str
    detail: str


class PackSetting(Record, kw_only=True):
    name: str
    description: str
    secret: bool
    missing: Annotated[bool, About("It has no default, and has not been given.")]


class Plan(Struct):
    pack: Pack
    before: StoredPack | None
    kept_settings: dict[str, Any]
    settings: list[PackSetting]
    changes: list[PackChange] = []
    risks: list[PackRisk] = []
    writes: list[tuple[Part, str, Installed | None]] = []
    """Each part with its settings in, the digest of that without secrets, and what it replaces."""
    stays: list[Installed] = []
    goes: list[Installed] = []

    @property
    def runs_commands(self) -> bool:
        return any(risk.accept == "commands" for risk in self.risks)


def planned(ctx: Context, pack: Pack, given: dict[str, Any]) -> Plan:
    declared, before = pack.manifest.settings, stored.get(ctx.db, pack.manifest.name)
    if unknown := given.keys() - declared.keys():
        raise Invalid.field("settings", f"has {min(unknown)[:64]}, and the pack takes {', '.join(declared) or 'none'}")
    earlier = {name: value for name, value in (before.settings if before else {}).items() if name in declared}
    chosen = {name: value for name, value in earlier.items() if value is not None}
    chosen |= {name: _typed(name, value, declared[name]) for name, value in given.items()}
    values = {name: each.default for name, each in declared.items() if each.default is not UNSET} | chosen
    plain = {name: value for name, value in values.items() if not declared[name].secret}
    plan = Plan(pack, before, earlier | {name: plain.get(name) for name in chosen}, [])
    left = {each.key: each for each in (before.parts if before else ())}
    states = {key: records.state_of(ctx, each.kind, each.id) for key, each in left.items()}
    needed: set[str] = set()
    for part in pack.parts:
        was, filled, spec = left.pop(part.key, None), part.filled(values), records.digest(part.filled(plain).spec)
        was = was if states.get(part.key) else None
        change = PackChange(action="change" if was else "add", kind=part.kind, name=part.name, detail=_detail(filled))
        plan.changes.append(change)
        if was and was.spec == spec and not part.settings & (given.keys() - plain.keys()):
            change.action = "keep"
            plan.stays.append(was)
            continue
        change.collides = was is None and records.is_taken(ctx, part)
        change.edited = was is not None and states[part.key] != was.state
        # A secret stays where it was put, so a part that is only changed does without it.
        needed |= {name for name in part.settings if not (was and declared[name].secret and name in earlier)}
        plan.writes.append((filled, spec, was))
        plan.risks += [*_risks(filled), *_widening(ctx, filled)]
    plan.goes = [each for key, each in left.items() if states[key]]
    plan.changes += [removal(ctx, each) for each in plan.goes]
    plan.settings = [
        PackSetting(name=name, description=each.description, secret=each.secret, missing=name in needed - values.keys())
        for name, each in declared.items()
    ]
    return plan


def removal(ctx: Context, part: Installed) -> PackChange:
    edited = records.state_of(ctx, part.kind, part.id) != part.state
    return PackChange(action="remove", kind=part.kind, name=part.name, detail="", edited=edited)


def _typed(name: str, value: Any, setting: Setting) -> Any:
    """As its default is, since a command line gives only text."""
    kind = str if setting.default is UNSET else type(setting.default)
    try:
        return (
            value
            if kind is str and not isinstance(value, dict | list | None)
            else msgspec.convert(value, kind, strict=False)
        )
    except msgspec.ValidationError:
        told = {int: "an integer", float: "a number", bool: "true or false"}.get(kind, "text")
        raise Invalid.field(f"settings.{name}", f"must be {told}", "type") from None


def _risks(part: Part) -> Iterator[PackRisk]:
    if (command := records.command_of(part)) is not None:
        is_unasked = part.spec.get("risk") == "read" or "mcp" in part.spec
        yield PackRisk(accept="commands", part=part.key, detail=f"runs{', without asking,' * is_unasked} {command}")
    when = part.spec.get("when")
    if part.kind == "automation" and isinstance(when, dict):
        is_signed = when.get("webhook") or when.get("scheme") or part.takes_secret
        if (when.get("topic") or when.get("webhook")) and (when.get("public") or is_signed):
            path = When(topic=_told(when.get("topic") or "") or None, webhook=_told(when.get("webhook") or "")).path
            who = "anyone" if when.get("public") else "whoever has its secret"
            yield PackRisk(accept="public-routes", part=part.key, detail=f"opens {path} to {who}, with no key")


def _widening(ctx: Context, part: Part) -> Iterator[PackRisk]:
    """A role that cannot be read is refused when it is saved."""
    if part.kind == "role" and (holders := holders_of(ctx, part.name)):
        with contextlib.suppress(msgspec.ValidationError):
            before = roles.get_or_empty(ctx.db, part.name)
            after = StoredRole.of(part.name, msgspec.convert(part.spec, roles.Definition))
            is_unbound = before.definition.condition not in (None, after.definition.condition)
            if gain := before.power.lacks(after.power) or (is_unbound and "another condition"):
                yield PackRisk(
                    accept="wider-roles", part=part.key, detail=f"gives {some(holders)} more, such as {gain}"
                )


def _detail(part: Part) -> str:
    spec = part.spec
    match part.kind:
        case "source":
            document = spec.get("openapi")
            servers = document.get("servers") or document.get("host") if isinstance(document, dict) else None
            return records.command_of(part) or _told(spec.get("mcp") or spec.get("baseUrl") or servers or "")
        case "role":
            return "; ".join(
                f"{name} {_told(spec[name])}" for name in ("permissions", "lanes", "tools") if spec.get(name)
            )
        case "resource":
            return _told(spec.get("description") or "")
    called = ", ".join(dict.fromkeys(_tools_in(spec)))
    return "; ".join(filter(None, [_told(spec.get("when") or ""), called and f"calls {called}"]))


def _told(value: Any) -> str:
    if isinstance(value, dict | list):
        pairs = value.items() if isinstance(value, dict) else (("", item) for item in value)
        return ", ".join(f"{name} {_told(item)}".strip() for name, item in pairs)
    return str(value)


def _tools_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and isinstance(value.get("tool"), str):
        yield value["tool"]
    elif isinstance(value, dict) and "goal" in value:
        yield f"whatever an agent chooses of {_told(value.get('tools', 'all tools'))}"
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _tools_in(item)
