"""How a client names itself at the token and revocation endpoints, and proves that."""

import base64
import hmac
from typing import Annotated
from urllib.parse import unquote_plus

from taikit.access import tokens
from taikit.context import Context
from taikit.core.fields import About, Header, Sent
from taikit.mcp.oauth import clients
from taikit.mcp.oauth.clients import StoredClient
from taikit.mcp.oauth.refusals import refusal, required, unproven


class FromClient(Sent, kw_only=True):
    client_id: Annotated[str | None, About("Unless it is sent by HTTP Basic.")] = None
    client_secret: Annotated[str | None, About("If it registered for one. In an exchange, an API key.")] = None
    authorization: Annotated[str, Header("Authorization", "HTTP Basic, with the client's id and any secret.")] = ""

    @property
    def is_basic(self) -> bool:
        return self.authorization.partition(" ")[0].lower() == "basic"

    @property
    def client(self) -> tuple[str | None, str | None]:
        if not self.is_basic:
            return self.client_id, self.client_secret
        encoded = self.authorization.partition(" ")[2]
        try:
            # A client that does not encode its id, as it should, may have an address for one, and no secret.
            name, _, secret = base64.b64decode(encoded.strip(), validate=True).decode().rpartition(":")
        except ValueError:
            raise unproven("the Authorization header is not valid HTTP Basic") from None
        name = name if "://" in name else unquote_plus(name)
        if self.client_id not in (None, name):
            raise refusal("invalid_request", "client_id differs from the one in the Authorization header")
        return name, unquote_plus(secret) or self.client_secret


def proven(ctx: Context, request: FromClient) -> StoredClient:
    client_id, secret = request.client
    client = clients.get(ctx.db, required(client_id, "client_id"))
    if client is None:
        # RFC 6749 wants a 401 for whoever has used the Authorization header.
        unknown = "that client is not registered here"
        raise unproven(unknown) if request.is_basic else refusal("invalid_client", unknown)
    if secret and not client.secret_hash:
        raise unproven("that client was given no secret: send none")
    if client.secret_hash and not hmac.compare_digest(tokens.digest(secret or ""), client.secret_hash):
        raise unproven("the client's secret is missing or wrong")
    return client
