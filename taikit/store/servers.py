"""The servers that are running on this database, as each reports itself."""

from typing import Any

import msgspec
from msgspec import Struct

from taikit.core.clock import SLACK, now
from taikit.store.database import Database, as_text

HEARTBEAT = 5
SILENCE = 3 * HEARTBEAT


class Server(Struct, kw_only=True):
    id: str
    """With the number of the worker after a slash, since each reports for itself."""
    machine: str
    url: str
    version: str
    home: str
    """Its machine and folder."""
    started_at: float
    generation: int = 0
    checked: int = 0
    """The latest reload that it has checked its own settings for. The rest is what it found."""
    problem: str | None = None
    needs_restart: list[str] = []
    offer: dict[str, Any] = {}


def running(db: Database) -> list[Server]:
    return as_servers(workers(db))


def as_servers(reports: list[Server]) -> list[Server]:
    """For each server, the report of the worker that is furthest behind."""
    behind_last = sorted(reports, key=lambda each: -each.generation)
    return sorted({each.id.partition("/")[0]: each for each in behind_last}.values(), key=lambda each: each.started_at)


def workers(db: Database) -> list[Server]:
    rows = db.rows("SELECT report FROM servers WHERE seen_at BETWEEN ? AND ?", now() - SILENCE, now() + SLACK)
    return sorted((msgspec.json.decode(row[0], type=Server) for row in rows), key=lambda server: server.started_at)


def report(db: Database, server: Server) -> None:
    with db.transaction(durable=False):
        db.run(
            "INSERT INTO servers VALUES (?, ?, ?)"
            " ON CONFLICT (id) DO UPDATE SET report = excluded.report, seen_at = excluded.seen_at",
            *(server.id, as_text(server), now()),
        )


def leave(db: Database, server: Server) -> None:
    with db.transaction(durable=False):
        db.run("DELETE FROM servers WHERE id = ?", server.id)
