"""Retention: each table's own rule, from its declaration."""

from taikit.context import Context
from taikit.core.clock import seconds, trusted_now
from taikit.core.fields import NoInput
from taikit.core.job import job
from taikit.store.database import among
from taikit.store.tables import TABLES

# Small enough that another writer never waits long.
BATCH = 2000


@job("retention", every="1h")
def prune(ctx: Context, payload: NoInput) -> None:
    at = trusted_now()
    for table in reversed(TABLES):
        if rule := table.retention:
            cutoff = at - seconds(rule.keep(ctx.settings))
            old = f"{rule.column} < ? AND {rule.condition.format(now=at)}"
            while rows := ctx.db.rows(f"SELECT {table.key} FROM {table.name} WHERE {old} LIMIT {BATCH}", cutoff):
                with ctx.db.transaction(durable=False):
                    keys = among(row[0] for row in rows)
                    ctx.db.run(f"DELETE FROM {table.name} WHERE {table.key} IN ? AND {old}", keys, cutoff)
