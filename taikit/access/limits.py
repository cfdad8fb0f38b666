"""What a change of access may not do: give more than the caller holds, reach above it, or lock every admin out."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence

from taikit.access import keys, principals, rates, roles, standing
from taikit.access.keys import StoredKey
from taikit.access.principals import StoredPrincipal
from taikit.access.roles import StoredRole
from taikit.context import Context
from taikit.core.caller import ADMIN, OPERATOR, Caller
from taikit.core.errors import Conflict, Forbidden
from taikit.core.power import ALL, Power
from taikit.store.database import Database


def require_holding(caller: Caller, power: Power) -> None:
    if lacking := caller.power.lacks(power):
        raise Forbidden(f"a caller cannot give, change or take away what it lacks itself: {lacking}")


def require_reaching(caller: Caller, tools: Iterable[str]) -> None:
    require_holding(caller, Power.of([], [], tools))


def power_of(db: Database, role: str, lanes: Sequence[str]) -> Power:
    return roles.get_or_empty(db, role).power.with_lanes(lanes)


def own_power(db: Database, key: StoredKey) -> Power:
    """Before its owner narrows it."""
    return power_of(db, key.role, key.lanes).with_only(key.tools)


def require_above(db: Database, caller: Caller, principal: StoredPrincipal) -> None:
    """Refuse to change, or to act for, a principal that can do something that the caller cannot."""
    if principal.id == OPERATOR:
        require_holding(caller, ALL)
    elif principal.role is not None:
        require_holding(caller, power_of(db, principal.role, principal.lanes))
    else:
        # A host's user holds whatever the host gives its next token.
        if host := principal.host_id and principals.get(db, principal.host_id):
            require_above(db, caller, host)
        for key in keys.unrevoked(db, principal_id=principal.id):
            require_holding(caller, own_power(db, key))


def require_say_over(db: Database, caller: Caller, key: StoredKey) -> None:
    """Another's key opens that principal's records, so it takes the right to manage principals."""
    require_holding(caller, own_power(db, key))
    if key.owner.id != caller.principal:
        if not caller.may("principals:write"):
            raise Forbidden("managing the keys of another principal needs principals:write")
        require_above(db, caller, key.owner)


def require_minter(caller: Caller) -> None:
    if caller.credential in ("token", "oauth"):
        raise Forbidden("a token for an embedded page cannot mint, edit or rotate credentials: use a key")


def require_within(db: Database, caller: Caller, key: StoredKey) -> None:
    """Refuse to mint, edit or rotate a key that could then do something that the caller cannot."""
    require_minter(caller)
    require_say_over(db, caller, key)
    if _outlasts(key, caller):
        raise Forbidden("a key cannot mint, edit or rotate one that outlives it, or has a higher rate limit")
    # A condition is compared with the key's details that it reads, so renaming does not slip past it.
    bound_by = standing.of_key(db, key).conditions
    if not all(condition in bound_by for condition in caller.conditions):
        raise Forbidden("a key with a condition can edit or rotate only keys that stay bound by that same condition")


def require_may_replace(
    ctx: Context, old: StoredRole | None, new: StoredRole | None, affects: Callable[[StoredKey], bool]
) -> None:
    """For the role of keys that exist already, which would inherit none of the caller's limits. None is no bound."""
    caller = ctx.caller
    before, after = (role.power if role else ALL for role in (old, new))
    require_holding(caller, after)
    had, has = (role.definition.condition if role else None for role in (old, new))
    if before.lacks(after) or had not in (None, has):
        require_unconditional(caller, "widen a role or a principal")
        for key in filter(affects, keys.unrevoked(ctx.db, principal_id=ctx.principal)):
            if key.status == "active" and _outlasts(key, caller):
                raise Forbidden("a key cannot widen another of its principal's that outlives it or has a higher rate")


def require_unconditional(caller: Caller, deed: str) -> None:
    if caller.conditions:
        raise Forbidden(f"a key with a condition cannot {deed}")


def _outlasts(key: StoredKey, caller: Caller) -> bool:
    longer = (key.expires_at or float("inf")) > (caller.expires_at or float("inf"))
    return longer or bool(caller.rate_limit and not rates.is_within(key.rate_limit, caller.rate_limit))


@contextlib.contextmanager
def keeping_an_admin(ctx: Context) -> Iterator[None]:
    """Over HTTP, refuse a change that takes away the last admin key, or leaves only more limited ones.

    Writers take turns, so of two concurrent removals the second sees the first.
    """
    before = _strongest_admin(ctx.db)
    yield
    if ctx.caller.door == "http" and _strongest_admin(ctx.db) < before:
        raise Conflict(
            "this would remove or limit the last admin key: create another like it first,"
            " or run the command on the server's machine"
        )


def _strongest_admin(db: Database) -> tuple[bool, bool, float, bool]:
    return max(
        (
            (True, not key.conditions and key.tools is None, key.expires_at or float("inf"), not key.rate_limit)
            for key in keys.unrevoked(db, role=ADMIN)
            if key.status == "active" and key.owner.role in (None, ADMIN)
        ),
        default=(False, False, 0, False),
    )
