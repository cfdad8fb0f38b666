"""The client's side of OAuth 2: the code flow with PKCE, and refresh."""

import time
from urllib.parse import parse_qsl, quote, urlencode

import msgspec
from msgspec import Struct

from taikit.access import tokens
from taikit.access.tokens import Token
from taikit.connections import cipher, connectors, stored
from taikit.connections.connectors import Connector
from taikit.connections.stored import Secrets, StoredConnection
from taikit.context import Context
from taikit.core.clock import SLACK, now
from taikit.core.errors import Upstream
from taikit.core.late import base64, hmac
from taikit.core.outbound import Limits, Outbound, basic_auth
from taikit.core.pkce import challenge_of
from taikit.core.settings import MIB, Settings
from taikit.tools.sources import Source

CALLBACK = "/api/connections/callback"
CONSENT_SECONDS = 600
TIMEOUT = 15
# An access token that is about to end might do so on its way.
EARLY = 30


class Flow(Struct):
    """What a `state` stands for."""

    sub_services: list[str]
    scopes: list[str]
    redirect_uri: str
    callback_url: str | None
    recipient: str


class Rejected(Upstream):
    """The provider says that the code or the refresh token is no good."""


class _Granted(Struct):
    access_token: str = ""
    refresh_token: str | None = None
    expires_in: float | None = None
    error: str | None = None


def begin(
    ctx: Context, source: Source, connection: StoredConnection, chosen: list[str], callback_url: str | None
) -> str:
    """Gives the address at which the person consents. Until they have, the connection stays as it is."""
    connector = connectors.get(ctx.db, source.name)
    flow = Flow(chosen, connector.scopes_for(source, chosen), ctx.public_url + CALLBACK, callback_url, source.recipient)
    tokens.retire(ctx.db, connection.id)
    state = tokens.issue(
        ctx.db, "state", Token(ctx.principal, connection.id, now() + CONSENT_SECONDS, 1, msgspec.to_builtins(flow))
    )
    query = {
        "response_type": "code",
        "client_id": connector.client_id,
        "redirect_uri": flow.redirect_uri,
        "state": state,
        "code_challenge": challenge_of(_verifier(ctx.settings, state)),
        "code_challenge_method": "S256",
    } | ({"scope": " ".join(flow.scopes)} if flow.scopes else {})
    url = connector.authorize_url or ""
    return url + ("&" if "?" in url else "?") + urlencode(query, quote_via=quote)


def redeem(ctx: Context, source: str, flow: Flow, state: str, code: str) -> Secrets:
    form = {"grant_type": "authorization_code", "code": code, "redirect_uri": flow.redirect_uri}
    secrets = _ask_for_token(ctx, source, form | {"code_verifier": _verifier(ctx.settings, state)})
    secrets.scopes = flow.scopes
    return secrets


def current(ctx: Context, source: Source, connection: StoredConnection, *, refused: str | None = None) -> str | None:
    """An access token that is still good and is not the `refused` one, or None if the person has to connect again.

    A refresh token may work only once, so of all processes one refreshes, and the others wait for it.
    """
    while True:
        secrets = connection.secrets(ctx.settings)
        is_good = secrets.access != refused and (secrets.expires_at or float("inf")) > now()
        if connection.status != "active" or is_good:
            return secrets.access if connection.status == "active" else None
        with ctx.db.transaction(durable=False):
            sql = "UPDATE connections SET refreshing_until = ? WHERE id = ? AND sealed = ?"
            sql += " AND refreshing_until NOT BETWEEN ? AND ?"
            until = now() + 2 * TIMEOUT
            is_ours = ctx.db.run(sql, until, connection.id, connection.sealed, now(), until + SLACK)
        if is_ours:
            return _refresh(ctx, source, connection, secrets)
        time.sleep(0.05)
        found = stored.select(ctx.db, "id = ?", connection.id)
        if not found:
            return None
        connection = found[0]


def _refresh(ctx: Context, source: Source, connection: StoredConnection, old: Secrets) -> str | None:
    was, new = connection.sealed, None
    try:
        if old.refresh:
            new = _ask_for_token(ctx, source.name, {"grant_type": "refresh_token", "refresh_token": old.refresh})
            new.refresh, new.scopes = new.refresh or old.refresh, old.scopes
            connection.activate(ctx.settings, source, "oauth2", new)
        else:
            connection.status = "expired"
    except Rejected:
        connection.status = "expired"
    finally:
        with ctx.db.transaction():
            # Unless it was deleted or connected again meanwhile.
            changes = {"sealed": connection.sealed, "status": connection.status, "refreshing_until": 0}
            ctx.db.update("connections", changes, id=connection.id, sealed=was)
    return new.access if new else None


def _ask_for_token(ctx: Context, source: str, form: dict[str, str]) -> Secrets:
    connector, secret = connectors.get(ctx.db, source), connectors.client_secret(ctx.db, ctx.settings, source)
    client = {"client_id": connector.client_id or ""}
    # Every server has to take HTTP Basic (RFC 6749, 2.3.1), and some take the secret only in the form.
    basic = basic_auth(f"{quote(client['client_id'], safe='')}:{quote(secret, safe='')}") if secret else {}
    status, granted = _post(ctx, connector, form | client, basic)
    if secret and (status == 401 or granted.error == "invalid_client"):
        status, granted = _post(ctx, connector, form | client | {"client_secret": secret}, {})
    if status == 200 and granted.access_token.isascii() and granted.access_token.isprintable() and granted.access_token:
        lifetime = granted.expires_in
        return Secrets(
            granted.access_token,
            granted.refresh_token,
            now() + lifetime - min(EARLY, lifetime / 2) if lifetime else None,
        )
    if granted.error in ("invalid_grant", "bad_refresh_token", "bad_verification_code"):
        raise Rejected(f"the provider of {source} refused the grant: connect again")
    raise Upstream(f"the provider of {source} answered {status} with no token: check its client and tokenUrl")


def _post(ctx: Context, connector: Connector, form: dict[str, str], more: dict[str, str]) -> tuple[int, _Granted]:
    headers = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"} | more
    body, limits = urlencode(form).encode(), Limits(TIMEOUT, MIB, connector.public_only)
    reply = ctx.resources.get(Outbound).ask("POST", connector.token_url or "", headers, body, limits)
    try:
        is_form = "urlencoded" in reply.headers.get("content-type", "")
        fields = dict(parse_qsl(reply.body.decode())) if is_form else msgspec.json.decode(reply.body)
        return reply.status, msgspec.convert(fields, _Granted, strict=False)
    except (ValueError, RecursionError):
        return reply.status, _Granted()


def _verifier(settings: Settings, state: str) -> str:
    """Made from the state under our key, so that it is stored nowhere."""
    digest = hmac.digest(cipher.key_for(settings, "pkce"), state.encode(), "sha256")
    return base64.urlsafe_b64encode(digest).rstrip(b"=").decode()
