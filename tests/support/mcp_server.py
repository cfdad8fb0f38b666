"""An MCP server made with the official SDK: `mcp_server.py` serves stdio, and `mcp_server.py PORT` serves HTTP.

With TOKEN set, HTTP demands it as a bearer token. With HANDSHAKE set, HTTP knows only the handshake revisions.
"""

import os
import sys
from pathlib import Path

import anyio
import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse

server = MCPServer("example", log_level="CRITICAL")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def add(a: int, b: int) -> int:
    """Add two integers."""
    return a + b


@server.tool()
def pid() -> int:
    """The server's process id."""
    return os.getpid()


@server.tool(annotations=ToolAnnotations(destructive_hint=True))
def wipe(name: str) -> str:
    """Pretend to wipe something."""
    return f"wiped {name}"


@server.tool()
async def sleep(seconds: float) -> str:
    """Answer after a while."""
    await anyio.sleep(seconds)
    return "awake"


@server.tool()
def fail() -> str:
    """Always fail."""
    raise RuntimeError("it failed")


@server.tool()
def variable(name: str) -> str | None:
    """One of the server's environment variables."""
    return os.environ.get(name)


@server.tool(structured_output=False)
def say(text: str, times: int = 1) -> str:
    """Answer with plain text."""
    return text * times


@server.tool()
def crash_once(path: str) -> str:
    """Add a line to a file, and exit without an answer if it is the first."""
    with open(path, "a") as file:
        file.write("called\n")
    if Path(path).read_text() == "called\n":
        os._exit(1)
    return "survived"


def guarded(app):
    async def check(scope, receive, send):
        headers = Headers(raw=scope.get("headers", []))
        token = os.environ.get("TOKEN")
        answer = app
        if scope["type"] == "http" and token and headers.get("authorization") != f"Bearer {token}":
            answer = PlainTextResponse("unauthorized", 401)
        elif os.environ.get("HANDSHAKE") and headers.get("mcp-protocol-version") in MODERN_PROTOCOL_VERSIONS:
            answer = PlainTextResponse("unsupported protocol version", 400)
        await answer(scope, receive, send)

    return check


if __name__ == "__main__":
    if len(sys.argv) > 1:
        app = guarded(server.streamable_http_app())
        uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="critical", timeout_graceful_shutdown=1)
    else:
        server.run()
