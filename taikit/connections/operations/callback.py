"""Where a provider sends a person back to."""

from typing import Annotated

import msgspec
from msgspec.structs import replace

from taikit.access import tokens
from taikit.audit import trail
from taikit.connections import oauth, stored
from taikit.connections.fields import SecretText
from taikit.context import Context
from taikit.core.errors import Unauthorized, Upstream
from taikit.core.fields import Option, Request
from taikit.core.operation import Content, operation
from taikit.tools import sources


class Callback(Request, kw_only=True, forbid_unknown_fields=False):
    """A provider may add parameters of its own."""

    state: Annotated[SecretText, Option("As it was sent.")]
    code: Annotated[SecretText | None, Option("Unless the person declined.")] = None


@operation(
    "connections.callback",
    f"GET {oauth.CALLBACK}",
    needs=None,
    mutates=True,
    http_only=True,
    batched=True,
    redirects=True,
    media_type="text/plain",
)
def callback(ctx: Context, request: Callback) -> Content:
    """Receive a person back from a provider, and send them on to the callbackUrl with `connection` and `status`.

    Example: curl -L "$REDIRECT_URL"
    """
    with ctx.db.transaction():
        state = tokens.spend(ctx.db, "state", request.state)
    found = stored.select(ctx.db, "id = ?", state.family) if state else []
    if not state or not found:
        raise Unauthorized("that attempt to connect is used, expired or unknown: start again")
    ctx.caller, ctx.target = replace(ctx.caller, principal=state.principal_id, credential="link"), state.family
    flow, secrets, told = msgspec.convert(state.details, oauth.Flow), None, "the provider did not give its consent"
    try:
        secrets = oauth.redeem(ctx, found[0].source, flow, request.state, request.code) if request.code else None
    except Upstream as error:
        told = error.message
    with trail.change(ctx):
        for connection in stored.select(ctx.db, "id = ?", state.family):
            source = sources.find(ctx.db, connection.source)
            if secrets and source.recipient == flow.recipient:
                connection.activate(ctx.settings, source, "oauth2", secrets)
                connection.sub_services, told = flow.sub_services, ""
            elif not connection.sealed:
                connection.status = "failed"
            stored.save(ctx.db, connection)
    text = f"It is not connected: {told}.\n" if told else "It is connected. You can close this page.\n"
    if flow.callback_url is None:
        return Content(text.encode(), "text/plain; charset=utf-8")
    return Content.redirect(flow.callback_url, {"connection": state.family, "status": "failed" if told else "active"})
