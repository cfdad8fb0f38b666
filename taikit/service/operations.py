"""What a server tells anyone."""

from typing import Literal

import taikit
from taikit import schemas
from taikit.context import Context
from taikit.core.fields import NoInput, Record
from taikit.core.operation import Content, operation

JSON = "application/json"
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

## Operations

{operations}
"""


class Health(Record, kw_only=True):
    status: Literal["ok"]
    version: str


@operation("health", "GET /health", needs=None)
def health(ctx: Context, request: NoInput) -> Health:
    """Check that taikit can reach its database.

    Example: taikit health
    """
    ctx.db.value("SELECT count(*) FROM gates")
    return Health(status="ok", version=taikit.__version__)


@operation("llms", "GET /llms.txt", needs=None, media_type=TEXT)
def llms(ctx: Context, request: NoInput) -> Content:
    """Print a short guide to the HTTP API, for an AI agent.

    Example: taikit llms
    """
    lines = [f"- `{route.method} {route.template}`: {summary}" for route, summary in ctx.table.summaries().items()]
    guide = _GUIDE.format(url=ctx.settings.public_url, operations="\n".join(lines))
    return Content(guide.encode(), f"{TEXT}; charset=utf-8")


@operation("openapi", "GET /openapi.json", needs=None, media_type=JSON)
def openapi(ctx: Context, request: NoInput) -> Content:
    """Get the OpenAPI document of this version.

    Example: taikit openapi
    """
    return Content(schemas.read(schemas.OPENAPI), JSON)
