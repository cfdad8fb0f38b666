"""What a server says of itself."""

from typing import Annotated, Literal

import taikit
from taikit.access import setup
from taikit.context import Context
from taikit.core.fields import About, NoInput, Record
from taikit.core.operation import JSON, Content, operation
from taikit.store import gate
from taikit.store.database import Kind

TEXT = "text/plain"

_GUIDE = """\
# taikit

> Ask what depends on a port, host, path or name before you stop, remove or rename it.

Send a key in `x-api-key` or `Authorization: Bearer`. An operator makes one with `taikit keys create NAME`.
A success is `{{"data": ...}}`, and a list adds `meta`, whose `cursor` fetches the next page.
A failure is `{{"error": "...", "code": "..."}}`.

Before a change:

    curl -H "x-api-key: $TAIKIT_API_KEY" -d '{{"subject": "5432"}}' {url}/api/impact

Go ahead only if `meta.verdict` is `clear`. With `dependents`, `data` lists them. With `uncertain`, `meta.reasons`
says what could not be checked. A hit with `inScope: false` is real, though you may not read it.

## Contract

- [OpenAPI 3.1]({url}/openapi.json): every request and response
- [MCP]({url}/api/mcp/connect): the same as tools, at {url}/api/mcp

## Operations

{operations}
"""


class Health(Record, kw_only=True):
    status: Literal["ok"]
    version: str


class Blocks(Record, kw_only=True):
    """Which parts of taikit this server has mounted."""

    store: bool
    agent: bool
    actions: bool
    guard: bool
    apps: bool
    automations: bool
    sandbox: Annotated[bool, About("Always false: taikit runs no code for its users.")]
    model: bool
    mcp: Annotated[
        Literal["local", "broker"] | bool, About("Who issues its tokens: taikit or another. False if it is off.")
    ]
    connections: Annotated[Literal["byo"], About("Each source's credentials are your own.")]


class Status(Record, kw_only=True):
    posture: Annotated[
        Literal["open", "unconfigured", "keys"],
        About("`open` under no_auth, and `unconfigured` until there has been an admin."),
    ]
    version: str
    database: Kind
    blocks: Blocks


@operation("health", "GET /health", needs=None)
def health(ctx: Context, request: NoInput) -> Health:
    """Check that taikit can reach its database.

    Example: taikit health
    """
    gate.state(ctx.db)
    return Health(status="ok", version=taikit.__version__)


@operation("status", "GET /api/status", needs="credential")
def status(ctx: Context, request: NoInput) -> Status:
    """Show how callers are checked, and which parts are mounted.

    Example: taikit status
    """
    has_admin = ctx.settings.admin_token or setup.is_done(ctx.db)
    issuer: Literal["local", "broker"] = "broker" if ctx.settings.mcp_remote_as else "local"
    return Status(
        posture="open" if ctx.settings.no_auth else "keys" if has_admin else "unconfigured",
        version=taikit.__version__,
        database=ctx.db.kind,
        blocks=Blocks(
            store=ctx.db.version > 0,
            agent=True,
            actions=True,
            guard=True,
            apps=ctx.settings.apps,
            automations=ctx.settings.automations,
            sandbox=False,
            model=bool(ctx.settings.model),
            mcp=ctx.settings.mcp and issuer,
            connections="byo",
        ),
    )


@operation("metrics", "GET /api/metrics", needs="metrics:read", media_type=TEXT)
def metrics(ctx: Context, request: NoInput) -> Content:
    """Get figures in Prometheus's format: this server's calls, and the state of the database.

    Example: taikit metrics
    """
    from taikit.service.metrics import exposition

    return Content(exposition(ctx), f"{TEXT}; version=0.0.4; charset=utf-8")


@operation("llms", "GET /llms.txt", needs=None, media_type=TEXT, offline=True)
def llms(ctx: Context, request: NoInput) -> Content:
    """Print a short guide to the HTTP API, for an AI agent.

    Example: taikit llms
    """
    entries = [entry for entry in ctx.table.listed().values() if not entry.http_only]
    lines = [f"- `{entry.route.method} {entry.route.template}`: {entry.summary}" for entry in entries]
    guide = _GUIDE.format(url=ctx.settings.public_url, operations="\n".join(lines))
    return Content(guide.encode(), f"{TEXT}; charset=utf-8")


@operation("openapi", "GET /openapi.json", needs=None, media_type=JSON, offline=True)
def openapi(ctx: Context, request: NoInput) -> Content:
    """Get the OpenAPI document of this version and its plugins.

    Example: taikit openapi
    """
    from taikit.service.live_document import document

    return Content(document(), JSON)
