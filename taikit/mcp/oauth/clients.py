"""OAuth clients: those that registered here, and those that a metadata document describes."""

import re
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from taikit.access import rates
from taikit.context import Context
from taikit.core.clock import now
from taikit.core.documents import parse_body
from taikit.core.errors import Malformed
from taikit.mcp.oauth import redirects
from taikit.mcp.oauth.refusals import refusal
from taikit.store.database import Database, Row, as_text

CODE, REFRESH = "authorization_code", "refresh_token"
PUBLIC = "none"
AUTH_METHODS = [PUBLIC, "client_secret_basic", "client_secret_post"]

ARRIVAL_RATE = "120/m"
MAX_UNUSED = 5000
MAX_NAME = 100
MAX_DOCUMENT_BYTES = 64 * 1024
FETCH_SECONDS = 5
KEEP_SECONDS, LONGEST_KEPT = 300, 86_400

_SELECT = "SELECT body, id, secret_hash, fresh_until, created_at, consented_at FROM mcp_clients"


class Metadata(Struct, kw_only=True):
    """What a client says of itself."""

    redirect_uris: Annotated[list[str], Meta(min_length=1, max_length=20)]
    client_name: str | None = None
    grant_types: list[str] | None = None
    response_types: list[str] | None = None
    token_endpoint_auth_method: str | None = None


class _Document(Metadata, kw_only=True):
    client_id: str
    token_endpoint_auth_methods_supported: list[str] = []


class StoredClient(Struct):
    metadata: Metadata
    id: str
    secret_hash: str | None = None
    fresh_until: float | None = None
    """Set for one that a document describes."""
    created_at: float = msgspec.field(default_factory=now)
    consented_at: float | None = None

    @property
    def name(self) -> str:
        return self.metadata.client_name or "An unnamed client"

    @property
    def refreshes(self) -> bool:
        return REFRESH in (self.metadata.grant_types or ())


def get(db: Database, client_id: str) -> StoredClient | None:
    row = db.row(f"{_SELECT} WHERE id = ?", client_id) if client_id.isascii() and client_id.isprintable() else None
    return _from_row(row) if row else None


def every(db: Database) -> list[StoredClient]:
    return list(map(_from_row, db.rows(f"{_SELECT} ORDER BY created_at")))


def resolve(ctx: Context, client_id: str) -> StoredClient:
    """A document is fetched when the stored copy is no longer fresh."""
    client = get(ctx.db, client_id)
    if client_id.startswith("https://") and (client is None or (client.fresh_until or 0) <= now()):
        client = _fetched(ctx, client_id, client)
    if client is None:
        raise refusal(
            "invalid_client", "that client is not registered here: remove the server from it, and add it again"
        )
    return client


def admit(ctx: Context) -> None:
    """Anyone may bring a client, so each address has a rate."""
    rates.spend(ctx.db, f"clients {ctx.caller.address}", ARRIVAL_RATE, "too many clients have come from this address")


def save(db: Database, client: StoredClient) -> None:
    values = {name: getattr(client, name) for name in client.__struct_fields__[1:]} | {"body": as_text(client.metadata)}
    with db.transaction():
        if not db.update("mcp_clients", values, id=client.id):
            db.insert("mcp_clients", values)
            newest = "SELECT created_at FROM mcp_clients WHERE consented_at IS NULL ORDER BY created_at DESC"
            sql = f"DELETE FROM mcp_clients WHERE consented_at IS NULL AND created_at <= ({newest} LIMIT 1 OFFSET ?)"
            db.run(sql, MAX_UNUSED)


def read(raw: bytes, kind: type[Metadata] = Metadata) -> Metadata:
    """What is kept of it: only what taikit supports."""
    try:
        said = msgspec.convert(parse_body(raw, 16), kind)
    except Malformed:
        raise refusal("invalid_client_metadata", "the client's metadata is not JSON") from None
    except msgspec.ValidationError as error:
        code = "invalid_redirect_uri" if "redirect_uris" in str(error) else "invalid_client_metadata"
        raise refusal(code, f"the client's metadata is not valid: {error}") from None
    if not all(map(redirects.is_allowed, said.redirect_uris)):
        rule = "https, http on loopback, or an application's own scheme, with no fragment"
        raise refusal("invalid_redirect_uri", f"each redirect URI must be {rule}")
    grants = [CODE, REFRESH] if said.grant_types is None else said.grant_types
    if CODE not in grants or "code" not in (said.response_types or ["code"]):
        raise refusal("invalid_client_metadata", f"a client needs the grant type {CODE}, and the response type code")
    said.grant_types, said.response_types = [at for at in (CODE, REFRESH) if at in grants], ["code"]
    said.token_endpoint_auth_method = said.token_endpoint_auth_method or PUBLIC
    said.client_name = plain_name(said.client_name or "") or None
    return said


def plain_name(name: str) -> str:
    """Without what could hide or reorder the text around it."""
    return " ".join("".join(at if at.isprintable() else " " for at in name[: 4 * MAX_NAME]).split())[:MAX_NAME]


def _fetched(ctx: Context, url: str, before: StoredClient | None) -> StoredClient:
    from taikit.core.outbound import Limits, NoReply, Outbound, origin_of

    path = re.fullmatch(r"https://[^/?#]+(/[^?#]+)(\?[^#]*)?", url) if redirects.is_allowed(url) else None
    if path is None or {".", ".."} & set(path[1].split("/")) or len(url) > 512:
        raise refusal(
            "invalid_client", "a client_id that is an address needs https and a path, and no user or fragment"
        )
    admit(ctx)
    is_listed = origin_of(url) in map(origin_of, ctx.settings.mcp_client_origins)
    limits = Limits(FETCH_SECONDS, MAX_DOCUMENT_BYTES, public_only=not is_listed)
    try:
        reply = ctx.resources.get(Outbound).send("GET", url, {"Accept": "application/json"}, None, limits)
    except NoReply:
        reply = None
    # Why it failed would tell a stranger which names and ports there are around us.
    if reply is None or reply.status != 200:
        raise refusal("invalid_client", "the client's metadata document could not be fetched from a public address")
    said = read(reply.body, _Document)
    assert isinstance(said, _Document)
    if said.client_id != url:
        raise refusal("invalid_client", "the client's metadata document gives another client_id than its own address")
    if PUBLIC not in (said.token_endpoint_auth_method, *said.token_endpoint_auth_methods_supported):
        raise refusal("invalid_client", f"a client with a metadata document needs the auth method {PUBLIC}")
    said.token_endpoint_auth_method = PUBLIC
    client = StoredClient(said, url, fresh_until=now() + _kept_for(reply.headers.get("cache-control", "")))
    client.created_at, client.consented_at = (before.created_at, before.consented_at) if before else (now(), None)
    save(ctx.db, client)
    return client


def _kept_for(cache_control: str) -> int:
    if re.search("no-store|no-cache", cache_control):
        return 0
    age = re.search(r"max-age=(\d{1,10})", cache_control)
    return min(int(age[1]), LONGEST_KEPT) if age else KEEP_SECONDS


def _from_row(row: Row) -> StoredClient:
    return StoredClient(msgspec.json.decode(row[0], type=Metadata), *row[1:])
