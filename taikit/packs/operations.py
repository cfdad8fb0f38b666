"""Install tools, automations, roles, resources and apps together, all or nothing."""

from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta

from taikit.audit import trail
from taikit.context import Context
from taikit.core.clock import moment
from taikit.core.errors import Conflict, Forbidden, Invalid, in_use, some
from taikit.core.fields import About, Argument, FilePath, Option, Record, Request, Slug, Timestamp
from taikit.core.operation import operation
from taikit.core.page import Page, PageRequest, page_of
from taikit.packs import dependents, files, finding, installing, planning, records, stored
from taikit.packs.finding import Sha256
from taikit.packs.planning import Acceptable, PackChange, PackRisk, PackSetting, Plan
from taikit.packs.stored import Installed
from taikit.tools.discovery import is_address

PATH = "/api/marketplace"
UNTRIED = "it was not tried out, since {}"

Force = Annotated[bool, Option("Though something relies on what goes, or someone has changed it.")]


class NamedPack(Request, kw_only=True):
    pack: Annotated[
        FilePath | None, Argument("A folder or zip file, such as ./NAME; an address; or a name in the index.")
    ] = None
    archive: Annotated[bytes | None, Option("The zip file itself, in place of PACK.", metavar="BASE64")] = None
    sha256: Annotated[Sha256 | None, Option("What it has to be, as the preview gave it.", metavar="HASH")] = None
    settings: Annotated[dict[str, Any], Meta(max_length=50), Option("The values of its settings, by name.")] = {}

    def is_local_only(self) -> bool:
        return self.pack is not None and finding.is_path(self.pack)


class InstallPack(NamedPack, kw_only=True):
    accept: Annotated[list[Acceptable], Meta(max_length=8), Option("What the preview said that it needs.")] = []


class UpdatePack(InstallPack, kw_only=True):
    force: Force = False


class UninstallPack(Request, kw_only=True):
    name: Annotated[Slug, Argument("An installed pack's name.")]
    dry_run: Annotated[bool, Option("Report what would go and what relies on it, and change nothing.")] = False
    force: Force = False

    def is_dry_run(self) -> bool:
        return self.dry_run


class SearchPacks(PageRequest, kw_only=True):
    query: Annotated[str, Meta(max_length=256), Argument("Words of its name or description.")] = ""


class PackReport(Record, kw_only=True):
    name: str
    version: str
    sha256: str
    changes: list[PackChange]
    dependents: Annotated[list[str], About("What relies on the parts that go: typed ids, and lines of files.")]
    notices: list[str]


class PackPreview(PackReport, kw_only=True):
    description: str
    installed: Annotated[str | None, About("The version that is there. The changes are then those of an update.")]
    settings: list[PackSetting]
    risks: Annotated[
        list[PackRisk], About("What runs a command, opens a route that needs no key, or widens a role that is held.")
    ]
    local_only: Annotated[bool, About("It runs a command, so only the operator can install it.")]
    problems: Annotated[list[str], About("Why it would be refused, beside settings and risks.")]


class InstalledPack(PackReport, kw_only=True):
    webhook_secrets: Annotated[dict[str, str], About("The new ones, by automation. They are shown this once.")]


class PackSummary(Record, kw_only=True):
    name: str
    version: str
    description: str
    sha256: str
    origin: str
    parts: list[str]
    updated_at: Timestamp


class PackPage(Page, kw_only=True):
    data: list[PackSummary]


class OfferedPack(Record, kw_only=True):
    name: str
    version: str
    description: str
    sha256: str
    installed: Annotated[str | None, About("The version that is there.")]


class OfferedPackPage(Page, kw_only=True):
    data: list[OfferedPack]


