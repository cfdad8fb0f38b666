"""Inspect, migrate and move the database."""

import contextlib
import os
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from taikit.audit import trail
from taikit.context import Context
from taikit.core.clock import moment
from taikit.core.errors import Conflict, Invalid
from taikit.core.fields import About, Argument, FilePath, NoInput, Option, Record, Request, Timestamp
from taikit.core.operation import operation
from taikit.core.settings import DatabaseUrl
from taikit.db import backups, exporting, importing
from taikit.db import upkeep as mentions_upkeep
from taikit.docs import index, roots
from taikit.memory import upkeep
from taikit.store import copying, servers
from taikit.store.database import Kind
from taikit.store.migrations import VERSION
from taikit.store.store import Store


class CopyDatabase(Request, kw_only=True):
    to: Annotated[
        DatabaseUrl,
        Meta(max_length=4096),
        Option(
            "An unused database: postgresql://… or sqlite:///PATH. PGPASSWORD can hold its password.", metavar="URL"
        ),
    ]
    live: Annotated[bool, Option("Copy though servers are running. What they write afterwards stays behind.")] = False


class Save(Request, kw_only=True):
    path: Annotated[FilePath, Argument("The file to write. It gets mode 0600.", metavar="FILE")]
    force: Annotated[bool, Option("Replace the file if it exists.")] = False


class Restore(Request, kw_only=True):
    path: Annotated[FilePath, Argument("A file from `taikit backup`.", metavar="FILE")]
    force: Annotated[bool, Option("Replace a home that is in use.")] = False


class Load(Request, kw_only=True):
    path: Annotated[FilePath, Argument("A file from `taikit export`; - is stdin.", metavar="FILE")]


class BackedUp(Record, kw_only=True):
    path: str
    bytes: int


class Restored(Record, kw_only=True):
    rows: Annotated[dict[str, int], About("By table.")]
    earlier: Annotated[str | None, About("The file in which what the home held before is kept.")]


class Exported(Record, kw_only=True):
    path: str
    rows: Annotated[dict[str, int], About("By table.")]


class Imported(Record, kw_only=True):
    added: Annotated[dict[str, int], About("Rows by table.")]
    kept: Annotated[dict[str, int], About("The rows that the home had already, and keeps as it had them.")]
    notices: list[str]


class RunningServer(Record, kw_only=True):
    machine: str
    url: str
    version: str
    started_at: Timestamp


class DatabaseStatus(Record, kw_only=True):
    kind: Kind
    address: Annotated[str, About("A path, or a URL without its password.")]
    engine: Annotated[str | None, About("The version of SQLite or PostgreSQL. Null until the file exists.")]
    format: Annotated[int, About("The number of migrations that it has had.")]
    latest_format: Annotated[int, About("The number that this taikit knows.")]
    bytes: int
    machine: Annotated[str, About("What other machines on the database know this one by.")]
    servers: list[RunningServer]


class Copied(Record, kw_only=True):
    address: str
    rows: Annotated[dict[str, int], About("By table.")]


@operation("db.status", "GET /api/db", needs="system:read", offline=True)
def status(ctx: Context, request: NoInput) -> DatabaseStatus:
    """Show which database is in use, its format, and the servers on it. It changes nothing.

    Example: taikit db status
    """
    shown = DatabaseStatus(
        kind="postgresql" if ctx.store.is_shared else "sqlite",
        address=ctx.store.address,
        engine=None,
        format=0,
        latest_format=VERSION,
        bytes=0,
        machine=ctx.settings.machine_name,
        servers=[],
    )
    if ctx.store.exists():
        with ctx.store.inspect() as db:
            shown.engine, shown.format, shown.bytes = db.engine, db.version, db.size
            shown.servers = [
                RunningServer(
                    machine=each.machine, url=each.url, version=each.version, started_at=moment(each.started_at)
                )
                for each in (servers.running(db) if shown.format == VERSION else ())
            ]
    return shown


@operation("db.migrate", "POST /api/db/migrate", needs="system:write", local_only=True, batched=True)
def migrate(ctx: Context, request: NoInput) -> DatabaseStatus:
    """Create the tables, or bring them up to date. Any command does this when it opens the database.

    Example: taikit db migrate
    """
    return status(ctx, request)


@operation("db.copy", "POST /api/db/copy", needs="system:write", local_only=True, batched=True)
def copy(ctx: Context, request: CopyDatabase) -> Copied:
    """Copy the whole database into an unused one, all or nothing. Then set database_url to it.

    Ids, keys and logins stay valid. The old database is left as it is.

    Example: taikit db copy --to sqlite://$PWD/copy.db
    """
    source = ctx.db
    if not request.live and (running := servers.running(source)):
        raise Conflict(
            f"a server is running ({running[0].url} on {running[0].machine}), and what it writes from now on"
            " would stay behind: stop it first, or give --live"
        )
    with contextlib.closing(Store(replace(ctx.settings, database_url=request.to))) as store:
        ctx.target = store.address
        target = store.database()
        with source.snapshot(), target.transaction():
            if store.address == ctx.store.address or not copying.is_unused(target):
                raise Conflict("that database already holds a home: copy into an empty one")
            rows = copying.copy(source, target, ctx.progress)
            roots.rehome(target, source.machine)
        return Copied(address=store.address, rows=rows)


@operation("backup", "POST /api/backup", needs="system:write", local_only=True, batched=True)
def backup(ctx: Context, request: Save) -> BackedUp:
    """Save the whole database, secrets and private text too, as it is at one moment. Servers can go on running.

    Example: taikit backup backup.db
    """
    ctx.target = path = _absolute(request.path)
    backups.save(ctx, path, force=request.force)
    return BackedUp(path=path, bytes=os.path.getsize(path))


@operation("restore", "POST /api/restore", needs="system:write", local_only=True, destructive=True, offline=True)
def restore(ctx: Context, request: Restore) -> Restored:
    """Replace the database by a backup, all or nothing. What it held is first saved in the home.

    Example: taikit restore backup.db --force
    """
    ctx.target = path = _absolute(request.path)
    rows, earlier = backups.restore(ctx, path, force=request.force)
    return Restored(rows=rows, earlier=earlier)


@operation("export", "POST /api/export", needs="system:write", local_only=True, batched=True)
def export(ctx: Context, request: Save) -> Exported:
    """Write everything as JSON Lines, without secrets or the private lane. With no FILE, it goes to stdout.

    Example: taikit export export.jsonl
    """
    ctx.target = path = _absolute(request.path)
    return Exported(path=path, rows=exporting.export(ctx, path, force=request.force))


@operation("import", "POST /api/import", needs="system:write", local_only=True, batched=True)
def import_(ctx: Context, request: Load) -> Imported:
    """Add an export to this home, all or nothing. What the home has already stays as it is.

    Example: taikit import export.jsonl
    """
    ctx.target = path = _absolute(request.path)
    with trail.change(ctx):
        loading = importing.Import(ctx.db)
        loading.read(path)
        index.mend(ctx.db)
        upkeep.mend(ctx.db)
        mentions_upkeep.mend(ctx.db)
    return Imported(added=dict(loading.added), kept=dict(loading.kept), notices=loading.notices)


def _absolute(path: str) -> str:
    if path == "-":
        raise Invalid.field("path", "must name a file")
    return os.path.abspath(os.path.expanduser(path))
