"""The revisions that are spoken, and JSON-RPC's failures."""

import re
from typing import Any

import msgspec

from taikit.core.errors import TaikitError

STATELESS = "2026-07-28"
BATCHING = "2025-03-26"
HANDSHAKE = ("2025-11-25", "2025-06-18", BATCHING)
VERSIONS = (STATELESS, *HANDSHAKE)

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
SERVER_KEY = "io.modelcontextprotocol/serverInfo"

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
HEADER_MISMATCH = -32020
UNSUPPORTED_VERSION = -32022

EDGE_BYTES = 1024

_SCALAR = rb'(?:"(?:[^"\\]|\\.)*"|[\w.+-]+)'
_MEMBER = rb'\s*"\w+"\s*:\s*%s\s*' % _SCALAR
_ID = rb'\s*"id"\s*:\s*(%s)\s*' % _SCALAR


class RpcError(Exception):
    """A fault of the protocol. A tool that fails gives a result instead, which the model can read."""

    def __init__(self, code: int, message: str, *, status: int = 400, data: Any = None) -> None:
        super().__init__(message)
        self.status = status
        self.error = {"code": code, "message": message} | ({} if data is None else {"data": data})

    @classmethod
    def of(cls, error: TaikitError) -> "RpcError":
        """The codes that JSON-RPC leaves free are taken from HTTP."""
        code = {400: PARSE_ERROR, 500: INTERNAL_ERROR}.get(error.status, error.status)
        return cls(code, error.message, status=error.status, data={"code": error.code, **error.details})

    def reply(self, request_id: Any = None) -> dict[str, Any]:
        return {"jsonrpc": "2.0", "id": request_id, "error": self.error}


def id_of(message: Any) -> str | int | None:
    found = message.get("id") if isinstance(message, dict) else None
    return found if type(found) in (str, int) else None


def id_in(raw: bytes) -> str | int | None:
    """That of a message which is refused unread. A client on stdio would wait for ever for a reply that lacks it.

    Only `params` is large or nested, so the id is among the plain members at one edge or the other.
    """
    found = re.match(rb"[^{[]*\{(?:%s,)*?%s[,}]" % (_MEMBER, _ID), raw[:EDGE_BYTES])
    found = found or re.search(rb",%s(?:,%s)*\}\s*\Z" % (_ID, _MEMBER), raw[-EDGE_BYTES:])
    try:
        return id_of({"id": msgspec.json.decode(found[1])}) if found else None
    except ValueError:
        return None
