"""Bring tools in from their sources, and take them out."""

import contextlib
import os
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from taikit.audit import trail
from taikit.catalog import changes
from taikit.catalog.importing import ImportTools, credential_of, finish_import, prepare_import
from taikit.catalog.installing import Bounded, CatalogChange, Changing, bounded, install, require_reaching_all
from taikit.connections import stored as connections
from taikit.context import Context
from taikit.core.errors import Conflict, Invalid, NotFound
from taikit.core.fields import About, Argument, FilePath, Option, Record, Shaped, ToolName
from taikit.core.operation import operation
from taikit.core.page import Page, PageRequest, page_of
from taikit.tools import sources, stored
from taikit.tools.definition import Draft, Risk
from taikit.tools.discovery import Offer, discover
from taikit.tools.naming import Pair
from taikit.tools.sources import Kind, Source

Description = Annotated[str, Meta(min_length=1, max_length=10_000)]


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
        ToolName, Argument("A source's name, for all its tools; or a tool's, until its source is imported again.")
    ]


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
    strings = {name: {"type": "string"} for name in names}
    by_default = {"type": "object", "properties": strings, "additionalProperties": False, "required": names}
    schema = request.input_schema or by_default
    check_schema(schema, "inputSchema")
    before, earlier = sources.get(ctx.db, request.name), stored.get(ctx, request.name)
    if request.name in stored.RESERVED or (before.kind != "command" if before else earlier):
        raise Conflict("that name is reserved, or is another source's or tool's: choose another")
    cwd = os.path.abspath(os.path.expanduser(request.cwd or "."))
    source = bounded(
        replace(before or Source(name=request.name, kind="command"), command=request.command, cwd=cwd), request
    )
    description = request.description or f"Runs {os.path.basename(request.command[0])}."
    draft = Draft(key="command", name=request.name, description=description, input_schema=schema, risk=request.risk)
    edits = stored.Edits(confirm_each=request.confirm_each or (earlier is not None and earlier.edits.confirm_each))
    return install(ctx, [Offer(source, [draft])], request, edits)


@operation("tools.reload", "POST /api/tools/reload", needs="tools:write", batched=True)
def reload_tools(ctx: Context, request: ReloadTools) -> CatalogChange:
    """Read sources again, all or nothing. It reports what is added, removed, renamed and narrowed, with dependents.

    Example: taikit tools reload --dry-run
    """
    chosen = [sources.find(ctx.db, request.source)] if request.source else sources.every(ctx.db)
    readable = [each for each in chosen if each.kind == "mcp" or each.location]
    offers = [discover(ctx, each, credential_of(ctx, each)) for each in readable]
    for offer in offers:
        offer.drafts = [draft for draft in offer.drafts if draft.key not in offer.source.removed]
    with contextlib.nullcontext() if request.dry_run else trail.change(ctx):
        if any(sources.get(ctx.db, each.name) != each for each in readable):
            raise Conflict("a source was changed while it was being read: try again")
        report = install(ctx, offers, request)
    uploaded = (each.name for each in chosen if each.kind == "openapi" and not each.location)
    report.notices += [f"{name} was uploaded, so it is renewed by importing it again" for name in uploaded]
    return report


@operation("tools.remove", "POST /api/tools/remove", needs="tools:write", destructive=True)
def remove_tools(ctx: Context, request: RemoveTools) -> CatalogChange:
    """Remove a source with its tools and connections, or one tool, which only a new import brings back.

    Example: taikit tools remove self --dry-run
    """
    if whole := sources.get(ctx.db, request.name):
        source, going = whole, stored.of_source(ctx.db, whole.name)
    elif (tool := stored.get(ctx, request.name)) and tool.source.kind != "built-in":
        source, going = tool.source, [tool]
    else:
        raise NotFound("no source or imported tool has that name: see `taikit tools sources`")
    pairs: list[Pair] = [(each, None) for each in going]
    ctx.target, found = request.name, changes.describe(ctx, pairs)
    require_reaching_all(ctx, pairs)
    left = 0 if whole else len(stored.of_source(ctx.db, source.name)) - 1
    if not request.dry_run:
        changes.apply(ctx, pairs, found, force=request.force)
        if whole:
            for connection in connections.select(ctx.db, "source = ?", source.name):
                connections.delete(ctx.db, connection)
            sources.delete(ctx.db, source.name)
        else:
            sources.save(ctx.db, replace(source, removed=[*source.removed, going[0].draft.key]))
    return CatalogChange(sources=[source.name], tools=left, changes=found, notices=[], dry_run=request.dry_run)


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