@operation("packs.preview", f"POST {PATH}/install/preview", needs="system:write", mutates=False, upload=True)
def preview(ctx: Context, request: NamedPack) -> PackPreview:
    """Show what a pack would add or change, what it needs, and what it would run or open. Nothing is changed or run.

    Example: taikit packs preview examples/packs/docker-housekeeping
    """
    plan = _plan(ctx, request)
    relying, doubts, notices = dependents.of(ctx, plan.goes, plan.before.parts if plan.before else [])
    problems = [each.message for each in (_collision(plan), _loss(plan.changes, relying, doubts)) if each]
    if any(each.missing for each in plan.settings):
        notices.append(UNTRIED.format("settings are missing"))
    elif any("mcp" in part.spec for part, _, _ in plan.writes if part.kind == "source"):
        notices.append(UNTRIED.format("an MCP server lists its tools only when it is started or asked"))
    elif plan.runs_commands and not ctx.caller.is_operator:
        notices.append(UNTRIED.format("it is local only"))
    elif not problems:
        problems += filter(None, [installing.tried(ctx, plan)])
    return PackPreview(
        **_report(plan, relying, notices),
        description=plan.pack.manifest.description,
        installed=plan.before.version if plan.before else None,
        settings=plan.settings,
        risks=plan.risks,
        local_only=plan.runs_commands,
        problems=problems,
    )


@operation("packs.install", f"POST {PATH}/install", needs="system:write", creates=True, batched=True, upload=True)
def install(ctx: Context, request: InstallPack) -> InstalledPack:
    """Install a pack with your own rights, all or nothing. It replaces nothing, and its automations arrive disarmed.

    One that runs a command is local only, and so is a path; but with --url the command line sends the files.

    Example: taikit packs install examples/packs/daily-digest
    """
    plan = _plan(ctx, request)
    if plan.before:
        raise Conflict(f"version {plan.before.version} of it is installed: use `taikit packs update`")
    return _installed(ctx, request, plan, force=False)


@operation("packs.update", f"POST {PATH}/update", needs="system:write", batched=True, upload=True)
def update(ctx: Context, request: UpdatePack) -> InstalledPack:
    """Bring an installed pack to another version, or give it other settings. A part that is the same stays as it is.

    Example: taikit packs update examples/packs/daily-digest --set schedule="0 18 * * *"
    """
    plan = _plan(ctx, request)
    stored.find(ctx.db, plan.pack.manifest.name)
    return _installed(ctx, request, plan, force=request.force)


@operation("packs.list", "GET /api/marketplace/installed", needs="system:read", columns=("name", "version", "origin"))
def list_packs(ctx: Context, request: PageRequest) -> PackPage:
    """List the installed packs.

    Example: taikit packs list
    """
    page, meta = page_of(request, stored.every(ctx.db))
    plain = ("name", "version", "description", "sha256", "origin")
    shown = [
        PackSummary(
            **{name: getattr(pack, name) for name in plain},
            parts=[part.key for part in pack.parts],
            updated_at=moment(pack.updated_at),
        )
        for pack in page
    ]
    return PackPage(data=shown, meta=meta)


@operation(
    "packs.search", f"GET {PATH}/search", needs="system:read", columns=("name", "version", "installed", "description")
)
def search(ctx: Context, request: SearchPacks) -> OfferedPackPage:
    """Find packs in the index that pack_index names.

    Example: taikit packs search docker
    """
    words, installed = request.query.casefold().split(), {pack.name: pack.version for pack in stored.every(ctx.db)}
    found = [
        at for at in finding.entries(ctx) if all(word in f"{at.name} {at.description}".casefold() for word in words)
    ]
    page, meta = page_of(request, found)
    shown = [
        OfferedPack(
            name=at.name,
            version=at.version,
            description=at.description,
            sha256=at.sha256,
            installed=installed.get(at.name),
        )
        for at in page
    ]
    return OfferedPackPage(data=shown, meta=meta)


