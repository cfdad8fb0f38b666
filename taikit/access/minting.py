"""Making a key: checking what was asked for, and giving it a secret."""

from collections.abc import Sequence

from msgspec import Struct

from taikit.access import keys, roles, tokens
from taikit.access.keys import StoredKey
from taikit.access.limits import require_within
from taikit.access.principals import StoredPrincipal
from taikit.access.tokens import Token
from taikit.context import Context
from taikit.core.caller import ADMIN, Caller
from taikit.core.clock import now, seconds
from taikit.core.errors import Conflict, Invalid
from taikit.core.fields import time_of
from taikit.core.ids import new_id
from taikit.core.power import GLOBAL
from taikit.store.database import Database

HINT_LENGTH = 9
SETUP = "setup"


class Terms(Struct):
    """What a key is to be. An invitation holds these until it is claimed."""

    name: str
    role: str
    lanes: list[str] = []
    condition: str | None = None
    expires: str | None = None
    rate_limit: str | None = None
    tools: list[str] | None = None


def draft(ctx: Context, minter: Caller, owner: StoredPrincipal, terms: Terms) -> StoredKey:
    """A key that `minter` may mint. It inherits the minter's conditions, and by default its expiry and rate limit."""
    if owner.disabled_at is not None or owner.is_ephemeral:
        raise Conflict("that principal is disabled or ephemeral, and can be given no key")
    key = StoredKey(
        owner=owner,
        id=new_id("key"),
        name=terms.name,
        role=known_role(ctx.db, terms.role),
        lanes=lanes_of(terms.lanes),
        condition=compiled(ctx, terms.condition),
        tools=terms.tools,
        inherited=list(minter.conditions),
        expires_at=expiry(terms.expires) or minter.expires_at,
        rate_limit=terms.rate_limit or minter.rate_limit,
        minted_by=minter.key,
        hint="",
        created_at=now(),
    )
    require_within(ctx.db, minter, key)
    return key


def new_secret(db: Database, key: StoredKey) -> str:
    """Save a key with one more secret."""
    secret = tokens.issue(db, "key", Token(key.owner.id, key.id))
    key.hint = secret[:HINT_LENGTH]
    save(db, key)
    return secret


def save(db: Database, key: StoredKey) -> None:
    keys.save(db, key)
    if key.role == ADMIN:
        db.run("INSERT INTO milestones VALUES (?) ON CONFLICT DO NOTHING", SETUP)
        tokens.retire(db, SETUP)


def known_role(db: Database, name: str) -> str:
    if roles.get(db, name) is None:
        raise Invalid.field("role", "must be the name of a role: see `taikit roles list`")
    return name


def lanes_of(lanes: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(lanes)) or [GLOBAL]


def compiled(ctx: Context, condition: str | None) -> str | None:
    if condition is not None:
        ctx.jq.require_program(condition, "condition")
    return condition


def expiry(when: str | None) -> float | None:
    at = None if when is None else time_of(when, "expires")
    if at is not None and at <= now():
        raise Invalid.field("expires", "must be in the future")
    return at


def lifetime(ttl: str, longest: str) -> int:
    if not 0 < seconds(ttl) <= seconds(longest):
        raise Invalid.field("ttl", f"must be from 1s to {longest}")
    return seconds(ttl)
