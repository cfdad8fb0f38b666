"""Sending a call to its source. Only the guard does this."""

from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from taikit.context import Context, no_progress
from taikit.core.errors import missing_extra
from taikit.core.late import base64, parse
from taikit.core.outbound import Limits, NoReply, Outbound
from taikit.tools.definition import Failure
from taikit.tools.sources import Source
from taikit.tools.stored import StoredTool

if TYPE_CHECKING:
    from taikit.tools.mcp_client import McpClients, Target
    from taikit.tools.openapi.request import HttpRequest

MASK = "********"
# A shorter secret would be found all over a reply that does not repeat it.
MIN_MASKED = 6


class Credential(Struct, frozen=True):
    """A secret, and where in a call it goes."""

    placement: str
    """`bearer`, `basic`, or one of `header`, `query`, `cookie` and `env`, a colon, and a name."""
    secret: str

    def __repr__(self) -> str:
        return f"Credential({self.placement})"

    def at(self, place: str) -> dict[str, str]:
        kind, _, name = self.placement.partition(":")
        if place == "header" and kind in ("bearer", "basic"):
            return {"Authorization": f"Bearer {self.secret}" if kind == "bearer" else f"Basic {self._base64}"}
        return {name: self.secret} if kind == place else {}

    def hidden_in(self, value: Any) -> Any:
        """An upstream may repeat what it was sent."""
        text = before = msgspec.json.encode(value)
        for form in self._forms:
            text = text.replace(msgspec.json.encode(form)[1:-1], MASK.encode())
        try:
            return value if text == before else msgspec.json.decode(text)
        except ValueError:
            return MASK

    def hidden_in_bytes(self, body: bytes) -> bytes:
        """For a reply that may go on as base64."""
        for form in self._forms:
            body = body.replace(form.encode(), MASK.encode())
        return body

    @property
    def _forms(self) -> list[str]:
        password = self.secret.partition(":")[2] if self.placement == "basic" else ""
        parts = [part for part in (self.secret, password) if len(part) >= MIN_MASKED]
        return [self._base64, *(form for part in parts for form in (part, parse.quote(part, safe="")))] if parts else []

    @property
    def _base64(self) -> str:
        return base64.b64encode(self.secret.encode()).decode()


def prepare(tool: StoredTool, args: dict[str, Any]) -> Any:
    """What would be sent, or Invalid if the arguments cannot be."""
    tool.check(args)
    if tool.source.kind == "openapi":
        from taikit.tools.openapi.request import build_request

        return build_request(tool.draft.binding, args)
    if tool.source.kind == "command":
        from taikit.tools.command import command_line

        return command_line(tool.source.command, args)
    return args


def send(ctx: Context, tool: StoredTool, args: dict[str, Any], prepared: Any, credential: Credential | None) -> Any:
    """Gives the output, or raises Failure. Neither holds the credential."""
    source = tool.source
    try:
        if source.kind == "openapi":
            output = _over_http(ctx, tool, prepared, credential)
        elif source.kind == "mcp":
            clients, target = mcp_target(ctx, source, credential)
            bounds: dict[str, Any] = {"timeout": source.timeout, "max_bytes": source.max_bytes}
            bounds["progress"] = ctx.progress if ctx.caller.door == "mcp" and ctx.progress is not no_progress else None
            output = clients.call(target, tool.draft.name, args, repeatable=tool.risk == "read", **bounds)
        else:
            from taikit.tools.command import run

            env = credential.at("env") if credential else {}
            output = run(
                source.command, args, cwd=source.cwd, env=env, timeout=source.timeout, max_bytes=source.max_bytes
            )
    except Failure as failure:
        if credential is None:
            raise
        raise Failure(
            failure.code, credential.hidden_in(failure.message), credential.hidden_in(failure.output)
        ) from None
    return credential.hidden_in(output) if credential else output


def mcp_target(ctx: Context, source: Source, credential: Credential | None) -> "tuple[McpClients, Target]":
    try:
        from taikit.tools.mcp_client import McpClients, Target
    except ImportError:
        raise missing_extra("mcp", "mcp") from None
    url, headers = with_credential(source.url or "", {}, credential)
    env = credential.at("env") if credential else {}
    target = Target(
        url=source.url and url,
        command=tuple(source.command),
        cwd=source.cwd,
        env=tuple(env.items()),
        headers=tuple(headers.items()),
    )
    return ctx.resources.get(McpClients), target


def with_credential(url: str, headers: dict[str, str], credential: Credential | None) -> tuple[str, dict[str, str]]:
    if credential is None:
        return url, headers
    ours = credential.at("header")
    headers = {name: value for name, value in headers.items() if name.lower() not in map(str.lower, ours)} | ours
    for name, value in credential.at("cookie").items():
        headers["Cookie"] = "; ".join(filter(None, [f"{name}={value}", headers.get("Cookie")]))
    if query := credential.at("query"):
        url += ("&" if "?" in url else "?") + parse.urlencode(query, quote_via=parse.quote)
    return url, headers


def _over_http(ctx: Context, tool: StoredTool, request: "HttpRequest", credential: Credential | None) -> Any:
    from taikit.tools.openapi.response import read_response

    source = tool.source
    limits = Limits(source.timeout, source.max_bytes, source.public_only, redirects=True, once=tool.risk != "read")
    url, headers = with_credential((source.url or "") + request.target, request.headers, credential)
    try:
        reply = ctx.resources.get(Outbound).send(request.method, url, headers, request.body, limits)
    except NoReply as error:
        raise Failure(error.why, error.message) from None
    body = credential.hidden_in_bytes(reply.body) if credential else reply.body
    output = read_response(reply.headers.get("content-type", ""), body)
    if not 200 <= reply.status < 300:
        raise Failure(
            "unauthorized" if reply.status == 401 else "upstream", f"{source.name} answered {reply.status}", output
        )
    return output
