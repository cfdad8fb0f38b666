"""Checks of what the processes on one database share: jobs, versions, the guard, the key, and PostgreSQL itself."""

from collections.abc import Iterator

import taikit
from taikit.connections import stored
from taikit.context import Context
from taikit.core.clock import now
from taikit.core.errors import Unavailable, some
from taikit.doctor.finding import Result, ok, problem
from taikit.guard import rules
from taikit.store import servers
from taikit.store.database import Database

MAX_SKEW = 1.0


def check(ctx: Context, db: Database) -> Iterator[Result]:
    if failed := db.rows("SELECT kind, count(*) FROM jobs WHERE state = 'failed' GROUP BY kind ORDER BY kind"):
        message = f"jobs were given up: {some([f'{count} {kind}' for kind, count in failed])}"
        yield problem("warn", "jobs-failed", message, "`taikit jobs list --state failed` says why")
    else:
        yield ok("jobs", "no job was given up")
    if others := [f"{at.url} on {at.machine}" for at in servers.running(db) if at.version != taikit.__version__]:
        message = f"another version of taikit runs on this database: {some(others)}"
        yield problem("warn", "servers-mixed", message, "upgrade the older ones")
    if rules.frozen_for(db) is not None:
        yield problem("warn", "guard-frozen", "every tool is frozen", "run `taikit guard unfreeze`")
    if unreadable := [each.id for each in stored.select(db, "sealed <> ''") if not _opens(ctx, each)]:
        message = f"{some(unreadable)} cannot be decrypted with this home's key"
        yield problem(
            "fail", "secret-key-wrong", message, "set secret_key to that of the home that stored it, or connect again"
        )
    if ctx.store.is_shared:
        yield from _check_postgres(db)


def _opens(ctx: Context, connection: stored.StoredConnection) -> bool:
    try:
        return bool(connection.secrets(ctx.settings))
    except Unavailable:
        return False


def _check_postgres(db: Database) -> Iterator[Result]:
    if db.value("SHOW fsync") == "off":
        message = "PostgreSQL has fsync off, so a power cut can lose what was saved"
        yield problem("warn", "database-unsynced", message, "set fsync = on in postgresql.conf")
    before = now()
    theirs = db.value("SELECT extract(epoch FROM clock_timestamp())::float8")
    if (skew := max(before - theirs, theirs - now())) > MAX_SKEW:
        message = f"this machine's clock is {skew:.0f} s from PostgreSQL's, and leases and expiries go by it"
        yield problem("warn", "clock-skew", message, "run NTP on both")
