"""Every exported table as JSON Lines: a header, one line for each row, and a last line that counts them."""

from collections.abc import Iterator
from typing import Any

import msgspec

from taikit.context import Context
from taikit.core.power import PRIVATE
from taikit.db.files import writing
from taikit.docs import sync
from taikit.docs.passage import Passage
from taikit.docs.stamps import FORGOTTEN, STALE
from taikit.store.copying import batches_of
from taikit.store.database import Database
from taikit.store.migrations import VERSION
from taikit.store.tables import TABLES, Table

KIND = "taikit-export"

Values = dict[str, Any]


def export(ctx: Context, path: str, *, force: bool) -> dict[str, int]:
    # A file's lane is as it is now.
    sync.refresh(ctx)
    counts = {table.name: 0 for table in TABLES if table.identities}
    with writing(ctx, path, force=force) as draft, open(draft, "wb") as file, ctx.db.snapshot():
        file.write(_line({"kind": KIND, "format": VERSION}))
        for table, row in _rows(ctx.db):
            file.write(_line({"table": table.name, "row": row}))
            counts[table.name] += 1
        file.write(_line({"rows": sum(counts.values())}))
    return counts


def _rows(db: Database) -> Iterator[tuple[Table, Values]]:
    open_docs: dict[int, str] = dict(db.each("SELECT id, path FROM laned_docs WHERE lane <> ?", PRIVATE))
    for table in (table for table in TABLES if table.identities):
        columns = table.columns.split()
        for row in (row for rows in batches_of(db, table) for row in rows):
            values = dict(zip(columns, row, strict=True)) | dict.fromkeys(table.secrets, "")
            if table.name not in ("docs", "doc_texts") or values[table.key] in open_docs:
                yield table, values | _changed_in_transit(db, table, values, open_docs)


def _changed_in_transit(db: Database, table: Table, row: Values, paths: dict[int, str]) -> Values:
    """An automation arrives disarmed. What is exported of a root is masked and partial, so it is to be read again."""
    match table.name:
        case "roots":
            is_here = row["machine"] == db.machine and not row["uploaded"]
            return {"ingested_at": None, "machine": "" if is_here else row["machine"]}
        case "docs":
            return {"stamp": FORGOTTEN if row["stamp"] == FORGOTTEN else STALE}
        case "automations" if row["armed"]:
            # Or two homes would do the same work.
            return {"armed": 0, "disarmed_by": "export", "next_at": None}
        case "apps":
            return {"job_id": None}
        case "doc_texts":
            text = Passage(row["text"], paths[row["doc_id"]], stored_secrets=row["secrets"]).masked_text
            return {"text": text, "secrets": "{}"}
    return {}


def _line(value: Values) -> bytes:
    return msgspec.json.encode(value) + b"\n"
