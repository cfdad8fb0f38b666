"""MCP's Streamable HTTP."""

from collections.abc import Callable
from typing import Annotated

import msgspec

from taikit.access import rates
from taikit.context import Context
from taikit.core.documents import parse_body
from taikit.core.errors import MethodNotAllowed
from taikit.core.fields import Body, Header, InPath, Sent, Slug
from taikit.core.operation import JSON, Content, Handler, operation
from taikit.mcp import dispatcher, servers
from taikit.mcp.addresses import DOOR, is_open


class AtTheDoor(Sent, kw_only=True):
    slug: Annotated[Slug | None, InPath("The sub-server.")] = None


class McpPost(AtTheDoor, kw_only=True):
    message: Annotated[bytes, Body("One JSON-RPC request or notification.")]
    mirrors: Annotated[dict[str, str], Header("Mcp-*", "The revision, the method, the tool's name and its arguments.")]
    accept: Annotated[str, Header("Accept", "With text/event-stream, progress may be streamed before the reply.")] = ""


def _served(name: str, route: str) -> Callable[[Handler], Handler]:
    return operation(name, route, needs="credential", mutates=False, protocol="mcp", mounted=is_open, media_type=JSON)


@_served("mcp.post-to-server", f"POST {DOOR}/{{slug}}")
@_served("mcp.post", f"POST {DOOR}")
def post(ctx: Context, request: McpPost) -> Content:
    """Send an MCP message, with a key or an OAuth token. A sub-server has only its own tools.

    Example: curl -H "x-api-key: $KEY" -d '{"jsonrpc":"2.0","id":1,"method":"ping"}' http://127.0.0.1:8000/api/mcp
    """
    if request.slug:
        ctx.caller = servers.find(ctx.db, request.slug).confine(ctx.caller)
    message, events, messages = parse_body(request.message, ctx.settings.max_body_depth), ctx.events, 0

    def context() -> Context:
        nonlocal messages
        # Dispatch has charged for one, and a batch is no way past a key's rate.
        if (messages := messages + 1) > 1:
            rates.charge(ctx.db, ctx.caller)
        return ctx

    transport = dispatcher.Transport(context, request.mirrors)
    if events and "text/event-stream" in request.accept:
        transport.notify = lambda notification: events.send(msgspec.json.encode(notification))
    status, reply = dispatcher.answer(transport, message)
    return Content(b"", JSON, status=status) if reply is None else Content.json(reply, status)


@_served("mcp.listen", f"GET {DOOR}")
@_served("mcp.listen-to-server", f"GET {DOOR}/{{slug}}")
@_served("mcp.end", f"DELETE {DOOR}")
@_served("mcp.end-on-server", f"DELETE {DOOR}/{{slug}}")
def decline(ctx: Context, request: AtTheDoor) -> Content:
    """Answer 405, by which MCP says that there is no standing stream, and no session to end.

    Example: curl -i -H "x-api-key: $KEY" http://127.0.0.1:8000/api/mcp | grep 405
    """
    raise MethodNotAllowed(["POST"])
