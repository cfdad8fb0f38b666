"""Serve some of the tools at an address of their own."""

from typing import Annotated

from msgspec import Meta

from taikit.access.limits import require_reaching
from taikit.context import Context
from taikit.core.clock import moment, now
from taikit.core.errors import Conflict, Invalid
from taikit.core.fields import About, Argument, Name, Option, Record, Request, Slug, Timestamp, ToolPatterns
from taikit.core.operation import operation
from taikit.core.page import Page, PageRequest, page_of
from taikit.core.power import matches
from taikit.mcp import addresses, servers
from taikit.mcp.addresses import DOOR
from taikit.mcp.oauth import issuing
from taikit.mcp.servers import StoredServer
from taikit.tools import stored


class OneServer(Request, kw_only=True):
    slug: Annotated[Slug, Argument("The last segment of its address.")]


class AddServer(OneServer, kw_only=True):
    tools: Annotated[
        ToolPatterns, Meta(min_length=1), Option("A tool that it serves; * is any text.", "--tool", metavar="PATTERN")
    ]
    description: Annotated[Name | None, Option("What it is for.")] = None
    force: Annotated[bool, Option("Replace the one that has this slug.")] = False


class McpServer(Record, kw_only=True):
    slug: str
    url: str
    description: str | None
    tools: list[str]
    matched: Annotated[int, About("How many tools its patterns match now.")]
    created_at: Timestamp


class McpServerPage(Page, kw_only=True):
    data: list[McpServer]


class RemovedServer(Record, kw_only=True):
    slug: str


@operation("mcp.servers.add", f"POST {DOOR}/servers", needs="tools:write", creates=True)
def add_server(ctx: Context, request: AddServer) -> McpServer:
    """Serve the tools that match some patterns at /api/mcp/SLUG. A caller there still holds no more than its own.

    Example: taikit mcp servers add memory --tool recall --tool 'facts_*'
    """
    routes = (entry.route.pattern.split("/") for entry in ctx.table.entries.values())
    if request.slug in {parts[3] for parts in routes if len(parts) > 3 and "/".join(parts[:3]) == DOOR}:
        raise Invalid.field("slug", f"is a route of its own under {DOOR}: choose another")
    ctx.target, before = request.slug, servers.get(ctx.db, request.slug)
    if before and not request.force:
        raise Conflict("an MCP server already has that slug: give --force to replace it")
    require_reaching(ctx.caller, [*request.tools, *(before.tools if before else ())])
    server = StoredServer(request.slug, request.description, list(dict.fromkeys(request.tools)), now())
    servers.save(ctx.db, server)
    return _shown(ctx, [server])[0]


@operation("mcp.servers.list", f"GET {DOOR}/servers", needs="tools:read", columns=("slug", "url", "tools", "matched"))
def list_servers(ctx: Context, request: PageRequest) -> McpServerPage:
    """List the sub-servers.

    Example: taikit mcp servers list
    """
    page, meta = page_of(request, servers.every(ctx.db))
    return McpServerPage(data=_shown(ctx, page), meta=meta)


@operation("mcp.servers.remove", f"DELETE {DOOR}/servers/{{slug}}", needs="tools:write", destructive=True)
def remove_server(ctx: Context, request: OneServer) -> RemovedServer:
    """Remove a sub-server, and end the tokens that were issued for it.

    Example: taikit mcp servers remove memory
    """
    server = servers.find(ctx.db, request.slug)
    ctx.target = server.slug
    require_reaching(ctx.caller, server.tools)
    servers.delete(ctx.db, server.slug)
    for consent in issuing.consents(ctx.db):
        if consent.server == server.slug:
            issuing.end(ctx.db, consent)
    return RemovedServer(slug=server.slug)


def _shown(ctx: Context, found: list[StoredServer]) -> list[McpServer]:
    base, names = ctx.public_url, [each.name for each in stored.summaries(ctx)]
    return [
        McpServer(
            slug=server.slug,
            url=base + addresses.path(server.slug),
            description=server.description,
            tools=server.tools,
            matched=sum(matches(server.tools, name) for name in names),
            created_at=moment(server.created_at),
        )
        for server in found
    ]
