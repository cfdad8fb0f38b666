"""Bring tools in from their sources, and take them out."""

import contextlib
import os
import re
import shlex
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace

from taikit.access.limits import require_reaching
from taikit.audit import trail
from taikit.catalog import changes
from taikit.catalog.changes import ToolChange
from taikit.connections import access, connectors
from taikit.connections import stored as connections
from taikit.connections.connectors import Placement
from taikit.connections.operations.connections import SecretText
from taikit.context import Context
from taikit.core.errors import Conflict, Forbidden, Invalid, NotFound
from taikit.core.fields import About, Argument, FilePath, Option, Record, Request, Secret, Shaped, ToolName
from taikit.core.operation import operation
from taikit.core.outbound import origin_of
from taikit.core.page import Page, PageRequest, page_of
from taikit.core.settings import Size, Url
from taikit.tools import naming, sources, stored
from taikit.tools.definition import Draft, Risk
from taikit.tools.discovery import Offer, discover, is_address
from taikit.tools.naming import MAX_PREFIX, Pair
from taikit.tools.sources import Kind, Source
from taikit.tools.transport import Credential

Prefix = Annotated[
    str, Shaped(f"[A-Za-z0-9][A-Za-z0-9_-]{{0,{MAX_PREFIX - 1}}}", f"up to {MAX_PREFIX} letters, digits, _ and -")
]
Description = Annotated[str, Meta(min_length=1, max_length=10_000)]


class Changing(Request, kw_only=True):
    dry_run: Annotated[bool, Option("Report what would change, and change nothing.")] = False
    force: Annotated[bool, Option("Though it breaks a tool that something relies on.")] = False

    def is_dry_run(self) -> bool:
        return self.dry_run


class Bounded(Changing, kw_only=True):
    timeout: Annotated[
        Annotated[float, Meta(gt=0, le=3600)] | None, Option("Seconds that a call may take; at first 30.")
    ] = None
    max_bytes: Annotated[Size | None, Option("The largest reply; at first 4 MiB.")] = None


class ImportTools(Bounded, kw_only=True):
    source: Annotated[
        FilePath | None, Argument("An OpenAPI or Swagger file or address; with --mcp, an address or a command.")
    ] = None
    document: Annotated[dict[str, Any] | None, Option("The document itself, in place of SOURCE.")] = None
    name: Annotated[Prefix | None, Option("The source's name, and the prefix of its tools.", metavar="PREFIX")] = None
    base_url: Annotated[Url | None, Option("Where calls go, in place of the document's server.", metavar="URL")] = None
    mcp: Annotated[bool, Option("SOURCE is an MCP server.")] = False
    trust: Annotated[bool, Option("Believe an MCP server that calls a tool read-only.")] = False
    auth: Annotated[Placement | None, Option("Where an API key goes, such as header:X-Api-Key or env:TOKEN.")] = None
    api_key: Annotated[SecretText | None, Secret("An API key, which becomes the source's shared connection.")] = None

    def is_local_only(self) -> bool:
        return self.source is not None and not is_address(self.source)


class AddTool(Bounded, kw_only=True):
    name: Annotated[ToolName, Argument("The tool's name.")]
    command: Annotated[
        list[Annotated[str, Shaped(r"[^\x00]*", "text with no NUL"), Meta(max_length=65_536)]],
        Meta(min_length=1, max_length=256),
        Argument("After --, the program and each of its arguments. {name} stands for an argument of the tool."),
    ]
    description: Annotated[Description | None, Option("What it does, for whoever calls or approves it.")] = None
    risk: Annotated[Risk, Option("Only a read runs without asking.")] = "write"
    input_schema: Annotated[dict[str, Any] | None, Option("By default, each {name} is a required string.")] = None
    confirm_each: Annotated[bool, Option("Ask about every call, whatever is granted.")] = False
    cwd: Annotated[FilePath | None, Option("Where it runs; by default here.", metavar="PATH")] = None


class ReloadTools(Changing, kw_only=True):
    source: Annotated[ToolName | None, Argument("A source's name; by default every one.")] = None


class RemoveTools(Changing, kw_only=True):
    name: Annotated[
        ToolName, Argument("A source's name, for all its tools; or a tool's, until its source is reloaded.")
    ]


