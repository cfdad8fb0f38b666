"""Checks of what the processes on one database share: jobs, versions, the guard, the key, and PostgreSQL itself."""

from collections.abc import Iterator

import taikit
from taikit.automations import stored as automations
from taikit.connections import stored
from taikit.context import Context
from taikit.core.clock import now
from taikit.core.errors import Unavailable, some
from taikit.doctor.finding import Result, ok, problem
from taikit.guard import rules
from taikit.store import servers
from taikit.store.database import Database

MAX_SKEW = 1.0
OVERDUE = 900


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
    yield from _check_automations(ctx, db)
    if ctx.store.is_shared:
        yield from _check_postgres(db)


def _check_automations(ctx: Context, db: Database) -> Iterator[Result]:
    if ctx.settings.automations and (late := automations.select(db, "next_at < ? LIMIT 100", now() - OVERDUE)):
        message = f"nothing has fired {some([each.name for each in late])} in time"
        yield problem("warn", "schedules-overdue", message, "run `taikit serve`, or `taikit tick` from cron")
    armed = automations.select(db, "armed = 1")
    if stranded := [each.name for each in armed if not automations.rights(ctx, each.standing, each.owner)]:
        message = f"{some(stranded)} cannot run: a key has stopped working, or an owner is disabled"
        yield problem("warn", "automations-stranded", message, "save each again with `taikit automations edit`")
    if failing := [row[0] for row in db.rows("SELECT name FROM channels WHERE error IS NOT NULL ORDER BY name")]:
        yield problem(
            "warn", "channels-failing", f"sending to {some(failing)} fails", "`taikit channels list` says why"
        )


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
