"""The record that each kind of part becomes. It is made by that record's own operation, with the caller's rights."""

import shlex
from typing import Any

import msgspec
from msgspec.structs import replace

from taikit.access import permit, roles
from taikit.apps import stored as apps
from taikit.automations import stored as automations
from taikit.catalog.importing import ImportTools, PreparedImport, finish_import, prepare_import
from taikit.context import Context, Operations
from taikit.core.errors import Conflict, Invalid, some
from taikit.core.late import hashlib
from taikit.packs.manifest import Kind, Part, Spec
from taikit.packs.stored import Installed
from taikit.resources import stored as resources
from taikit.tools import naming, sources
from taikit.tools import stored as tools
from taikit.tools.discovery import is_address

_OPERATIONS: dict[Kind, tuple[str, str, str, str]] = {
    # To add, change and remove one; and the field that names it.
    "source": ("tools.add", "tools.add", "tools.remove", "name"),
    "role": ("roles.create", "roles.edit", "roles.delete", "name"),
    "resource": ("resources.set", "resources.set", "resources.delete", "id"),
    "automation": ("automations.add", "automations.edit", "automations.delete", "id"),
    "app": ("apps.create", "apps.save", "apps.delete", "id"),
}
# An edit keeps what it is not given, and a new version of a pack is the whole truth.
_BLANK: dict[Kind, Spec] = {
    "role": {"description": "", "permissions": [], "lanes": [], "tools": [], "condition": None},
    "automation": {"description": None, "agent": None, "timezone": None, "overlap": None},
}
_NOT_IN_A_PACK = ("dryRun", "force", "source", "document", "prompt", "cwd", "newSecret", "version")


def digest(value: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:32]


def state_of(ctx: Context, kind: Kind, record_id: str) -> str | None:
    """None if it is not there."""
    found: Any
    match kind:
        case "source":
            found = sources.get(ctx.db, record_id)
            found = found and [found, [(each.digest, each.edits) for each in tools.of_source(ctx.db, record_id)]]
        case "role":
            found = (role := roles.get(ctx.db, record_id)) and role.definition
        case "resource":
            found = (resource := resources.get(ctx.db, record_id)) and resource.text
        case "automation":
            found = (automation := automations.get(ctx.db, record_id)) and [automation.name, automation.definition]
        case "app":
            found = (app := apps.get(ctx.db, record_id)) and app.latest and app.latest.design
    return digest(found) if found else None


def is_taken(ctx: Context, part: Part) -> bool:
    mine = "owner = ? AND name = ?", ctx.principal, part.name
    if part.kind in ("automation", "app"):
        return bool((automations if part.kind == "automation" else apps).select(ctx.db, *mine))
    is_tool = part.kind == "source" and (part.name in tools.RESERVED or tools.get(ctx, part.name) is not None)
    return is_tool or state_of(ctx, part.kind, part.name) is not None


def command_of(part: Part) -> str | None:
    """What a source runs on the server's machine. Whatever is no address is taken for one."""
    given = part.spec.get("command", part.spec.get("mcp")) if part.kind == "source" else None
    if isinstance(given, list):
        return shlex.join(_words(given))
    return None if given is None or ("mcp" in part.spec and is_address(str(given))) else str(given)


def prepared(ctx: Context, part: Part) -> PreparedImport | None:
    """A source that has to be read. That may take long, and so comes before the transaction."""
    if part.kind != "source" or "command" in part.spec:
        return None
    spec = _own_fields(part) | {"force": True}
    if "mcp" in spec:
        spec |= {"source": command_of(part) or spec["mcp"], "mcp": True}
    else:
        spec["document"] = spec.pop("openapi")
    request = permit.accepted(ctx, ctx.caller, ctx.table.load("tools.import"), spec)
    assert isinstance(request, ImportTools)
    return prepare_import(ctx, request)


def put(ctx: Context, part: Part, before: Installed | None, source: PreparedImport | None) -> Any:
    """Inside a transaction. Gives the reply's data. A source is changed whatever that breaks, which its reply says."""
    if source:
        _require_own_names(ctx, source)
        return finish_import(replace(ctx), source)
    add, change, _, naming_field = _OPERATIONS[part.kind]
    spec = _own_fields(part) | ({"armed": False} if part.kind == "automation" else {})
    if part.kind == "source":
        trimming = spec.pop("filter", None)
        if isinstance(spec["command"], list):
            spec["command"] = _words(spec["command"])
        report = _call(ctx, add, spec | {"cwd": "/", "force": True})
        _call(ctx, "tools.edit", {"name": part.name, "filter": trimming, "confirmEach": spec.get("confirmEach", False)})
        return report
    if before:
        return _call(ctx, change, _BLANK.get(part.kind, {}) | spec | {naming_field: before.id})
    return _call(ctx, add, spec)


def check_shape(table: Operations, part: Part) -> None:
    """As far as that can be told with no home, and with the settings' defaults."""
    if part.kind != "source" and not part.settings:
        table.accept(table.load(_OPERATIONS[part.kind][0]), _own_fields(part))


def remove(ctx: Context, part: Installed, *, force: bool) -> None:
    _, _, name, naming_field = _OPERATIONS[part.kind]
    _call(ctx, name, {naming_field: part.id} | ({} if part.kind in ("automation", "app") else {"force": force}))


def _words(command: list[Any]) -> list[str]:
    return [each if isinstance(each, str) else msgspec.json.encode(each).decode() for each in command]


def _own_fields(part: Part) -> Spec:
    if field := next((name for name in _NOT_IN_A_PACK if name in part.spec), None):
        raise Invalid.field(field, "is not a field of a pack's part", "additionalProperties")
    return dict(part.spec)


def _require_own_names(ctx: Context, source: PreparedImport) -> None:
    """An import would rename its own tool, and the pack's other parts would then call a stranger's."""
    offer = source.offer
    others = {each.name for each in tools.summaries(ctx) if each.source != offer.source.name}
    wanted = (tool.name for _, tool in naming.pair_up(offer.source, offer.drafts, [], set()) if tool)
    if taken := [name for name in wanted if name in others]:
        raise Conflict(f"there are other tools named {some(taken)}")


def _call(ctx: Context, name: str, data: Spec) -> Any:
    request = ctx.table.accept(ctx.table.load(name), data)
    return ctx.invoke(name, request)["data"]