class PreparedImport(Struct):
    request: ImportTools
    offer: Offer


class CatalogChange(Record, kw_only=True):
    """What a change of the catalog did, or with dryRun would do."""

    sources: list[str]
    tools: Annotated[int, About("How many those sources then have.")]
    changes: list[ToolChange]
    notices: list[str]
    dry_run: bool


class ToolSource(Record, kw_only=True):
    name: str
    kind: Kind
    location: Annotated[str | None, About("Its document. Null if that was uploaded.")]
    url: str | None
    command: list[str]
    trusted: bool
    timeout: float
    max_bytes: int
    tools: int


class SourcePage(Page, kw_only=True):
    data: list[ToolSource]


@operation("tools.import", "POST /api/tools/import", needs="tools:write", upload=True, batched=True)
def import_tools(ctx: Context, request: ImportTools) -> CatalogChange:
    """Make a tool of each operation of an OpenAPI 3 or Swagger 2 document, or of each tool of an MCP server.

    Importing under a name that is there replaces that source. A file or a command is local only, but with --url the
    command line sends a file's contents.

    Example: taikit tools import http://127.0.0.1:8000/openapi.json --name self
    """
    prepared = prepare_import(ctx, request)
    with contextlib.nullcontext() if request.dry_run else trail.change(ctx):
        return finish_import(ctx, prepared)


def prepare_import(ctx: Context, request: ImportTools) -> PreparedImport:
    """It asks the source, and so stays outside a transaction."""
    before = sources.get(ctx.db, request.name) if request.name else None
    source = _bounded(_source_of(ctx, request, before), request)
    key = connections.api_key(request.api_key) if request.api_key else None
    placement = request.auth or connectors.get(ctx.db, source.name).placement(source)
    if key and placement is None and source.command:
        raise Invalid.field("auth", "is needed with a key for a command, such as env:TOKEN", "required")
    credential = Credential(placement or "bearer", key.access) if key else _credential(ctx, source) if before else None
    offer = discover(ctx, source, credential, request.document)
    if request.name is None:
        offer.source = _named(ctx, offer)
    return PreparedImport(request, offer)


def finish_import(ctx: Context, prepared: PreparedImport) -> CatalogChange:
    request, source = prepared.request, prepared.offer.source
    report = _install(ctx, [prepared.offer], request)
    if not request.dry_run and (request.api_key or request.auth):
        connector = connectors.get(ctx.db, source.name)
        connectors.save(ctx.db, source.name, replace(connector, auth=request.auth or connector.auth, required=True))
        if request.api_key:
            shared = connections.of(ctx.db, source, None, "api-key")
            shared.activate(ctx.settings, source, "api-key", connections.api_key(request.api_key))
            connections.save(ctx.db, shared)
    return report


@operation("tools.add", "POST /api/tools", needs="tools:write", local_only=True, creates=True)
def add_tool(ctx: Context, request: AddTool) -> CatalogChange:
    """Make a tool of a command. It is a list of arguments, and no shell reads it.

    Example: taikit tools add disk-use --description "Show the size of a folder" -- du -sh {path}
    """
    from taikit.tools.arguments import check_schema
    from taikit.tools.command import placeholders

    names = placeholders(request.command)
    if len(request.command) == 1 and " " in request.command[0] and not os.path.exists(request.command[0]):
        raise Invalid.field("command", "must be a list of arguments, not one string for a shell")
    strings = {
        "type": "object",
        "properties": {name: {"type": "string"} for name in names},
        "additionalProperties": False,
    }
    schema = request.input_schema or strings | {"required": list(dict.fromkeys(names))}
    check_schema(schema, "inputSchema")
    before = sources.get(ctx.db, request.name)
    if request.name in stored.RESERVED or (before.kind != "command" if before else stored.get(ctx, request.name)):
        raise Conflict("that name is reserved, or is another source's or tool's: choose another")
    cwd = os.path.abspath(os.path.expanduser(request.cwd or "."))
    source = _bounded(
        replace(before or Source(name=request.name, kind="command"), command=request.command, cwd=cwd), request
    )
    description = request.description or f"Runs {os.path.basename(request.command[0])}."
    draft = Draft(key="command", name=request.name, description=description, input_schema=schema, risk=request.risk)
    earlier = stored.get(ctx, request.name)
    edits = stored.Edits(confirm_each=request.confirm_each or (earlier is not None and earlier.edits.confirm_each))
    return _install(ctx, [Offer(source, [draft])], request, edits)


