"""What a credential may do: its own role, narrowed by its owner's, and by whatever issued it."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from taikit.access import roles
from taikit.access.keys import StoredKey
from taikit.access.principals import StoredPrincipal
from taikit.core.caller import Caller, Condition, Door
from taikit.core.power import ALL
from taikit.store.database import Database


def of_key(db: Database, key: StoredKey, door: Door = "http") -> Caller:
    unbound = Caller(
        door=door,
        credential="key",
        key=key.id,
        power=ALL.with_only(key.tools),
        conditions=key.conditions,
        expires_at=key.expires_at,
        rate_limit=key.rate_limit,
    )
    return narrowed(db, unbound, key.role, key.lanes, key.owner, key.facts)


def narrowed(
    db: Database, caller: Caller, role: str, lanes: Sequence[str], owner: StoredPrincipal, facts: dict[str, Any]
) -> Caller:
    """`caller`, as `owner`, holding no more than `role` with `lanes`. The roles' conditions see `facts` as the key."""
    power, conditions, names = caller.power, list(caller.conditions), list(caller.roles)
    for name, more in ((role, lanes), (owner.role, owner.lanes)):
        if name is not None:
            found = roles.get_or_empty(db, name)
            power = power.narrowed_by(found.power.with_lanes(more))
            names += [name] if name not in names else []
            if expression := found.definition.condition:
                condition = Condition(expression, facts, owner.facts, name)
                conditions += [condition] if condition not in conditions else []
    return replace(caller, principal=owner.id, roles=names, power=power, conditions=conditions)
