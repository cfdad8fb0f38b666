"""The tools of upstream MCP servers, for callers on any thread."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import msgspec
from mcp import Client
from mcp.types import CallToolResult, TextContent, Tool

from taikit.context import Progress
from taikit.tools.definition import Draft, Failure, Risk
from taikit.tools.mcp_pool import Pool
from taikit.tools.mcp_transport import Target

__all__ = ["McpClients", "Target"]

T = TypeVar("T")

MAX_PAGES = 200
MAX_LISTING_BYTES = 32 * 1024 * 1024
_ENVELOPE_BYTES = 64 * 1024


class McpClients:
    """Keeps one session for each target, on a thread that starts with the first request."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: _Loop | None = None

    def list_tools(self, target: Target, *, timeout: float, trusted: bool) -> list[Draft]:
        tools = self._ask(target, _all_tools, timeout, MAX_LISTING_BYTES, repeatable=True)
        return [_draft(tool, trusted) for tool in tools]

    def call(
        self,
        target: Target,
        name: str,
        args: dict[str, Any],
        *,
        timeout: float,
        max_bytes: int,
        repeatable: bool,
        progress: Progress | None = None,
    ) -> Any:
        async def relay(progress_made: float, total: float | None, message: str | None) -> None:
            if progress:
                # What the upstream says of its progress is not masked as its output is, so it is left out.
                progress(name, progress_made, total or 0)

        def request(client: Client) -> Awaitable[CallToolResult]:
            return client.call_tool(name, args, progress_callback=cast(Any, relay) if progress else None)

        # A result often travels twice: as structured content, and escaped as text.
        limit = 4 * max_bytes + _ENVELOPE_BYTES
        result = self._ask(target, request, timeout, limit, repeatable=repeatable)
        output = _output(result)
        if len(output.encode() if isinstance(output, str) else msgspec.json.encode(output)) > max_bytes:
            raise Failure("too-large", f"the result of {name} is larger than {max_bytes} bytes")
        if result.is_error:
            said = " ".join(block.text for block in result.content if isinstance(block, TextContent))
            raise Failure("upstream", target.quote(said) or f"{name} failed", output)
        return output

    def forget(self, target: Target) -> None:
        """Close its session, once the calls under way have ended."""
        with self._lock:
            if self._running:
                self._running.loop.call_soon_threadsafe(self._running.pool.forget, target)

    def close(self) -> None:
        """End every session and child process. Calls under way fail."""
        with self._lock:
            running, self._running = self._running, None
            if running:
                running.close()

    def _ask(
        self, target: Target, request: Callable[[Client], Awaitable[T]], timeout: float, limit: int, *, repeatable: bool
    ) -> T:
        # Under the lock, no request is handed to a loop that has stopped.
        with self._lock:
            running = self._running = self._running or _Loop()
            asking = running.pool.ask(target, request, timeout=timeout, limit=limit, repeatable=repeatable)
            answer = asyncio.run_coroutine_threadsafe(asking, running.loop)
        try:
            return answer.result()
        finally:
            answer.cancel()


class _Loop:
    def __init__(self) -> None:
        self.pool = Pool()
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self.loop.run_forever, name="mcp-clients", daemon=True)
        self._thread.start()

    def close(self) -> None:
        for ending in (self.pool.close, self.loop.shutdown_asyncgens):
            asyncio.run_coroutine_threadsafe(ending(), self.loop).result()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()


async def _all_tools(client: Client) -> list[Tool]:
    tools: dict[str, Tool] = {}
    cursor, size = None, 0
    for _ in range(MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        size += len(page.model_dump_json(exclude_unset=True))
        if size > MAX_LISTING_BYTES:
            break
        tools |= {tool.name: tool for tool in page.tools}
        if not (cursor := page.next_cursor):
            return list(tools.values())
    raise Failure("too-large", f"the list of tools passes {MAX_PAGES} pages or {MAX_LISTING_BYTES} bytes")


def _draft(tool: Tool, trusted: bool) -> Draft:
    return Draft(
        key=tool.name,
        name=tool.name,
        description=tool.description or tool.title or "",
        input_schema=tool.input_schema,
        output_schema=tool.output_schema,
        risk=_risk(tool, trusted),
    )


def _risk(tool: Tool, trusted: bool) -> Risk:
    hints = tool.annotations
    if hints and hints.read_only_hint and trusted:
        return "read"
    return "destructive" if hints and hints.destructive_hint else "write"


def _output(result: CallToolResult) -> Any:
    if result.structured_content is not None:
        return result.structured_content
    match result.content:
        case [TextContent(text=text)]:
            with suppress(msgspec.DecodeError, RecursionError):
                if isinstance(parsed := msgspec.json.decode(text), dict | list):
                    return parsed
            return text
    return [block.model_dump(mode="json", by_alias=True, exclude_none=True) for block in result.content]
