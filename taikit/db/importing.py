"""Adding an export to a home, inside one transaction.

What the home has already stays as it is. Into a new home ids come as they were, and otherwise they are shifted
past the home's own.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from taikit.access.roles import Definition
from taikit.apps.baselines import StoredBaseline
from taikit.apps.stored import Approval, Progress, Snapshot
from taikit.connections.connectors import Connector
from taikit.core.errors import Conflict, Invalid
from taikit.core.text import read_lines
from taikit.db.exporting import KIND, Values
from taikit.guard.rules import StoredRule
from taikit.memory.facts import Content
from taikit.packs.stored import StoredPack
from taikit.store import sqlite
from taikit.store.database import Database
from taikit.store.migrations import VERSION
from taikit.store.tables import TABLES, Table
from taikit.tools.definition import Draft
from taikit.tools.sources import Source
from taikit.tools.stored import Edits

_EXPORTED = {table.name: table for table in TABLES if table.identities}


_TOPIC = "SELECT 1 FROM facts WHERE scope = ? AND topic_key = ?"
# The JSON whose types belong to features, by table, or for a version by its kind.
_DOCUMENTS: dict[Any, dict[str, Any]] = {
    "fact": {"body": Content},
    "role": {"body": Definition},
    "roles": {"body": Definition},
    "sources": {"body": Source},
    "tools": {"draft": Draft, "edits": Edits},
    "connectors": {"body": Connector},
    "rules": {"body": StoredRule},
    "app": {"body": Snapshot},
    "apps": {"progress": Progress, "latest": Snapshot | None, "approval": Approval | None},
    "packs": {"body": StoredPack},
    "baselines": {"body": StoredBaseline},
}


class _Weighed(Struct):
    importance: Annotated[float, Meta(ge=0, le=1)]


class _Line(Struct):
    kind: str | None = None
    format: int = 0
    table: str | None = None
    row: Values = {}
    rows: int | None = None


class Import:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.added: Counter[str] = Counter()
        self.kept: Counter[str] = Counter()
        self.notices: list[str] = []
        self._types = sqlite.column_types()
        self._present = {name: _identities(db, table) for name, table in _EXPORTED.items()}
        self._shifts = {name: self._shift(table) for name, table in _EXPORTED.items()}
        self._same: dict[tuple[str, str], Any] = {}
        """For a row of the file that the home has already, by table and key: the home's key."""

    def read(self, path: str) -> None:
        for number, line in _lines(path):
            try:
                self._add(line)
            except msgspec.ValidationError as error:
                raise Invalid(f"{path}, line {number}: {error}. Nothing was imported") from None
            except self._db.clashes:
                told = "repeats another, or refers to a row that is missing"
                raise Conflict(
                    f"{path}, line {number}: this row of {line.table} {told}. Nothing was imported"
                ) from None
        for table in _EXPORTED.values():
            if table.serial:
                highest = self._db.value(f"SELECT max({table.key}) FROM {table.name}") or 0
                self._db.skip_serials(table.name, table.key, max(highest, self._shifts[table.name]))

    def _add(self, line: _Line) -> None:
        table = _EXPORTED.get(line.table or "")
        if table is None:
            raise msgspec.ValidationError("it names no table that is exported")
        row = self._typed(table, line.row)
        if table.name == "roots" and not row["machine"]:
            row["machine"] = self._db.machine
        if table.name == "facts":
            row["digest"] = Content(row["fact"], row["scope"]).digest
            msgspec.convert({"importance": row["importance"]}, _Weighed)
        if table.owner:
            row[table.owner] = self._same.get(("principals", row[table.owner]), row[table.owner])
        parent, column = table.parent(row) or ("", "")
        orphaned = (parent, str(row.get(column))) in self._same
        if not orphaned and self._shifts.get(parent) and not _EXPORTED[parent].known_as:
            row[column] = type(row[column])(msgspec.convert(row[column], int, strict=False) + self._shifts[parent])
        identities = (tuple(row.get(name) for name in names.split()) for names in table.identities)
        same = next(filter(None, (self._present[table.name].get(each) for each in enumerate(identities))), None)
        if orphaned or same:
            self._same[table.name, str(line.row[table.known_as or table.key])] = same
            self.kept[table.name] += 1
            return
        if numbered := table.key if table.serial else table.numbered:
            row[numbered] += self._shifts[table.name]
        if table.name == "facts" and self._db.row(_TOPIC, row["scope"], row.get("topic_key")):
            # The home's fact keeps the topic, and this one is not lost for that.
            row["topic_key"] = None
            self.notices.append(f"fact:{row['id']} came without its topic key, which another fact of its scope has")
        self._db.insert(table.name, row)
        self.added[table.name] += 1

    def _typed(self, table: Table, given: Values) -> Values:
        """An export of an earlier format lacks the later columns, which then take their defaults."""
        row = msgspec.to_builtins(msgspec.convert(given, self._types[table.name]))
        for name, kind in (
            table.documents | _DOCUMENTS.get(row.get("kind") if table.name == "versions" else table.name, {})
        ).items():
            try:
                text = row.get(name, "[]")
                msgspec.json.decode("null" if text is None else text, type=kind)
            except (ValueError, RecursionError):
                raise msgspec.ValidationError(f"`{name}` is not the JSON that it should hold") from None
        return dict(row)

    def _shift(self, table: Table) -> int:
        if table.serial:
            return self._db.last_serial(table.name, table.key)
        return (table.numbered and self._db.value(f"SELECT max({table.numbered}) - 1 FROM {table.name}")) or 0


def _identities(db: Database, table: Table) -> dict[tuple[int, tuple[Any, ...]], Any]:
    """The key of each row of the home, under each of the ways in which a row is known to be the same."""
    return {
        (way, tuple(row[1:])): row[0]
        for way, names in enumerate(table.identities)
        for row in db.each(f"SELECT {table.key}, {', '.join(names.split())} FROM {table.name}")
        if None not in row
    }


def _lines(path: str) -> Iterator[tuple[int, _Line]]:
    """The rows, between a header and a last line that are as they should be."""
    count, started, promised = 0, False, None
    for number, text in enumerate(read_lines(path), 1):
        if not text.strip():
            continue
        try:
            line = msgspec.json.decode(text, type=_Line)
        except (ValueError, RecursionError) as error:
            raise Invalid(
                f"{path}, line {number}: this is no line of an export ({error}). Nothing was imported"
            ) from None
        if not started:
            _check_header(path, line)
            started = True
        elif line.rows is None:
            count += 1
            yield number, line
        else:
            promised = line.rows
    if promised != count:
        said = "no last line" if promised is None else f"a last line that counts {promised} rows, but {count} rows"
        raise Invalid(f"{path} is not whole: it has {said}. Nothing was imported")


def _check_header(path: str, line: _Line) -> None:
    if line.kind != KIND:
        raise Invalid(f"{path} does not begin as a file from `taikit export` does")
    if line.format > VERSION:
        raise Invalid(
            f"{path} has format {line.format}, newer than the {VERSION} that this taikit knows: upgrade taikit"
        )
