"""Roots as they are stored."""

import os
from collections.abc import Collection, Iterable
from itertools import count
from typing import Literal

from msgspec import Struct

from taikit.core.caller import GLOBAL, OPERATOR
from taikit.core.clock import now, seconds
from taikit.core.errors import Invalid
from taikit.docs.walk import Surroundings, is_within, printable
from taikit.store.database import Database

HERE = ""
# `/api/docs/<word>` is a route of its own for each of these.
RESERVED_SOURCES = ("ingest", "prune", "roots", "stamps", "upload")

_COLUMNS = "id, source, machine, path, is_file, user_home, lane, project, ingested_at, owner"


class Root(Struct):
    id: int
    source: str
    machine: str
    """HERE, or the name of the machine that uploaded it."""
    path: str
    is_file: bool
    user_home: str
    """What `~` meant to whoever ingested it."""
    lane: str = GLOBAL
    project: str | None = None
    ingested_at: float | None = None
    """None until an ingest has finished, and while an upload is under way."""
    owner: str = OPERATOR

    @property
    def is_upload(self) -> bool:
        return self.machine != HERE

    def staleness(self, max_age: str) -> Literal["incomplete", "old"] | None:
        """Why an uploaded copy may differ from its files. A root on this machine is surveyed instead."""
        if not self.is_upload:
            return None
        if self.ingested_at is None:
            return "incomplete"
        return "old" if now() - self.ingested_at > seconds(max_age) else None

    @property
    def folder(self) -> str:
        """The folder that its docs' paths start from, with a final slash."""
        return os.path.join(os.path.dirname(self.path) if self.is_file else self.path, "")


def stored(db: Database) -> list[Root]:
    return [Root(*row) for row in db.each(f"SELECT {_COLUMNS} FROM roots ORDER BY source, id")]


def save(db: Database, root: Root) -> None:
    root.id = db.value(
        f"INSERT INTO roots ({_COLUMNS.removeprefix('id, ')}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (machine, path) DO UPDATE SET source = excluded.source, is_file = excluded.is_file,"
        " user_home = excluded.user_home, lane = excluded.lane, project = excluded.project,"
        " ingested_at = excluded.ingested_at RETURNING id",
        root.source,
        root.machine,
        root.path,
        root.is_file,
        root.user_home,
        root.lane,
        root.project,
        root.ingested_at,
        root.owner,
    )


def surroundings(home: str, roots: Iterable[Root]) -> Surroundings:
    return Surroundings(home, {root.path: root.lane for root in roots if not root.is_upload})


def at_paths(paths: Iterable[str], known: Collection[Root], home: str) -> list[Root]:
    """The root for each path of this machine: the known one, or one that is not stored yet."""
    by_real = {os.path.realpath(root.path): root for root in known if not root.is_upload}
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
    root = Root(0, source, machine, path, is_file, user_home)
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
    resolve = str if inner.is_upload else os.path.realpath
    around = [
        root
        for root in others
        if root.machine == inner.machine
        and root.path != inner.path
        and is_within(resolve(inner.path), resolve(root.path))
    ]
    return max(around, key=lambda root: len(resolve(root.path)), default=None)