@operation("packs.uninstall", f"POST {PATH}/uninstall", needs="system:write", destructive=True, batched=True)
def uninstall(ctx: Context, request: UninstallPack) -> PackReport:
    """Remove all that a pack has added. It asks `impact` first, and refuses if anything else relies on that.

    Example: taikit packs uninstall daily-digest
    """
    pack = stored.find(ctx.db, request.name)
    ctx.target, going = pack.name, _present(ctx, pack.parts)
    relying, doubts, notices = dependents.of(ctx, going, pack.parts)
    changes = [planning.removal(ctx, part) for part in going]
    if not request.dry_run:
        with trail.change(ctx):
            if stored.get(ctx.db, pack.name) != pack:
                raise Conflict("the pack was changed meanwhile: try again")
            if not request.force and (loss := _loss([planning.removal(ctx, part) for part in going], relying, doubts)):
                raise loss
            installing.remove(ctx, going, force=request.force)
            stored.delete(ctx.db, pack.name)
    return PackReport(
        name=pack.name,
        version=pack.version,
        sha256=pack.sha256,
        changes=changes,
        dependents=relying,
        notices=doubts + notices,
    )


def _plan(ctx: Context, request: NamedPack) -> Plan:
    if (request.pack is None) == (request.archive is None):
        raise Invalid.field("pack", "or archive is required, not both", "required")
    if isinstance(request, InstallPack) and is_address(request.pack or "") and not request.sha256:
        raise Invalid.field("sha256", "is required with an address: `taikit packs preview` gives it", "required")
    if request.pack:
        pack = finding.find(ctx, request.pack, request.sha256)
    else:
        pack = files.opened(request.archive or b"", "an upload", request.sha256)
    ctx.target = f"{pack.manifest.name} {pack.sha256}"
    return planning.planned(ctx, pack, request.settings)


def _installed(ctx: Context, request: InstallPack, plan: Plan, *, force: bool) -> InstalledPack:
    if plan.runs_commands and not ctx.caller.is_operator:
        raise Forbidden("a pack that runs a command is local only: install it on the server's machine, as the operator")
    if collision := _collision(plan):
        raise collision
    if missing := [each.name for each in plan.settings if each.missing]:
        raise Invalid.field(f"settings.{missing[0]}", f"is required: give {some(missing)} with --set", "required")
    if unaccepted := [risk for risk in plan.risks if risk.accept not in request.accept]:
        told = some([f"the {risk.part} {risk.detail}" for risk in unaccepted])
        raise Invalid.field(
            "accept", f"must have {','.join(sorted({risk.accept for risk in unaccepted}))}, since {told}"
        )
    relying, doubts, notices = dependents.of(ctx, plan.goes, plan.before.parts if plan.before else [])
    if not force and (loss := _loss(plan.changes, relying, doubts)):
        raise loss
    sources = installing.read_sources(ctx, plan)
    with trail.change(ctx):
        if planning.planned(ctx, plan.pack, request.settings) != plan:
            raise Conflict("what it concerns was changed meanwhile: preview it again")
        secrets = installing.carry_out(ctx, plan, sources, force=force)
    disarmed = [part.name for part, _, _ in plan.writes if part.kind == "automation"]
    notices += [f"{name} is disarmed until `taikit automations enable {name}`" for name in disarmed]
    return InstalledPack(**_report(plan, relying, doubts + notices), webhook_secrets=secrets)


def _present(ctx: Context, parts: Sequence[Installed]) -> list[Installed]:
    return [part for part in parts if records.state_of(ctx, part.kind, part.id)]


def _collision(plan: Plan) -> Conflict | None:
    taken = [f"{each.kind} {each.name}" for each in plan.changes if each.collides]
    return (
        Conflict(f"there is already a {some(taken)}, which a pack never replaces: rename or remove that")
        if taken
        else None
    )


def _loss(changes: Sequence[PackChange], relying: list[str], doubts: list[str]) -> Conflict | None:
    if relying:
        return in_use("what would go", relying)
    if edited := [f"{each.kind} {each.name}" for each in changes if each.edited]:
        return Conflict(f"the {some(edited)} has been changed since it was installed: keep a copy, and give --force")
    return (
        Conflict(f"impact cannot be sure that nothing relies on it ({some(doubts)}): give --force") if doubts else None
    )


def _report(plan: Plan, relying: list[str], notices: list[str]) -> dict[str, Any]:
    named = {"name": plan.pack.manifest.name, "version": str(plan.pack.manifest.version), "sha256": plan.pack.sha256}
    return named | {"changes": plan.changes, "dependents": relying, "notices": notices}
