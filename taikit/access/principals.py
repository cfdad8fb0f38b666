"""Principals own keys, and everything that keys create."""

from taikit.core.clock import now
from taikit.core.ids import new_id
from taikit.store.database import Database


def service_named(db: Database, name: str) -> str:
    """The id of the service principal with this name, which is created on first sight."""
    db.run(
        "INSERT INTO principals VALUES (?, ?, 'service', ?) ON CONFLICT (kind, name) DO NOTHING",
        new_id("prn"),
        name,
        now(),
    )
    return str(db.value("SELECT id FROM principals WHERE kind = 'service' AND name = ?", name))
