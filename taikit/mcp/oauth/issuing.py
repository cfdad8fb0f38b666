"""Codes, access tokens and refresh tokens. All are in the family of the key that consented, and end with it."""

from typing import Any

import msgspec
from msgspec import Struct

from taikit.access import credentials, tokens
from taikit.access.tokens import Token
from taikit.context import Context
from taikit.core.clock import now
from taikit.core.outbound import origin_of
from taikit.guard.withdrawal import withdraw_consent
from taikit.mcp import addresses, servers
from taikit.mcp.oauth import clients
from taikit.mcp.oauth.refusals import refusal
from taikit.mcp.oauth.scopes import Scope
from taikit.store.database import Database

CODE_SECONDS = 60
ACCESS_SECONDS = 3600
REFRESH_SECONDS = 30 * 86_400


class Consent(Struct):
    """What a principal has let a client do."""

    principal: str
    client: str
    chain: str
    scope: Scope
    server: str
    """The slug of the only sub-server that it holds for; empty for the door and all of them."""
    expires_at: float | None = None

    @classmethod
    def of(cls, token: Token) -> "Consent":
        scope = Scope(token.details["role"] == "editor", tuple(token.details["lanes"]))
        return cls(
            token.principal_id, token.via or "", token.chain or "", scope, token.details["server"], token.expires_at
        )


def issue(ctx: Context, kind: tokens.Kind, consent: Consent, lifetime: float, **more: Any) -> tuple[str, float]:
    """On the strength of the caller's credential."""
    details = {"role": consent.scope.role, "lanes": consent.scope.lanes, "server": consent.server, **more}
    return credentials.issue_under(
        ctx, kind, consent.principal, lifetime, via=consent.client, chain=consent.chain, **details
    )


def token_reply(ctx: Context, consent: Consent, *, renewing: Consent | None) -> dict[str, Any]:
    """With `renewing`, a refresh token for that too."""
    client, issued_at = clients.get(ctx.db, consent.client), now()
    access, expires_at = issue(ctx, "access", consent, ACCESS_SECONDS, name=client and client.name)
    lifetime = min(ACCESS_SECONDS, round(expires_at - issued_at))
    reply = {"access_token": access, "token_type": "Bearer", "expires_in": lifetime, "scope": str(consent.scope)}
    if renewing:
        reply["refresh_token"] = issue(ctx, "refresh", renewing, REFRESH_SECONDS)[0]
    return reply


def server_named(ctx: Context, resources: list[str]) -> str | None:
    """The slug that `resource` names, "" for the whole door, or None if it was left out."""
    slugs, ours = set[str | None](), origin_of(ctx.settings.public_url)
    for resource in resources:
        path = "/" + "".join(resource.split("/", 3)[3:])
        slugs.add(
            addresses.slug_at(ctx.settings, path) if origin_of(resource) == ours and "#" not in resource else None
        )
    if None in slugs or len(slugs) > 1 or any(slug and not servers.get(ctx.db, slug) for slug in slugs):
        raise refusal("invalid_target", f"resource must be {addresses.url(ctx.settings)}, or one of its sub-servers")
    return next(iter(slugs), None)


def end(db: Database, consent: Consent) -> None:
    """With a principal's last consent to a client, all goes that the client was granted, or is waiting for."""
    tokens.end_chain(db, consent.chain)
    working = "SELECT 1 FROM tokens WHERE principal_id = ? AND via = ? AND expires_at > ? AND coalesce(uses, 1) > 0"
    if not db.row(working, consent.principal, consent.client, now()):
        withdraw_consent(db, consent.client, consent.principal)


def consents(db: Database) -> list[Consent]:
    """Each consent that has a working token, once."""
    sql = "SELECT principal_id, family, expires_at, uses, details, via, chain FROM tokens WHERE chain IS NOT NULL"
    sql += " AND via IS NOT NULL"
    rows = db.rows(f"{sql} AND expires_at > ? AND coalesce(uses, 1) > 0 ORDER BY expires_at", now())
    found = (Token(row[0], row[1], row[2], row[3], msgspec.json.decode(row[4]), row[5], row[6]) for row in rows)
    return list({token.chain: Consent.of(token) for token in found}.values())
