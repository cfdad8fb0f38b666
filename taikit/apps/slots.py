"""Slots: the places in a host's pages. Each holds one app for each principal."""

from typing import Annotated

from taikit.core.clock import now
from taikit.core.errors import Conflict
from taikit.core.fields import Shaped
from taikit.store.database import Database

MAX_SLOTS = 1000

SLOT = "[A-Za-z0-9][A-Za-z0-9_.:/-]{0,127}"
SlotName = Annotated[str, Shaped(SLOT, "a name of up to 128 letters, digits and _ . : / -")]


def place(db: Database, owner: str, slot: str, app_id: str) -> str | None:
    """Inside a transaction. Gives the app that it evicts."""
    held: str | None = db.value("DELETE FROM placements WHERE owner = ? AND slot = ? RETURNING app_id", owner, slot)
    if db.value("SELECT count(*) FROM placements WHERE owner = ?", owner) >= MAX_SLOTS:
        raise Conflict(f"you have apps in {MAX_SLOTS:,} slots already: unplace some")
    db.insert("placements", {"owner": owner, "slot": slot, "app_id": app_id, "created_at": now()})
    return None if held == app_id else held
