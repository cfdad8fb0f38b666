"""Answering one JSON-RPC message, from either transport and of either era. Nothing is kept between two."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

import taikit
from taikit.core.errors import TaikitError
from taikit.mcp import mirrors
from taikit.mcp.protocol import (
    BATCHING,
    CAPABILITIES_KEY,
    HANDSHAKE,
    INVALID_PARAMS,
    INVALID_REQUEST,
    METHOD_NOT_FOUND,
    SERVER_KEY,
    STATELESS,
    UNSUPPORTED_VERSION,
    VERSION_KEY,
    VERSIONS,
    RpcError,
    id_of,
)

if TYPE_CHECKING:
    from taikit.context import Context, Progress

MAX_BATCH = 32
CACHE_MS = 30_000
PROGRESS_EVERY = 0.02
# An upstream's reports come in a bunch when the machine is busy, and a few steps should all be shown.
PROGRESS_BURST = 10

INSTRUCTIONS = (
    "taikit knows what depends on what on these systems, and guards the tools that change them. Use those of the"
    " following that you are offered. Start with `brief`. Before you stop, remove, rename or move anything, call"
    " `impact` on it, and go ahead only if meta.verdict is `clear`. Look things up with `recall`. Record what you"
    " learn with `facts_add`, and what you did with `sessions_add`. If a call waits for approval, tell the user where"
    " to decide it, and never approve it yourself."
)

_INFO = {"name": "taikit", "version": taikit.__version__}
_CAPABILITIES = {"tools": {"listChanged": False}}
_COMPLETE = {"resultType": "complete", "_meta": {SERVER_KEY: _INFO}}

Message = dict[str, Any]


class Transport(Struct):
    """What HTTP or stdio adds to a message."""

    context: Callable[[], Context]
    """Who is calling. A handshake does not ask, so it needs no database."""
    headers: mirrors.Headers | None = None
    notify: Callable[[Message], object] | None = None

    @property
    def version(self) -> str:
        """The revision that the header names. The one that has batches has no such header."""
        return (self.headers or {}).get("protocol-version") or BATCHING


def answer(transport: Transport, message: Any) -> tuple[int, Any]:
    """The HTTP status and the reply, which is None if the message wants none."""
    return (_batch if isinstance(message, list) else _single)(transport, message)


def _single(transport: Transport, message: Any) -> tuple[int, Any]:
    request_id = id_of(message)
    try:
        if not _is_request(message):
            _require_spoken(transport.version)
            return 202, None
        return 200, {"jsonrpc": "2.0", "id": request_id, "result": _result(transport, message)}
    except RpcError as error:
        return error.status, error.reply(request_id)


def _batch(transport: Transport, messages: list[Any]) -> tuple[int, Any]:
    if transport.version != BATCHING or not 0 < len(messages) <= MAX_BATCH:
        told = f"only revision {BATCHING} has batches, of up to {MAX_BATCH} messages"
        return 400, RpcError(INVALID_REQUEST, told).reply()
    replies = list(filter(None, (_part(replace(transport, notify=None), each) for each in messages)))
    return (200, replies) if replies else (202, None)


def _part(transport: Transport, message: Any) -> Any:
    """A refusal of one part must not hide what the others have done."""
    try:
        return _single(transport, message)[1]
    except TaikitError as error:
        return RpcError.of(error).reply(id_of(message))


def _is_request(message: Any) -> bool:
    if isinstance(message, dict) and message.get("jsonrpc") == "2.0":
        if isinstance(message.get("method"), str):
            if "id" not in message or id_of(message) is not None:
                return "id" in message
        elif "method" not in message and ("result" in message or "error" in message):
            return False
    raise RpcError(INVALID_REQUEST, "a request needs jsonrpc 2.0, a method, and an id that is a string or an integer")


def _result(transport: Transport, request: Message) -> Message:
    method, params = request["method"], _object(request, "params")
    meta = _object(params, "_meta")
    is_stateless = _is_stateless(transport, method, params, meta)
    if method == "tools/call":
        result = _call(transport, params, meta, is_stateless)
    elif method == "tools/list":
        result = _list(transport, params) | ({"ttlMs": CACHE_MS, "cacheScope": "private"} if is_stateless else {})
    elif method == "server/discover" and is_stateless:
        result = {"supportedVersions": VERSIONS, "capabilities": _CAPABILITIES, "instructions": INSTRUCTIONS}
        result |= {"ttlMs": CACHE_MS, "cacheScope": "public"}
    elif method == "initialize" and not is_stateless:
        result = _initialize(params)
    elif method == "ping" and not is_stateless:
        result = {}
    else:
        # To a client of the handshake's era, a 404 says that its session has ended.
        raise RpcError(METHOD_NOT_FOUND, "taikit has no such method", status=404 if is_stateless else 200)
    return result | _COMPLETE if is_stateless else result


def _is_stateless(transport: Transport, method: str, params: Message, meta: Message) -> bool:
    """Also refuses a request that is not whole for its era."""
    headers = transport.headers
    if VERSION_KEY not in meta and transport.version != STATELESS and method != "server/discover":
        if method != "initialize":
            _require_spoken(transport.version)
        return False
    version = meta.get(VERSION_KEY)
    if not isinstance(version, str) or not isinstance(meta.get(CAPABILITIES_KEY), dict):
        raise RpcError(INVALID_PARAMS, f"params._meta needs {VERSION_KEY} and {CAPABILITIES_KEY}")
    if headers is not None:
        mirrors.require(headers, "protocol-version", version)
    _require_spoken(version)
    if headers is not None and version == STATELESS:
        mirrors.require(headers, "method", method)
        if method == "tools/call" and isinstance(params.get("name"), str):
            mirrors.require(headers, "name", params["name"])
    return version == STATELESS or method == "server/discover"


def _require_spoken(version: str) -> None:
    if version not in VERSIONS:
        data = {"supported": VERSIONS, "requested": version[:64]}
        raise RpcError(UNSUPPORTED_VERSION, f"taikit speaks the revisions {', '.join(VERSIONS)}", data=data)


def _initialize(params: Message) -> Message:
    wanted = params.get("protocolVersion")
    if not isinstance(wanted, str):
        raise RpcError(INVALID_PARAMS, "params.protocolVersion is required")
    version = wanted if wanted in HANDSHAKE else HANDSHAKE[0]
    return {
        "protocolVersion": version,
        "capabilities": _CAPABILITIES,
        "serverInfo": _INFO,
        "instructions": INSTRUCTIONS,
    }


def _list(transport: Transport, params: Message) -> Message:
    from taikit.mcp import offer

    if params.get("cursor"):
        raise RpcError(INVALID_PARAMS, "the list is one page, and has no cursor", status=200)
    return {"tools": offer.listing(transport.context())}


def _call(transport: Transport, params: Message, meta: Message, is_stateless: bool) -> Message:
    from taikit.mcp import calling

    name, args, ctx = params.get("name"), _object(params, "arguments", status=200), transport.context()
    if not isinstance(name, str):
        raise RpcError(INVALID_PARAMS, "params.name is required", status=200)
    if transport.notify and type(meta.get("progressToken")) in (str, int):
        ctx = replace(ctx, progress=_reporting(transport.notify, meta["progressToken"]))
    return calling.call(ctx, name, args, transport.headers if is_stateless else None)


def _reporting(notify: Callable[[Message], object], token: str | int) -> Progress:
    reached, told, told_at = -1.0, 0, 0.0

    def report(label: str, done: float, total: float) -> None:
        nonlocal reached, told, told_at
        # Progress may only rise, and the stages of one call each count from zero.
        if done > reached and (told < PROGRESS_BURST or time.monotonic() - told_at > PROGRESS_EVERY):
            reached, told, told_at = done, told + 1, time.monotonic()
            params = {"progressToken": token, "progress": done} | ({"total": total} if total else {})
            notify({"jsonrpc": "2.0", "method": "notifications/progress", "params": params})

    return report


def _object(parent: Message, name: str, status: int = 400) -> Message:
    found = parent.get(name)
    if found is None:
        return {}
    if not isinstance(found, dict):
        raise RpcError(INVALID_PARAMS, f"{name} must be an object", status=status)
    return found
