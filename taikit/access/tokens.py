"""Bearer secrets. Only a hash is stored; a family is all the secrets that one credential has had."""

import hashlib
import secrets
from typing import Literal

from taikit.core.clock import now
from taikit.store.database import Database

Kind = Literal["key", "operator"]

PREFIXES: dict[Kind, str] = {"key": "tk_", "operator": "tko_"}


def new_secret(kind: Kind) -> str:
    return PREFIXES[kind] + secrets.token_hex(24)


def digest(secret: str) -> str:
    # The secrets are random and 192 bits long, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue(db: Database, kind: Kind, principal: str, family: str) -> str:
    secret = new_secret(kind)
    db.run(
        "INSERT INTO tokens (hash, kind, principal_id, family, created_at) VALUES (?, ?, ?, ?, ?)",
        digest(secret),
        kind,
        principal,
        family,
        now(),
    )
    return secret


def retire(db: Database, family: str, after: float = 0) -> None:
    """End a family's secrets in `after` seconds, or sooner for any that was already due to end."""
    end = now() + after
    db.run(
        "UPDATE tokens SET expires_at = ? WHERE family = ? AND (expires_at IS NULL OR expires_at > ?)", end, family, end
    )
    db.run("DELETE FROM tokens WHERE family = ? AND expires_at <= ?", family, now() if after else end)


def valid(kind: Kind, secret: str) -> tuple[str, tuple[str, str, float]]:
    """SQL that gives the family of a valid secret, and its parameters."""
    sql = "SELECT family FROM tokens WHERE hash = ? AND kind = ? AND (expires_at IS NULL OR expires_at > ?)"
    return sql, (digest(secret), kind, now())
