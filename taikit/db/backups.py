"""A backup is a SQLite file of the whole database, whichever kind that is."""

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator

from msgspec.structs import replace

from taikit.audit import trail
from taikit.context import Context
from taikit.core.errors import Conflict, Invalid
from taikit.core.files import locked
from taikit.core.settings import SQLITE
from taikit.db.files import writing
from taikit.docs import roots
from taikit.store import copying, sqlite
from taikit.store.database import Database
from taikit.store.store import Store, as_fault


def save(ctx: Context, path: str, *, force: bool) -> None:
    source = ctx.db
    with writing(ctx, path, force=force) as draft:
        if source.kind == "sqlite":
            sqlite.duplicate(ctx.store.address, draft)
            return
        with _store_at(ctx, draft) as store, source.snapshot(), store.database().transaction():
            copying.copy(source, store.database(), ctx.progress)
            roots.rehome(store.database(), source.machine)


def restore(ctx: Context, path: str, *, force: bool) -> tuple[dict[str, int], str | None]:
    """Gives the rows by table, and where what was there before is kept."""
    with _opened(ctx, path) as backup:
        damaged, kept = _is_damaged(ctx), None
        if damaged or not copying.is_unused(ctx.db):
            if not force:
                raise Conflict("this home is in use: give --force to replace it, which keeps a backup of it first")
            kept = ctx.settings.path(f"before-restore-{time.strftime('%Y%m%dT%H%M%S')}-{os.urandom(2).hex()}.db")
            if damaged:
                _set_aside(ctx, kept)
            else:
                save(ctx, kept, force=False)
        with backup.snapshot(), trail.change(ctx):
            rows = copying.copy(backup, ctx.db, ctx.progress)
            roots.rehome(ctx.db, backup.machine)
    return rows, kept


@contextlib.contextmanager
def _opened(ctx: Context, path: str) -> Iterator[Database]:
    """A sound and migrated copy of a backup, which itself is only read."""
    with locked(ctx.settings.home):
        scratch = tempfile.TemporaryDirectory(dir=ctx.settings.home)
    with scratch as folder, _store_at(ctx, f"{folder}/backup.db") as store:
        try:
            shutil.copyfile(path, store.address)
        except OSError as error:
            unreadable = Invalid(f"cannot read {path}: {error.strerror or 'it is not a file'}")
            raise as_fault(error) or unreadable from None
        if not _is_sound(store):
            raise Invalid(
                f"{path} is not a backup of taikit's, or is damaged. A file from `taikit export` takes `import`"
            )
        yield store.database()


def _is_sound(store: Store) -> bool:
    try:
        with store.inspect() as db:
            return (
                db.version > 0
                and db.row("SELECT 1 FROM sqlite_master WHERE name = 'laned_docs'") is not None
                and not db.damage()
            )
    except Exception as error:
        if not isinstance(as_fault(error), sqlite.Damaged):
            raise
        return False


def _is_damaged(ctx: Context) -> bool:
    return (
        not ctx.store.is_shared
        and ctx.store.exists()
        and os.path.getsize(ctx.store.address) > 0
        and not _is_sound(ctx.store)
    )


def _set_aside(ctx: Context, path: str) -> None:
    ctx.store.close()
    with locked(os.path.dirname(ctx.store.address)):
        for suffix in ("", "-wal", "-shm"):
            with contextlib.suppress(FileNotFoundError):
                shutil.move(ctx.store.address + suffix, path + suffix)


def _store_at(ctx: Context, path: str) -> contextlib.closing[Store]:
    return contextlib.closing(Store(replace(ctx.settings, database_url=SQLITE + path)))
