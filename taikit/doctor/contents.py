"""Checks of the database and what it holds. They read through a connection that cannot write."""

import functools
from collections.abc import Iterator

from taikit.access import keys
from taikit.context import Context
from taikit.core.clock import describe, now, seconds
from taikit.core.errors import TaikitError, some
from taikit.docs import index, register, roots, sync
from taikit.docs.corpus import UNSEARCHABLE
from taikit.docs.roots import Root
from taikit.docs.walk import Surroundings, survey
from taikit.doctor import memory, sharing
from taikit.doctor.finding import Result, ok, problem
from taikit.store.database import Database
from taikit.store.migrations import VERSION
from taikit.store.sqlite import Damaged
from taikit.store.store import as_fault

UNUSED_AFTER = "90d"
NEVER_USED_AFTER = "7d"
EXPIRING_WITHIN = "7d"

_RESTORE = "run `taikit restore BACKUP --force`"


def check_contents(ctx: Context) -> Iterator[Result]:
    results = [ok("database", "there is no database yet"), _no_roots()]
    try:
        if ctx.store.exists():
            with ctx.store.inspect() as db, db.snapshot():
                results = list(_check_all(ctx, db)) if db.version else results
    except Exception as error:
        if (fault := error if isinstance(error, TaikitError) else as_fault(error)) is None:
            raise
        if isinstance(fault, Damaged):
            results = [problem("fail", "database-damaged", "the database cannot be read: it is damaged", _RESTORE)]
        else:
            fix = "check the server, and database_url" if ctx.store.is_shared else "nothing has to be restored"
            results = [problem("fail", "database-unreachable", fault.message, fix)]
    yield from results


def _check_all(ctx: Context, db: Database) -> Iterator[Result]:
    yield (first := _check_database(ctx, db))
    if first.finding.status == "ok":
        yield from (*_check_index(ctx, db), *_check_roots(ctx, db), *_check_keys(db))
        yield from (*memory.check(ctx, db), *sharing.check(ctx, db))


def _check_database(ctx: Context, db: Database) -> Result:
    if db.version > VERSION:
        message = f"the database has format {db.version}, and this taikit knows {VERSION}"
        return problem("fail", "database-newer", message, "upgrade taikit")
    if damage := db.damage():
        return problem("fail", "database-damaged", f"the database is damaged: {some(damage)}", _RESTORE)
    if db.version < VERSION:
        message = f"the database has format {db.version}, and the current one is {VERSION}"
        return problem("warn", "database-older", message, "the next command migrates it", ctx.store.database)
    return ok("database", f"the database is sound, at format {VERSION}")


def _check_index(ctx: Context, db: Database) -> Iterator[Result]:
    if broken := index.inconsistent(db):
        message = f"{len(broken)} docs and their index entries disagree, so a search could miss them"
        yield problem("fail", "index-broken", message, "run `taikit doctor --fix`", lambda: index.mend(ctx.db))
    else:
        yield ok("index", "every doc is in the index")
    for source, path, notice in db.rows(
        "SELECT source, path, notice FROM laned_docs WHERE notice IS NOT NULL ORDER BY id LIMIT 20"
    ):
        yield problem("warn", "front-matter", f"{source}/{path}: {notice}", "correct its front matter")


def _check_roots(ctx: Context, db: Database) -> Iterator[Result]:
    stored = roots.stored(db)
    surroundings = roots.surroundings(ctx.settings.home, stored)
    for root in stored:
        yield from _check_root(ctx, db, root, surroundings)
    if not stored:
        yield _no_roots()


def _check_root(ctx: Context, db: Database, root: Root, surroundings: Surroundings) -> Iterator[Result]:
    name, states = f"the root {root.source}", register.states(db, root)
    if staleness := root.staleness(ctx.settings):
        code, fix = "upload" if root.uploaded else "copy", f"{root.renewal}; or `taikit docs forget {root.source}`"
        yield problem("warn", f"{code}-{staleness}", f"the copy of {name} from {root.machine} is {staleness}", fix)
        return
    changes = 0
    if not root.is_copy:
        found = survey(root.path, register.stamps(db, root), surroundings)
        if found.absence:
            fix = "let this user read it" if found.absence == "unreadable" else "restore it, or run `taikit docs prune`"
            yield problem("fail", f"root-{found.absence}", f"{name} ({root.path}) is {found.absence}", fix)
            return
        changes = len(found.removed) + sum(states.get(entry.path) != "unreadable" for entry in found.changed)
    blind = (*UNSEARCHABLE, "large") if root.is_copy else UNSEARCHABLE
    if unread := sorted(path for path, state in states.items() if state in blind):
        message = f"in {name}, {some(unread)} cannot be searched, so no verdict is clear"
        yield problem("warn", "file-unreadable", message, "make it readable, or list it in .taikitignore")
    if changes:
        message = f"{name} has {changes} changes that are not indexed yet"
        refresh = functools.partial(sync.refresh, ctx, lambda each: each.id == root.id)
        yield problem("warn", "root-changed", message, "nothing is missed: the next question reads them", refresh)
    elif not unread:
        age = f"as {root.machine} had it {describe(now() - (root.ingested_at or 0))} ago" if root.is_copy else "current"
        yield ok("root", f"{name} has {register.count_docs(db, root)} docs, and is {age}")


def _no_roots() -> Result:
    message = "nothing is indexed, so `impact` needs a PATH"
    return problem("warn", "index-empty", message, "run `taikit docs ingest PATH`")


def _check_keys(db: Database) -> Iterator[Result]:
    held = keys.unrevoked(db)
    found = False
    for key in held:
        name, revoke = f"the key {key.name} ({key.id})", f"`taikit keys revoke {key.id}`"
        extend = f"`taikit keys edit {key.id} --expires 30d`"
        if key.status == "expired":
            yield problem("warn", "key-expired", f"{name} has expired", f"run {revoke} or {extend}")
        elif key.last_used_at is None and now() - key.created_at > seconds(NEVER_USED_AFTER):
            yield problem("warn", "key-unused", f"{name} has never been used", f"run {revoke}")
        elif key.last_used_at is not None and now() - key.last_used_at > seconds(UNUSED_AFTER):
            yield problem("warn", "key-unused", f"{name} has not been used for {UNUSED_AFTER}", f"run {revoke}")
        elif key.last_used_at and key.expires_at and key.expires_at - now() < seconds(EXPIRING_WITHIN):
            yield problem(
                "warn", "key-expiring", f"{name} is in use, and expires within {EXPIRING_WITHIN}", f"run {extend}"
            )
        else:
            continue
        found = True
    if not found:
        yield ok("keys", "no key is expired or idle" if held else "there are no keys")
