"""Sending a call to its source. Only the guard does this."""

from typing import TYPE_CHECKING, Any

from taikit.context import Context, no_progress
from taikit.core.errors import missing_extra
from taikit.core.outbound import Limits, NoReply, Outbound
from taikit.tools.credential import Credential, with_credential
from taikit.tools.definition import Failure
from taikit.tools.sources import Source
from taikit.tools.stored import StoredTool

if TYPE_CHECKING:
    from taikit.tools.mcp_client import McpClients, Target
    from taikit.tools.openapi.request import HttpRequest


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
    try:
        output = _send(ctx, tool, args, prepared, credential)
    except Failure as failure:
        if credential is None:
            raise
        message, output = credential.hidden_in(failure.message), credential.hidden_in(failure.output)
        raise Failure(failure.code, message, output) from None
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


def _send(ctx: Context, tool: StoredTool, args: dict[str, Any], prepared: Any, credential: Credential | None) -> Any:
    source = tool.source
    if source.kind == "openapi":
        return _over_http(ctx, tool, prepared, credential)
    bounds: dict[str, Any] = {"timeout": source.timeout, "max_bytes": source.max_bytes}
    if source.kind == "mcp":
        clients, target = mcp_target(ctx, source, credential)
        progress = ctx.progress if ctx.caller.door == "mcp" and ctx.progress is not no_progress else None
        return clients.call(target, tool.draft.name, args, repeatable=tool.risk == "read", progress=progress, **bounds)
    from taikit.tools.command import run

    return run(source.command, args, cwd=source.cwd, env=credential.at("env") if credential else {}, **bounds)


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
