"""Answering MCP by passing each message on to a server."""

from typing import Any

import msgspec

from taikit.core.errors import Reloading, Unavailable
from taikit.core.patience import past_reloads
from taikit.core.settings import Settings
from taikit.mcp import addresses, mirrors
from taikit.mcp.protocol import HEADER_MISMATCH, VERSION_KEY, id_of
from taikit.remote import Remote
from taikit.server.mcp_stdio import Send


class Bridge:
    def __init__(self, settings: Settings, slug: str | None) -> None:
        self._remote = Remote(settings.url or "", settings.api_key, settings.request_timeout)
        self._path = addresses.path(slug)
        self._schemas: dict[str, Any] = {}

    def answer(self, message: Any, send: Send) -> None:
        reply = self._passed_on(message)
        if isinstance(reply, dict) and reply.get("error", {}).get("code") == HEADER_MISMATCH:
            # A client need not list the tools first, and their schemas say which headers the server wants.
            self._passed_on(message | {"method": "tools/list", "params": {"_meta": message["params"]["_meta"]}})
            reply = self._passed_on(message)
        if reply is None:
            return
        if isinstance(reply, dict) and reply.get("id") is None and isinstance(message, dict):
            # A notification is never answered, and a refusal of what was too large to read lacks its id.
            if "id" not in message and "method" in message:
                return
            reply["id"] = id_of(message)
        send(reply)

    def close(self) -> None:
        self._remote.close()

    def _passed_on(self, message: Any) -> Any:
        reply = past_reloads(lambda: self._exchange(message))
        listed = reply.get("result", {}).get("tools", ()) if isinstance(reply, dict) else ()
        self._schemas |= {tool["name"]: tool["inputSchema"] for tool in listed}
        return reply

    def _exchange(self, message: Any) -> Any:
        answered = self._remote.post(self._path, self._headers(message), msgspec.json.encode(message))
        if answered.status == 202:
            return None
        try:
            reply = msgspec.json.decode(answered.body, type=dict[str, Any] | list[Any])
        except (ValueError, RecursionError):
            reply = {}
        if isinstance(reply, dict) and "jsonrpc" not in reply:
            raise Unavailable(f"{self._remote.url} answered {answered.status}, but not as MCP does: check the address")
        if answered.status == 503 and isinstance(message, dict) and b'"reloading":true' in answered.body:
            raise Reloading
        return reply

    def _headers(self, message: Any) -> dict[str, str]:
        """Those that the stateless revision wants beside the body."""
        try:
            params = message["params"]
            repeated = {"protocol-version": params["_meta"][VERSION_KEY], "method": message["method"]}
            if isinstance(name := params.get("name"), str):
                repeated |= {"name": name} | dict(
                    mirrors.mirrored(self._schemas.get(name, {}), params.get("arguments"))
                )
        except (KeyError, TypeError):
            return {}
        return {f"Mcp-{name}": mirrors.encoded(value) for name, value in repeated.items() if value is not None}
