"""OAuth clients as they are stored, and what one may say of itself."""

from typing import Annotated, TypeVar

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

UNNAMED = "An unnamed client"

ARRIVAL_RATE = "120/m"
MAX_UNUSED = 5000
MAX_NAME = 100

_SELECT = "SELECT body, id, secret_hash, fresh_until, created_at, consented_at FROM mcp_clients"


class Metadata(Struct, kw_only=True):
    """What a client says of itself."""

    redirect_uris: Annotated[list[str], Meta(min_length=1, max_length=20)]
    client_name: str | None = None
    grant_types: list[str] | None = None
    response_types: list[str] | None = None
    token_endpoint_auth_method: str | None = None


Said = TypeVar("Said", bound=Metadata)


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
        return self.metadata.client_name or UNNAMED

    @property
    def refreshes(self) -> bool:
        return REFRESH in (self.metadata.grant_types or ())


def get(db: Database, client_id: str) -> StoredClient | None:
    row = db.row(f"{_SELECT} WHERE id = ?", client_id) if client_id.isascii() and client_id.isprintable() else None
    return _from_row(row) if row else None


def every(db: Database) -> list[StoredClient]:
    return list(map(_from_row, db.rows(f"{_SELECT} ORDER BY created_at")))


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


def read(raw: bytes, kind: type[Said]) -> Said:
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


def _from_row(row: Row) -> StoredClient:
    return StoredClient(msgspec.json.decode(row[0], type=Metadata), *row[1:])