@operation("tools.reload", "POST /api/tools/reload", needs="tools:write", batched=True)
def reload_tools(ctx: Context, request: ReloadTools) -> CatalogChange:
    """Read sources again, all or nothing. It reports what is added, removed, renamed and narrowed, with dependents.

    Example: taikit tools reload --dry-run
    """
    chosen = [sources.find(ctx.db, request.source)] if request.source else sources.every(ctx.db)
    readable = [each for each in chosen if each.kind == "mcp" or each.location]
    offers = [discover(ctx, each, _credential(ctx, each)) for each in readable]
    for offer in offers:
        offer.drafts = [draft for draft in offer.drafts if draft.key not in offer.source.removed]
    with contextlib.nullcontext() if request.dry_run else trail.change(ctx):
        if any(sources.get(ctx.db, each.name) != each for each in readable):
            raise Conflict("a source was changed while it was being read: try again")
        report = _install(ctx, offers, request)
    uploaded = (each.name for each in chosen if each.kind == "openapi" and not each.location)
    report.notices += [f"{name} was uploaded, so it is renewed by importing it again" for name in uploaded]
    return report


@operation("tools.remove", "POST /api/tools/remove", needs="tools:write", destructive=True)
def remove_tools(ctx: Context, request: RemoveTools) -> CatalogChange:
    """Remove a source with its tools and connections, or one tool, which only a new import brings back.

    Example: taikit tools remove self --dry-run
    """
    source, tool = sources.get(ctx.db, request.name), stored.get(ctx, request.name)
    if source is None and (tool is None or tool.source.kind == "built-in"):
        raise NotFound("no source or imported tool has that name: see `taikit tools sources`")
    going = stored.of_source(ctx.db, request.name) if source or tool is None else [tool]
    pairs: list[Pair] = [(each, None) for each in going]
    ctx.target, found = request.name, changes.describe(ctx, pairs)
    _require_reaching(ctx, pairs)
    if not request.dry_run:
        changes.apply(ctx, pairs, found, force=request.force)
        for connection in connections.select(ctx.db, "source = ?", request.name):
            connections.delete(ctx.db, connection)
        sources.delete(ctx.db, request.name)
        if source is None and tool:
            sources.save(ctx.db, replace(tool.source, removed=[*tool.source.removed, tool.draft.key]))
    name = request.name if source else going[0].source.name
    left = 0 if source else len(stored.of_source(ctx.db, name)) - request.dry_run
    return CatalogChange(sources=[name], tools=left, changes=found, notices=[], dry_run=request.dry_run)


@operation(
    "tools.sources", "GET /api/tools/sources", needs="tools:write", columns=("name", "kind", "tools", "url", "command")
)
def list_sources(ctx: Context, request: PageRequest) -> SourcePage:
    """List where tools come from.

    Example: taikit tools sources
    """
    found, meta = page_of(request, sources.every(ctx.db))
    counts: dict[str, int] = dict(ctx.db.rows("SELECT source, count(*) FROM tools GROUP BY source"))
    fields = ToolSource.__struct_fields__[:-1]
    shown = [
        ToolSource(**{name: getattr(each, name) for name in fields}, tools=counts.get(each.name, 0)) for each in found
    ]
    return SourcePage(data=shown, meta=meta)


_SECRET_IN_QUERY = re.compile(r"(?i)[?&]([\w-]{0,40}(?:key|token|secret|password|passwd|auth|signature|sig))=[^&]")


