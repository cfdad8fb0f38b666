"""Roots as they are stored."""

import os
from collections.abc import Collection, Iterable
from itertools import count
from typing import Literal

from msgspec import Struct

from taikit.core.caller import OPERATOR
from taikit.core.clock import now, seconds
from taikit.core.errors import Conflict, Invalid
from taikit.core.power import GLOBAL
from taikit.core.settings import Settings
from taikit.docs.walk import Surroundings, is_within, printable
from taikit.store.database import Database

HERE = ""
# `/api/docs/<word>` is a route of its own for each of these.
RESERVED_SOURCES = ("ingest", "prune", "roots", "stamps", "upload")

_COLUMNS = "id, source, machine, path, is_file, user_home, lane, project, ingested_at, owner, uploaded, revision"


class Root(Struct):
    id: int
    source: str
    machine: str
    """HERE, or the name of the machine that has its files."""
    path: str
    is_file: bool
    user_home: str
    """What `~` meant to whoever ingested it."""
    lane: str = GLOBAL
    project: str | None = None
    ingested_at: float | None = None
    """When its text was last known to match its files. None while it is not known to be whole."""
    owner: str = OPERATOR
    uploaded: bool = False
    """It came over HTTP, and not from a machine that opens this database."""
    revision: int = 0
    """Changes whenever its docs do."""

    @property
    def is_copy(self) -> bool:
        return self.machine != HERE

    def staleness(self, settings: Settings) -> Literal["incomplete", "old"] | None:
        """Why a copy may differ from its files. A root on this machine is surveyed instead."""
        if not self.is_copy:
            return None
        if self.ingested_at is None:
            return "incomplete"
        max_age = settings.upload_max_age if self.uploaded else settings.copy_max_age
        return "old" if now() - self.ingested_at > seconds(max_age) else None

    @property
    def renewal(self) -> str:
        """How to bring a copy up to date."""
        if self.uploaded:
            return f"run `taikit docs ingest --url` on {self.machine} again"
        return f"run `taikit docs roots` on {self.machine}, or keep `taikit serve` running there"

    @property
    def folder(self) -> str:
        """The folder that its docs' paths start from, with a final slash."""
        return os.path.join(os.path.dirname(self.path) if self.is_file else self.path, "")


def stored(db: Database) -> list[Root]:
    found = [Root(*row) for row in db.each(f"SELECT {_COLUMNS} FROM roots ORDER BY source, id")]
    for root in found:
        if root.machine == db.machine and not root.uploaded:
            root.machine = HERE
    return found


def save(db: Database, root: Root) -> None:
    """Inside a transaction."""
    place = {"machine": root.machine or db.machine, "path": root.path}
    labels = {
        name: getattr(root, name) for name in ("source", "is_file", "user_home", "lane", "project", "ingested_at")
    }
    before = db.row("SELECT id, uploaded FROM roots WHERE machine = ? AND path = ?", *place.values())
    if before is None:
        root.id = db.insert("roots", place | labels | {"owner": root.owner, "uploaded": root.uploaded}, returning="id")
    elif before[1] == root.uploaded:
        root.id = before[0]
        db.update("roots", labels, id=root.id)
    else:
        way = "uploaded" if before[1] else "ingested straight into the database"
        raise Conflict(f"that folder of that machine was {way}: go on that way, or `taikit docs forget` it first")


def vouch(db: Database, root: Root, *, whole: bool, as_of: float, durable: bool) -> None:
    """Say how far other machines can trust what is stored of a root on this one."""
    root.ingested_at = as_of if whole else None
    with db.transaction(durable=durable):
        db.update("roots", {"ingested_at": root.ingested_at}, id=root.id)


def revise(db: Database, root: Root) -> None:
    """In the transaction that changes its docs. `root` keeps up only while nobody else has changed them.

    The number is random, so that a database that was put back never repeats one.
    """
    revision = int.from_bytes(os.urandom(6))
    if db.run("UPDATE roots SET revision = ? WHERE id = ? AND revision = ?", revision, root.id, root.revision):
        root.revision = revision
    else:
        db.update("roots", {"revision": revision}, id=root.id)


def rehome(db: Database, earlier: str) -> None:
    """After a copy from a database that knew this machine as `earlier`, its roots stay its own."""
    db.run("UPDATE roots SET machine = ? WHERE machine = ? AND uploaded = 0", db.machine, earlier)


def surroundings(home: str, roots: Iterable[Root]) -> Surroundings:
    return Surroundings(home, {root.path: root.lane for root in roots if not root.is_copy})


def at_paths(paths: Iterable[str], known: Collection[Root], home: str) -> list[Root]:
    """The root for each path of this machine: the known one, or one that is not stored yet."""
    by_real = {os.path.realpath(root.path): root for root in known if not root.is_copy}
    found: dict[str, Root] = {}
    for given in paths:
        path = os.path.abspath(os.path.expanduser(given))
        real = os.path.realpath(path)
        if real == home:
            raise Invalid.field("paths", f"{printable(given)} is taikit's own home, which is never read")
        if real not in by_real:
            if printable(path) != path:
                raise Invalid.field("paths", f"{printable(path)} is not UTF-8: name a folder above it")
            if not os.path.exists(path):
                raise Invalid.field("paths", f"{given} does not exist, or may not be read")
            by_real[real] = new(HERE, path, not os.path.isdir(path), os.path.expanduser("~"), [*known, *found.values()])
        found[real] = by_real[real]
    return list(found.values())


def new(machine: str, path: str, is_file: bool, user_home: str, others: Collection[Root]) -> Root:
    """A root named after its folder. Inside another root, it starts with that one's lane and project."""
    name = " ".join(os.path.basename(path).replace("#", " ").split())[:100] or "root"
    taken = {root.source for root in others}.union(RESERVED_SOURCES)
    source = next(each for number in count(1) if (each := f"{name}-{number}" if number > 1 else name) not in taken)
    root = Root(0, source, machine, path, is_file, user_home, uploaded=machine != HERE)
    if outer := enclosing(root, others):
        root.lane, root.project = outer.lane, outer.project
    return root


def adopt(outer: Root, others: Iterable[Root]) -> list[Root]:
    """The roots inside `outer`, given its lane and project where they have none of their own."""
    inner = [root for root in others if enclosing(root, [outer])]
    for root in inner:
        root.lane = outer.lane if root.lane == GLOBAL else root.lane
        root.project = root.project or outer.project
    return inner


def enclosing(inner: Root, others: Iterable[Root]) -> Root | None:
    resolve = str if inner.is_copy else os.path.realpath
    around = [
        root
        for root in others
        if (root.machine, root.uploaded) == (inner.machine, inner.uploaded)
        and root.path != inner.path
        and is_within(resolve(inner.path), resolve(root.path))
    ]
    return max(around, key=lambda root: len(resolve(root.path)), default=None)
