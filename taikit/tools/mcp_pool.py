"""Open connections to MCP servers, and when a request may be sent again. All of it runs on one event loop."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp.types import Implementation

from taikit import __version__
from taikit.tools.definition import Failure
from taikit.tools.mcp_transport import ATTEMPT, Attempt, Target, Wire, over_http, over_stdio

T = TypeVar("T")

IDLE_SECONDS = 300
_GREETING_BYTES = 4 * 1024 * 1024

# The SDK logs what servers send, with tracebacks, and the caller hears of every failure anyway.
for _logger in ("mcp.client", "mcp.shared", "client"):
    logging.getLogger(_logger).setLevel(logging.CRITICAL)


class _Lost(Exception):
    """The connection failed a request, and a new one might not."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class _Connection:
    """One task enters and leaves the SDK's client, as its cancel scopes demand."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.users = 0
        self.spent = False
        """It takes no more requests, and closes after the last that it has."""
        self.idle: asyncio.TimerHandle | None = None
        self._wire = Wire()
        self._client: Client | None = None
        self._refusal = Failure("unreachable", f"the connection to {target.label} was closed")
        self._settled = asyncio.Event()
        self._scope = anyio.CancelScope()
        self._task = asyncio.create_task(self._hold())

    @property
    def usable(self) -> bool:
        died = self._client and self._wire.child and not self._wire.child.running
        return not (self.spent or died)

    def close(self) -> None:
        self.spent = True
        self._scope.cancel()

    async def _hold(self) -> None:
        with self._scope:
            # Some servers of the handshake revisions exit when they are first asked anything else.
            if await self._open("auto") and self.target.url is None:
                await self._open("legacy")
        self.spent = True
        self._settled.set()

    async def _open(self, mode: str) -> bool:
        """Stay connected until closed. True means that the server hung up on our greeting."""
        target, greeting = self.target, Attempt(_GREETING_BYTES)
        ATTEMPT.set(greeting)
        self._wire = Wire({greeting})
        transport = over_http(target) if target.url else over_stdio(target, self._wire)
        us = Implementation(name="taikit", version=__version__)
        try:
            # With no callbacks, the SDK offers neither sampling nor elicitation, and refuses requests for them.
            async with Client(transport, mode=mode, client_info=us, cache=None, validate_tool_results=False) as client:
                self._wire.attempts.clear()
                self._client = client
                self._settled.set()
                await anyio.sleep_forever()
        except Exception as raised:
            error = _first(raised)
            self._refusal = self._not_opened(error, greeting)
            return self._client is None and isinstance(error, ConnectionClosedError)
        return False

    def _not_opened(self, error: BaseException, greeting: Attempt) -> Failure:
        if isinstance(error, Failure):
            return error
        if greeting.status in (401, 403):
            return self._unauthorized(greeting)
        last_lines = self._wire.stderr.decode(errors="replace").strip().splitlines()[-1:]
        reason = self.target.quote(last_lines[0]) if last_lines else self._describe(error, greeting)
        return Failure("unreachable", f"cannot connect to the MCP server {self.target.label}: {reason}")

    async def ask(self, request: Callable[[Client], Awaitable[T]], limit: int) -> T:
        await self._settled.wait()
        if self._client is None:
            raise Failure(self._refusal.code, self._refusal.message)
        attempt = Attempt(limit)
        ATTEMPT.set(attempt)
        self._wire.attempts.add(attempt)
        try:
            return await request(self._client)
        except Failure:
            raise
        except Exception as error:
            raise self._failed(_first(error), attempt) from None
        finally:
            self._wire.attempts.discard(attempt)

    def _failed(self, error: BaseException, attempt: Attempt) -> Failure | _Lost:
        label, reason = self.target.label, self._describe(error, attempt)
        if attempt.too_large:
            self.spent = True
            return Failure("too-large", f"the MCP server {label} sent more than the response cap allows")
        if attempt.status in (401, 403):
            return self._unauthorized(attempt)
        # A server that does not know the session has done nothing with the request.
        if not attempt.sent or isinstance(error, SessionNotFoundError):
            self.spent = True
            return _Lost(Failure("unreachable", f"cannot reach the MCP server {label}: {reason}"))
        if isinstance(error, ConnectionClosedError):
            self.spent = True
            return _Lost(Failure("broken", f"the MCP server {label} hung up, and the call may have run: {reason}"))
        failure = Failure("upstream", f"the MCP server {label} failed the request: {reason}")
        # Some servers say 400 for a session that they have forgotten.
        if attempt.status in (400, 404):
            self.spent = True
            return _Lost(failure)
        return failure

    def _unauthorized(self, attempt: Attempt) -> Failure:
        return Failure("unauthorized", f"the MCP server {self.target.label} refused access (HTTP {attempt.status})")

    def _describe(self, error: BaseException, attempt: Attempt) -> str:
        # The text of other errors may quote a header or an argument.
        reason = self.target.quote(error.message) if isinstance(error, MCPError) else type(error).__name__
        return f"{reason} (HTTP {attempt.status})" if attempt.status >= 300 else reason


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


class Pool:
    def __init__(self) -> None:
        self._current: dict[Target, _Connection] = {}
        self._open: set[_Connection] = set()
        self._closed = False

    async def ask(
        self, target: Target, request: Callable[[Client], Awaitable[T]], *, timeout: float, limit: int, repeatable: bool
    ) -> T:
        try:
            with anyio.fail_after(timeout):
                try:
                    return await self._ask_once(target, request, limit)
                except _Lost as lost:
                    first = lost.failure
                if first.code != "unreachable" and not repeatable:
                    raise first
                try:
                    return await self._ask_once(target, request, limit)
                except _Lost as lost:
                    second = lost.failure
                except Failure as failure:
                    second = failure
                # That the second try never left says nothing of the first.
                raise first if second.code == "unreachable" and first.code != "unreachable" else second
        except TimeoutError:
            raise Failure("timeout", f"the MCP server {target.label} did not answer in {timeout:g} s") from None

    async def _ask_once(self, target: Target, request: Callable[[Client], Awaitable[T]], limit: int) -> T:
        connection = self._connection(target)
        connection.users += 1
        if connection.idle:
            connection.idle.cancel()
        try:
            return await connection.ask(request, limit)
        except asyncio.CancelledError:
            # The server may be stuck, or still at work that nobody waits for.
            connection.spent = True
            raise
        finally:
            connection.users -= 1
            if connection.spent:
                self._retire(connection)
            elif not connection.users:
                connection.idle = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._retire, connection)

    def _connection(self, target: Target) -> _Connection:
        if self._closed:
            raise Failure("unreachable", "taikit is shutting down")
        if target in self._current and not self._current[target].usable:
            self.forget(target)
        if target not in self._current:
            self._current[target] = _Connection(target)
            self._open.add(self._current[target])
        return self._current[target]

    def _retire(self, connection: _Connection) -> None:
        connection.spent = True
        if self._current.get(connection.target) is connection:
            del self._current[connection.target]
        if not connection.users:
            connection.close()
            self._open.discard(connection)

    def forget(self, target: Target) -> None:
        if target in self._current:
            self._retire(self._current[target])

    async def close(self) -> None:
        self._closed = True
        for connection in self._open:
            connection.close()
        if others := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(others)
