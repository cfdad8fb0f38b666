"""Clients whose id is the address of a metadata document, and that need no registration."""

import re
from urllib.parse import unquote

from taikit.context import Context
from taikit.core.clock import now
from taikit.core.errors import Malformed
from taikit.mcp.oauth import clients, redirects
from taikit.mcp.oauth.clients import PUBLIC, Metadata, StoredClient
from taikit.mcp.oauth.refusals import refusal

MAX_DOCUMENT_BYTES = 64 * 1024
FETCH_SECONDS = 5
KEEP_SECONDS, LONGEST_KEPT = 300, 86_400


class _Document(Metadata, kw_only=True):
    client_id: str
    token_endpoint_auth_methods_supported: list[str] | None = None


def resolve(ctx: Context, client_id: str) -> StoredClient:
    """A document is fetched when the stored copy is no longer fresh."""
    client = clients.get(ctx.db, client_id)
    if client_id.startswith("https://") and (client is None or (client.fresh_until or 0) <= now()):
        client = _fetched(ctx, client_id, client)
    if client is None:
        raise refusal(
            "invalid_client", "that client is not registered here: remove the server from it, and add it again"
        )
    return client


def _fetched(ctx: Context, url: str, before: StoredClient | None) -> StoredClient:
    from taikit.core.outbound import Limits, NoReply, Outbound, origin_of

    path = re.fullmatch(r"https://[^/?#]+(/[^?#]+)(\?[^#]*)?", url) if redirects.is_allowed(url) else None
    if path is None or {".", ".."} & set(unquote(path[1]).split("/")) or len(url) > 512:
        raise refusal(
            "invalid_client", "a client_id that is an address needs https and a path, and no user or fragment"
        )
    clients.admit(ctx)
    is_listed = origin_of(url) in map(origin_of, ctx.settings.mcp_client_origins)
    limits = Limits(FETCH_SECONDS, MAX_DOCUMENT_BYTES, public_only=not is_listed)
    try:
        reply = ctx.resources.get(Outbound).send("GET", url, {"Accept": "application/json"}, None, limits)
    except NoReply:
        reply = None
    # Why it failed would tell a stranger which names and ports there are around us.
    if reply is None or reply.status != 200:
        raise refusal("invalid_client", "the client's metadata document could not be fetched from a public address")
    fresh_until = now() + _kept_for(reply.headers.get("cache-control", "").lower())
    client = StoredClient(_described(reply.body, url), url, fresh_until=fresh_until)
    if before:
        client.created_at, client.consented_at = before.created_at, before.consented_at
    clients.save(ctx.db, client)
    return client


def _described(raw: bytes, url: str) -> Metadata:
    try:
        said = clients.read(raw, _Document)
    except Malformed as error:
        raise refusal("invalid_client", error.message) from None
    if said.client_id != url:
        raise refusal("invalid_client", "the client's metadata document gives another client_id than its own address")
    if not said.client_name:
        raise refusal("invalid_client", "the client's metadata document needs a client_name")
    if PUBLIC not in (said.token_endpoint_auth_methods_supported or (said.token_endpoint_auth_method,)):
        raise refusal("invalid_client", f"a client with a metadata document needs the auth method {PUBLIC}")
    said.token_endpoint_auth_method = PUBLIC
    return said


def _kept_for(cache_control: str) -> int:
    if re.search("no-store|no-cache", cache_control):
        return 0
    age = re.search(r"max-age=(\d{1,10})", cache_control)
    return min(int(age[1]), LONGEST_KEPT) if age else KEEP_SECONDS