def _source_of(ctx: Context, request: ImportTools, before: Source | None) -> Source:
    given, is_admin = request.source, ctx.caller.is_admin
    if (given is None) == (request.document is None) or (request.mcp and (given is None or request.base_url)):
        raise Invalid.field(
            "source", "or document is required, not both; and an MCP server takes only source", "required"
        )
    if before and before.command and not ctx.caller.is_operator:
        raise Forbidden("replacing a command is local only: run it on the server's machine, as the operator")
    if given and is_address(given) and not origin_of(given):
        raise Invalid.field("source", "must be an address with no credentials in it")
    for field, address in (("source", given), ("baseUrl", request.base_url)):
        if address and is_address(address) and (found := _SECRET_IN_QUERY.search(address)):
            fix = f"give it with --api-key-stdin --auth query:{found[1]}, so that it is stored encrypted"
            raise Invalid.field(field, f"has a credential in its query: {fix}")
    if (request.mcp and not is_admin) or (request.trust and not is_admin):
        raise Forbidden("only an admin imports an MCP server")
    kept = {"timeout": before.timeout, "max_bytes": before.max_bytes} if before else {}
    source = replace(Source(name=request.name or "", kind="openapi", public_only=not is_admin), **kept)
    if request.mcp and given:
        if is_address(given):
            return replace(source, kind="mcp", url=given, trusted=request.trust)
        try:
            command = shlex.split(given) or [""]
        except ValueError:
            raise Invalid.field("source", "must be a command whose quotes are closed") from None
        return replace(source, kind="mcp", command=command, cwd=os.getcwd(), trusted=request.trust)
    url = request.base_url or (before.url if before and before.url_is_given else None)
    location = given and (given if is_address(given) else os.path.abspath(os.path.expanduser(given)))
    return replace(source, location=location, url=url, url_is_given=url is not None)


def _bounded(source: Source, request: Bounded) -> Source:
    return replace(source, timeout=request.timeout or source.timeout, max_bytes=request.max_bytes or source.max_bytes)


def _named(ctx: Context, offer: Offer) -> Source:
    """After its title, host or program. It replaces only the source that came from the same place."""
    source = offer.source
    program = next((word for word in reversed(source.command) if not word.startswith("-")), "")
    words = (
        offer.title or os.path.splitext(os.path.basename(program))[0] or origin_of(source.url or "").partition("//")[2]
    )
    telling = re.sub(r"(?i)\b(swagger|openapi|rest|api|v?\d+\.\d+(\.\d+)?$)\b", " ", words)
    name = re.sub(r"[_-]+", "_", naming.slug(telling).lower())[:MAX_PREFIX].strip("_") or "api"
    name = "taikit_api" if name == stored.BUILT_IN.name else name
    before = sources.get(ctx.db, name)
    if before and (before.kind, before.location, before.recipient) != (source.kind, source.location, source.recipient):
        raise Conflict(f"there is another source named {name}: give --name, which may be that one's to replace it")
    return replace(source, name=name)


def _credential(ctx: Context, source: Source) -> Credential | None:
    """That of the caller's connection, if it has one for where this source now is."""
    with contextlib.suppress(access.NotConnected):
        if access.connection_for(ctx, source, ""):
            return access.credential_for(ctx, source, "", present=False)
    return None


def _install(ctx: Context, offers: list[Offer], request: Changing, edits: stored.Edits | None = None) -> CatalogChange:
    ctx.target, pairs = ", ".join(offer.source.name for offer in offers), list[Pair]()
    owners = {each.name: each.source for each in stored.summaries(ctx)}
    for offer in offers:
        source = offer.source
        if source.name == stored.BUILT_IN.name:
            raise Conflict("that name is taikit's own: choose another")
        taken = {name for name, owner in owners.items() if owner != source.name}.union(stored.RESERVED)
        pairs += naming.pair_up(source, offer.drafts, stored.of_source(ctx.db, source.name), taken)
        owners |= {after.name: after.source.name for _, after in pairs if after}
    if edits:
        pairs = [
            (before, after and replace(after, edits=replace(edits, filter=after.edits.filter)))
            for before, after in pairs
        ]
    _require_reaching(ctx, pairs)
    found = changes.describe(ctx, pairs)
    if not request.dry_run:
        for offer in offers:
            sources.save(ctx.db, offer.source)
        changes.apply(ctx, pairs, found, force=request.force)
    return CatalogChange(
        sources=[offer.source.name for offer in offers],
        tools=sum(len(offer.drafts) for offer in offers),
        changes=found,
        notices=[notice for offer in offers for notice in offer.notices],
        dry_run=request.dry_run,
    )


def _require_reaching(ctx: Context, pairs: list[Pair]) -> None:
    if not ctx.caller.is_admin:
        require_reaching(ctx.caller, [tool.name for pair in pairs for tool in pair if tool])
