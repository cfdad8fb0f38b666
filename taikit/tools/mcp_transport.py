"""The two ways to an MCP server. Each bounds what it reads, and records whether a request has left."""

import asyncio
import os
import signal
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import IO, Any, Self

import anyio
import httpx2
from anyio.streams.memory import MemoryObjectSendStream
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter
from msgspec import Struct

from taikit.core.settings import is_loopback
from taikit.tools.child import GRACE, Child
from taikit.tools.credential import MIN_MASKED

_STDERR_KEPT = 8192
_UNASKED_BYTES = 1024 * 1024
_QUOTED = 500


class Target(Struct, frozen=True):
    """An MCP server, by URL or by command. `env` and `headers` carry credentials."""

    url: str | None = None
    command: tuple[str, ...] = ()
    cwd: str | None = None
    env: tuple[tuple[str, str], ...] = ()
    headers: tuple[tuple[str, str], ...] = ()

    def __repr__(self) -> str:
        return f"Target({self.label})"

    @property
    def label(self) -> str:
        """A URL's user, path and query may be secrets too."""
        if self.url is None:
            return self.command[0]
        return self.url.partition("//")[2].split("/")[0].split("?")[0].rpartition("@")[2]

    def quote(self, text: str) -> str:
        """The start of what it said. That may hold its credential, with or without a scheme such as Bearer."""
        for _, value in self.env + self.headers:
            for secret in (value, *value.splitlines(), value.rpartition(" ")[2]):
                if len(secret) >= MIN_MASKED:
                    text = text.replace(secret, "[hidden]")
        return text[:_QUOTED]


@dataclass(eq=False)
class Attempt:
    """What became of one request on the wire, which the SDK's errors do not tell."""

    limit: int
    sent: bool = False
    status: int = 0
    received: int = 0
    too_large: bool = False


ATTEMPT: ContextVar[Attempt] = ContextVar("attempt")
"""The SDK sends each message in the context of the task that asked."""


@dataclass
class Wire:
    """What a connection's transport shares with its user."""

    attempts: set[Attempt] = field(default_factory=set)
    child: Child | None = None
    stderr: bytes = b""


@asynccontextmanager
async def over_http(target: Target) -> AsyncIterator[Any]:
    """The SDK follows a redirect only within the origin."""
    assert target.url
    client = httpx2.AsyncClient(
        headers=[*target.headers, ("Accept-Encoding", "identity")],
        timeout=None,
        # A request on a connection that the server is just closing has an unknown outcome, so we close first.
        limits=httpx2.Limits(max_connections=None, keepalive_expiry=1),
        trust_env=not is_loopback(httpx2.URL(target.url).host),
        event_hooks={"request": [_note_request], "response": [_note_response]},
    )
    transport = streamable_http_client(
        target.url, http_client=client, max_sse_event_size=None, keep_open_on_network_error=True
    )
    async with client, transport as streams:
        yield streams


async def _note_request(request: httpx2.Request) -> None:
    attempt = ATTEMPT.get()

    async def trace(event: str, _: object) -> None:
        attempt.sent |= event.endswith("send_request_headers.started")

    request.extensions["trace"] = trace


async def _note_response(response: httpx2.Response) -> None:
    attempt = ATTEMPT.get()
    if response.request.method == "POST":
        attempt.status = response.status_code
    # We ask for no compression, and inflate none: a small body could become any size.
    response.headers.pop("Content-Encoding", None)
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    response.stream = _CappedBody(response.stream, attempt)


class _CappedBody(httpx2.AsyncByteStream):
    def __init__(self, body: httpx2.AsyncByteStream, attempt: Attempt) -> None:
        self._body, self._attempt = body, attempt

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._body:
            self._attempt.received += len(chunk)
            if self._attempt.received > self._attempt.limit:
                self._attempt.too_large = True
                raise httpx2.ReadError("too large")
            yield chunk

    async def aclose(self) -> None:
        await self._body.aclose()


@asynccontextmanager
async def over_stdio(target: Target, wire: Wire) -> AsyncIterator[Any]:
    """The SDK's own reads lines of any length, and leaves its child behind when we are killed."""
    child = wire.child = Child(target.command, cwd=target.cwd, env=dict(target.env), stdin=subprocess.PIPE)
    deliver, messages = anyio.create_memory_object_stream[SessionMessage]()
    try:
        stdin, _ = await asyncio.get_running_loop().connect_write_pipe(asyncio.Protocol, child.process.stdin)
        async with deliver, messages, anyio.create_task_group() as tasks:
            tasks.start_soon(_read_messages, child.stdout, deliver, wire)
            tasks.start_soon(_read_stderr, child.stderr, wire)
            try:
                yield messages, _Requests(stdin)
            finally:
                # The protocol's order: the end of its input, then SIGTERM, then SIGKILL.
                if not stdin.is_closing():
                    stdin.abort()
                await _let_end(child)
                child.signal(signal.SIGTERM)
                await _let_end(child)
                tasks.cancel_scope.cancel()
    finally:
        # A child that exits at once is gone before its reason has been read.
        os.set_blocking(child.stderr.fileno(), False)
        wire.stderr += child.stderr.read(65536) or b""
        child.close()


async def _let_end(child: Child) -> None:
    with anyio.move_on_after(GRACE / 2, shield=True):
        while child.running:
            await anyio.sleep(0.01)


class _Requests:
    def __init__(self, stdin: asyncio.WriteTransport) -> None:
        self._stdin = stdin

    async def send(self, item: SessionMessage) -> None:
        if not self._stdin.is_closing():
            self._stdin.write(item.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")
        # A pipe that nobody reads fails the write at once.
        if self._stdin.is_closing():
            raise anyio.BrokenResourceError
        ATTEMPT.get().sent = True

    async def aclose(self) -> None:
        """The pipe closes with the child."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


async def _chunk(pipe: IO[bytes]) -> bytes:
    await anyio.wait_readable(pipe)
    return pipe.read(65536)


async def _read_messages(stdout: IO[bytes], deliver: MemoryObjectSendStream[SessionMessage], wire: Wire) -> None:
    line = bytearray()
    with deliver, suppress(anyio.BrokenResourceError):
        while chunk := await _chunk(stdout):
            *endings, rest = chunk.split(b"\n")
            for ending in endings:
                # Servers print banners and logs here too.
                with suppress(ValueError):
                    text = (line + ending).decode(errors="replace")
                    await deliver.send(SessionMessage(jsonrpc_message_adapter.validate_json(text, by_name=False)))
                line.clear()
            line += rest
            if len(line) > max((attempt.limit for attempt in wire.attempts), default=_UNASKED_BYTES):
                # Whose answer it is shows only once it is parsed, so all who wait lose theirs.
                for attempt in wire.attempts:
                    attempt.too_large = attempt.sent
                return


async def _read_stderr(stderr: IO[bytes], wire: Wire) -> None:
    while chunk := await _chunk(stderr):
        wire.stderr = (wire.stderr + chunk)[-_STDERR_KEPT:]
