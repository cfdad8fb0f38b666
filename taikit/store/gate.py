"""The reload gate. While it is shut, no mutation starts, in any process on this database.

It is shut on a short lease, so a process that dies in mid-reload leaves it open.
"""

from typing import Any

import msgspec
from msgspec import Struct

from taikit.core.clock import SLACK, now
from taikit.core.errors import Reloading, Unavailable
from taikit.store.database import Database, as_text

LEASE = 3.0

Shared = dict[str, tuple[str, Any]]
"""By setting: the home that has it, and its value."""


class State(Struct, frozen=True):
    proposal: int
    """The number of the latest reload that was begun."""
    generation: int
    """The number of the latest that went through."""
    shut_until: float
    stored_shared: str

    @property
    def is_shut(self) -> bool:
        return 0 < self.shut_until - now() <= LEASE + SLACK

    @property
    def shared(self) -> Shared:
        return msgspec.json.decode(self.stored_shared, type=Shared)


def state(db: Database) -> State:
    return State(*db.rows("SELECT proposal, generation, shut_until, shared FROM reloads")[0])


def shut(db: Database, lease: float = LEASE) -> int:
    """Begin a reload, and give its number."""
    with db.transaction():
        before = state(db)
        if before.is_shut:
            raise Reloading
        db.run("UPDATE reloads SET proposal = ?, shut_until = ?", before.proposal + 1, now() + lease)
    return before.proposal + 1


def hold(db: Database, proposal: int) -> None:
    """Renew the lease."""
    with db.transaction(durable=False):
        if not db.update("reloads", {"shut_until": now() + LEASE}, proposal=proposal):
            raise Unavailable("another reload overtook this one: run `taikit config show` to see what is in force")


def publish(db: Database, proposal: int, shared: Shared) -> None:
    with db.transaction():
        hold(db, proposal)
        db.run("UPDATE reloads SET generation = ?", proposal)
        share(db, shared)


def share(db: Database, shared: Shared) -> None:
    db.run("UPDATE reloads SET shared = ?", as_text(shared))


def release(db: Database, proposal: int) -> None:
    with db.transaction(durable=False):
        db.update("reloads", {"shut_until": 0}, proposal=proposal)
