"""From a presented secret to a caller. Nothing is cached, so a revocation holds from the next request."""

import contextlib
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from taikit.access import keys, principals, standing, tokens
from taikit.access.keys import StoredKey
from taikit.access.tokens import PREFIXES, Token
from taikit.context import Context
from taikit.core.caller import ADMIN, OPERATOR, Caller, Credential, Door
from taikit.core.clock import now
from taikit.core.errors import Forbidden
from taikit.core.files import locked, write_private
from taikit.core.late import hmac
from taikit.core.power import ALL, Power
from taikit.core.settings import Settings, is_loopback
from taikit.store.database import Database
from taikit.store.store import if_it_can

OPERATOR_KEY = "operator.key"
# Finer than this, recording each key's last use would turn every read into a write.
LAST_USE_SECONDS = 60


class Standing(Struct):
    """A caller without its secret, for work that is done later on its behalf."""

    door: Door
    principal: str | None
    credential: Credential | None
    key: str | None
    power: Power | None
    """For a token, which is no longer there to say."""
    via: str | None = None
    via_name: str | None = None
    lacks_private: bool = False

    @classmethod
    def of(cls, caller: Caller) -> "Standing":
        power = caller.power if caller.credential in ("token", "oauth") else None
        acting = caller.via, caller.via_name, caller.lacks_private
        return cls(caller.door, caller.principal, caller.credential, caller.key, power, *acting)

    @property
    def nominal(self) -> Caller:
        """For an audit row. It holds nothing."""
        return Caller(door=self.door, principal=self.principal, credential=self.credential, key=self.key, via=self.via)


def as_it_stands(db: Database, settings: Settings, was: Standing) -> Caller | None:
    """An earlier caller, with no more than it holds now. None if its key or principal has stopped working."""
    if was.key is None or was.key in ("admin_token", "no_auth", "mcp_remote_as"):
        caller = keyless_admin(was.door, was.key) if was.key else Caller.operator(was.door)
        caller_now = caller if was.key is None or getattr(settings, was.key) else None
    else:
        key = keys.by_id(db, was.key)
        caller_now = standing.of_key(db, key, was.door) if key and key.status == "active" else None
    user = principals.get(db, was.principal or "")
    if caller_now is None or user is None or user.disabled_at is not None:
        return None
    if was.power is not None:
        narrowed = replace(caller_now, power=caller_now.power.narrowed_by(was.power))
        caller_now = standing.narrowed(db, narrowed, ADMIN, (), user, {"id": was.key, "name": user.name})
    return replace(
        caller_now, credential=was.credential, via=was.via, via_name=was.via_name, lacks_private=was.lacks_private
    )


def power_of(db: Database, was: Standing) -> Power:
    """What an earlier caller holds now, or would if its key still worked."""
    key = keys.by_id(db, was.key or "")
    power = standing.of_key(db, key, was.door).power if key else ALL
    return power.narrowed_by(was.power) if was.power else power


def identify(db: Database, settings: Settings, secret: str, door: Door, address: str) -> Caller:
    """Whoever `secret` proves, calling from `address`. An unknown or malformed secret proves nobody."""
    if settings.admin_token and same(secret, settings.admin_token):
        return keyless_admin(door, "admin_token")
    if secret.startswith(PREFIXES["operator"]) and same(secret, _operator_secret(settings)):
        if not is_loopback(address):
            raise Forbidden("the operator's token is accepted from loopback only: use a key")
        return Caller.operator(door)
    if secret.startswith(PREFIXES["token"]):
        token = tokens.find(db, "token", secret)
        return (token and bearer_of(db, settings, token, secret, door)) or _nobody(door, "token")
    key, ends_at = keys.by_secret(db, secret)
    caller = of_key(db, key, door) or _nobody(door, "key")
    return replace(caller, secret_expires_at=ends_at) if ends_at else caller


def identify_login(db: Database, settings: Settings, secret: str) -> Caller:
    token = tokens.find(db, "login", secret)
    caller = token and issuer(db, settings, token, secret, "http")
    # A cookie that has run out is no guess, so it does not count as a wrong credential.
    return (
        replace(caller, credential="login", secret_expires_at=token.expires_at)
        if token and caller
        else Caller(door="http")
    )


