"""Principals own keys, and everything that keys create."""

from typing import Literal

from taikit.core.caller import Caller
from taikit.core.clock import now
from taikit.core.ids import new_id
from taikit.store.database import Database


def owner_of_new_key(db: Database, caller: Caller, name: str) -> tuple[str, str, Literal["human", "service"]]:
    """The id, name and kind of the service principal with the key's name, which is created on first sight.

    A limited key mints for its own principal, since another's records are more than it holds.
    """
    if caller.conditions or caller.expires_at:
        [row] = db.rows("SELECT id, name, kind FROM principals WHERE id = ?", caller.principal)
    else:
        sql = "INSERT INTO principals VALUES (?, ?, 'service', ?) ON CONFLICT (kind, name) DO NOTHING"
        db.run(sql, new_id("prn"), name, now())
        [row] = db.rows("SELECT id, name, kind FROM principals WHERE kind = 'service' AND name = ?", name)
    return row[0], row[1], row[2]
