"""Copying one database into another, of either kind."""

from collections.abc import Callable, Iterator

from taikit.store.database import Database, Row
from taikit.store.tables import TABLES, Table
from taikit.store.text_index import MENTIONS, NAMES, TEXTS
from taikit.store.word_index import WORDS

# Few rows at a time where one can be a whole file.
_TEXT_ROWS = 50
_ROWS = 2000
# What a new database has, or comes to have by being served and asked.
_SCAFFOLDING = (
    "audit",
    "jobs",
    "rates",
    "reloads",
    "servers",
    "tokens",
    "vectors",
    "word_totals",
    "fact_counts",
    "mentions",
)


def is_unused(db: Database) -> bool:
    counts = (db.value(f"SELECT count(*) FROM {table.name}") for table in TABLES if table.name not in _SCAFFOLDING)
    # The operator is a principal.
    return bool(sum(counts) == 1)


def copy(source: Database, target: Database, progress: Callable[[str, int, int], None]) -> dict[str, int]:
    """Replace the target's rows by the source's, and give their number by table.

    The source is inside a snapshot, and the target inside a transaction.
    """
    tables = [table for table in TABLES if not table.transient]
    for table in reversed(tables):
        target.run(f"DELETE FROM {table.name}")
    counts = {}
    # The indexes count their own totals.
    for table in (table for table in tables if table.name != "word_totals"):
        columns = table.columns.split()
        total, done = source.value(f"SELECT count(*) FROM {table.name}"), 0
        insert = f"INSERT INTO {table.name} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        for rows in batches_of(source, table):
            target.run_many(insert, rows)
            progress(table.name, done := done + len(rows), total)
        if table.serial:
            # An id that either has handed out never comes to name something else.
            last = max(each.last_serial(table.name, table.key) for each in (source, target))
            target.skip_serials(table.name, table.key, last)
        counts[table.name] = done
    for index in (TEXTS, NAMES, MENTIONS, *WORDS.values()):
        target.run(f"DELETE FROM {index.table}")
        total, done, last = len(index.ids(source)), 0, 0
        while terms := index.terms_after(source, last, _TEXT_ROWS):
            index.add(target, terms)
            progress(index.table, done := done + len(terms), total)
            last = max(terms)
    return counts


def batches_of(db: Database, table: Table) -> Iterator[list[Row]]:
    select = f"SELECT {', '.join(table.columns.split())} FROM {table.name}"
    rest = f"ORDER BY {table.key} LIMIT {_TEXT_ROWS if table.name in ('doc_texts', 'vectors') else _ROWS}"
    rows = db.rows(f"{select} {rest}")
    while rows:
        yield rows
        rows = db.rows(f"{select} WHERE {table.key} > ? {rest}", rows[-1][0])
