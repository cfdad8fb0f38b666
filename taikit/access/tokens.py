"""Bearer secrets. Only a hash is stored. A family is a key's secrets, and all that was issued on their strength."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from taikit.core.clock import now
from taikit.core.late import hashlib, secrets
from taikit.store.database import Database, as_text

Kind = Literal[
    "key",
    "operator",
    "login",
    "token",
    "claim",
    "entry",
    "setup",
    "state",
    "form",
    "code",
    "access",
    "refresh",
    "client",
    "trigger",
    "ticket",
    "text",
    "identity",
]

PREFIXES: dict[Kind, str] = {
    "key": "tk_",
    "operator": "tko_",
    "login": "tkl_",
    "token": "tkt_",
    "claim": "tkc_",
    "entry": "tke_",
    "setup": "tks_",
    "state": "tkx_",
    "form": "tkf_",
    "code": "tkg_",
    "access": "tka_",
    "refresh": "tkr_",
    "client": "tki_",
    "trigger": "tkh_",
    "ticket": "tkq_",
}

VALID = "tokens WHERE hash = ? AND kind = ? AND (expires_at IS NULL OR expires_at > ?)"
"""SQL to follow FROM, which gives the row of a valid secret."""


class Token(Struct):
    principal_id: str
    family: str
    expires_at: float | None = None
    uses: int | None = None
    """How many are left, or None if they are not counted."""
    details: dict[str, Any] = {}
    via: str | None = None
    """The OAuth client that it was issued to."""
    chain: str | None = None
    """What it shares with all that stems from the same consent."""


def new_secret(kind: Kind) -> str:
    return PREFIXES[kind] + secrets.token_hex(24)


def digest(secret: str) -> str:
    # The secrets are random and 192 bits long, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue(db: Database, kind: Kind, token: Token, secret: str | None = None) -> str:
    secret = secret or new_secret(kind)
    values = msgspec.structs.asdict(token) | {"details": as_text(token.details)}
    db.insert("tokens", values | {"hash": digest(secret), "kind": kind, "created_at": now()})
    return secret


def find(db: Database, kind: Kind, secret: str) -> Token | None:
    row = db.row(
        f"SELECT principal_id, family, expires_at, uses, details, via, chain FROM {VALID}", *valid(kind, secret)
    )
    return Token(row[0], row[1], row[2], row[3], msgspec.json.decode(row[4]), row[5], row[6]) if row else None


def spend(db: Database, kind: Kind, secret: str) -> Token | None:
    """Inside a transaction, take one use of a token whose uses are counted."""
    token = find(db, kind, secret)
    if token and token.uses is not None:
        db.update("tokens", {"uses": token.uses - 1}, hash=digest(secret))
        db.run("DELETE FROM tokens WHERE hash = ? AND uses = 0", digest(secret))
    return token


def mark_used(db: Database, secret: str, token: Token) -> None:
    """It stays until it expires, so that a second use can be told from a guess."""
    db.update("tokens", {"uses": 0, "details": as_text(token.details | {"usedAt": now()})}, hash=digest(secret))


def end_chain(db: Database, chain: str | None) -> None:
    db.run("DELETE FROM tokens WHERE chain = ?", chain)


def end(db: Database, secret: str) -> None:
    db.run("DELETE FROM tokens WHERE hash = ?", digest(secret))


def end_all_but_keys(db: Database, principal: str) -> int:
    """A principal's own, and those that its keys issued. Gives how many were still valid."""
    db.update("principals", {"signed_out_at": now()}, id=principal)
    theirs = "(principal_id = ? OR family IN (SELECT id FROM keys WHERE principal_id = ?))"
    return db.run(
        f"DELETE FROM tokens WHERE {theirs} AND kind <> 'key' AND expires_at > ?", principal, principal, now()
    )


def ended_at(db: Database, principal: str, family: str | None) -> float:
    """When a principal was last signed out, or a key last got a secret."""
    newest = "SELECT max(created_at) FROM tokens WHERE family = ? AND kind = 'key'"
    row = db.row(f"SELECT signed_out_at, ({newest}) FROM principals WHERE id = ?", family, principal)
    return float(max(at or 0 for at in row or (0,)))


def is_retiring(db: Database, family: str, ending: float) -> bool:
    """Whether a secret that ends at this time does so within the overlap of a rotation."""
    return (
        db.row("SELECT 1 FROM tokens WHERE family = ? AND kind = 'key' AND expires_at >= ?", family, ending) is not None
    )


def retire(db: Database, family: str, after: float = 0) -> None:
    """End a family's secrets in `after` seconds, or sooner for any that was already due to end."""
    end = now() + after
    db.run(
        "UPDATE tokens SET expires_at = ? WHERE family = ? AND (expires_at IS NULL OR expires_at > ?)", end, family, end
    )
    db.run("DELETE FROM tokens WHERE family = ? AND expires_at <= ?", family, now() if after else end)


def valid(kind: Kind, secret: str) -> tuple[str, str, float]:
    """The parameters of VALID."""
    return digest(secret), kind, now()