def keyless_admin(door: Door, setting: str) -> Caller:
    """An admin by the operator's settings. Audit rows name the setting in place of a key."""
    return replace(Caller.operator(door), credential="setting", key=setting)


def issue_under(
    ctx: Context,
    kind: tokens.Kind,
    principal: str,
    lifetime: float,
    *,
    via: str | None = None,
    chain: str | None = None,
    **details: Any,
) -> tuple[str, float]:
    """A secret that is good only as long as the caller's own credential is, and when it expires."""
    caller, secret = ctx.caller, tokens.new_secret(kind)
    if caller.key == "admin_token":
        details["proof"] = _proof(ctx.settings, secret)
    expires_at = min(now() + lifetime, caller.expires_at or float("inf"))
    if caller.key and caller.secret_expires_at and tokens.is_retiring(ctx.db, caller.key, caller.secret_expires_at):
        expires_at = min(expires_at, caller.secret_expires_at)
    uses = 1 if kind in ("claim", "entry", "form", "code", "refresh") else None
    token = Token(principal, caller.key or OPERATOR, expires_at, uses, details, via, chain)
    return tokens.issue(ctx.db, kind, token, secret), expires_at


def issuer(db: Database, settings: Settings, token: Token, secret: str, door: Door) -> Caller | None:
    """Whoever issued a token, as they stand now, if their credential is still good."""
    if token.family == OPERATOR:
        return replace(Caller.operator(door), credential="setting")
    if token.family == "no_auth":
        return keyless_admin(door, token.family) if settings.no_auth else None
    if token.family == "admin_token":
        unchanged = settings.admin_token and token.details["proof"] == _proof(settings, secret)
        return keyless_admin(door, token.family) if unchanged else None
    return of_key(db, keys.by_id(db, token.family), door)


def bearer_of(db: Database, settings: Settings, token: Token, secret: str, door: Door) -> Caller | None:
    """The user of a token that names a role and lanes, who holds no more than its issuer does now."""
    host = issuer(db, settings, token, secret, door)
    user = principals.get(db, token.principal_id)
    if not host or not user or user.disabled_at is not None:
        return None
    role, lanes = token.details["role"], token.details["lanes"]
    facts = {"id": token.family, "name": user.name, "role": role, "lanes": lanes}
    host = replace(host, credential="oauth" if token.via else "token", via=token.via, expires_at=token.expires_at)
    host = replace(host, via_name=token.details.get("name"))
    return standing.narrowed(db, host, role, lanes, user, facts)


def write_operator_key(settings: Settings) -> None:
    """Servers that share a home share its token, so one that is there is kept."""
    with locked(settings.home):
        if not _operator_secret(settings):
            write_private(settings.path(OPERATOR_KEY), tokens.new_secret("operator"))


def of_key(db: Database, key: StoredKey | None, door: Door) -> Caller | None:
    if key is None or key.status != "active":
        return None
    if key.last_used_at is None or abs(now() - key.last_used_at) > LAST_USE_SECONDS:
        # Neither a full disk nor another writer holds a read up.
        with if_it_can():
            keys.mark_used(db, key.id)
    return standing.of_key(db, key, door)


def _nobody(door: Door, presented: Credential) -> Caller:
    return Caller(door=door, credential=presented)


def _proof(settings: Settings, secret: str) -> str:
    """It changes with the admin token. Keyed by a secret that is not stored, it lets nobody test guesses at that."""
    return hmac.new(secret.encode(), (settings.admin_token or "").encode(errors="replace"), "sha256").hexdigest()


def _operator_secret(settings: Settings) -> str:
    with contextlib.suppress(OSError, ValueError), open(settings.path(OPERATOR_KEY), encoding="ascii") as file:
        return file.read().strip()
    return ""


def same(presented: str, known: str) -> bool:
    return hmac.compare_digest(tokens.digest(presented), tokens.digest(known))
