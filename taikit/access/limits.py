"""What a change to keys may not do: give the caller more than it holds, or lock every admin out."""

import contextlib
from collections.abc import Iterator

from taikit.access import keys
from taikit.access.keys import StoredKey
from taikit.context import Context
from taikit.core.caller import PERMISSIONS, Caller
from taikit.core.errors import Conflict, Forbidden
from taikit.store.database import Database


def require_within(caller: Caller, key: StoredKey) -> None:
    """Refuse to mint, edit or rotate a key that could then do something that the caller cannot."""
    if not all(map(caller.may, PERMISSIONS[key.role])) or not all(map(caller.holds, key.lanes)):
        raise Forbidden("a key cannot give a role or lane that it lacks")
    if caller.expires_at is not None and (key.expires_at is None or key.expires_at > caller.expires_at):
        raise Forbidden("a key that expires cannot mint, edit or rotate one that outlives it")
    # A condition is compared with the key's details that it reads, so renaming does not slip past it.
    if not all(condition in key.conditions for condition in caller.conditions):
        raise Forbidden("a key with a condition can edit or rotate only keys that stay bound by that same condition")


@contextlib.contextmanager
def keeping_an_admin(ctx: Context) -> Iterator[None]:
    """Over HTTP, refuse a change that takes away the last admin key, or leaves only more limited ones."""
    before = _strongest_admin(ctx.db)
    yield
    if ctx.caller.door == "http" and _strongest_admin(ctx.db) < before:
        raise Conflict(
            "this would remove or limit the last admin key: create another like it first,"
            " or run the command on the server's machine"
        )


def _strongest_admin(db: Database) -> tuple[bool, bool, float]:
    return max(
        (
            (True, not key.conditions, key.expires_at or float("inf"))
            for key in keys.unrevoked(db)
            if key.role == "admin" and key.status == "active"
        ),
        default=(False, False, 0),
    )
