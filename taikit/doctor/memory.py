"""Checks of the records' indexes, and of the vectors."""

from collections.abc import Iterator

from taikit.context import Context
from taikit.core.errors import some
from taikit.db import upkeep as mentions_upkeep
from taikit.doctor.finding import Result, ok, problem
from taikit.memory import upkeep
from taikit.memory.embedding import pending
from taikit.memory.embedding.provider import model_of
from taikit.store.database import Database


def check(ctx: Context, db: Database) -> Iterator[Result]:
    def mend() -> None:
        upkeep.mend(ctx.db)
        mentions_upkeep.mend(ctx.db)

    if broken := upkeep.inconsistent(db).union(mention.typed_id for mention in mentions_upkeep.missing(db)):
        message = f"the index is wrong about {some(sorted(broken))}, so a search could miss them"
        yield problem("fail", "records-broken", message, "run `taikit doctor --fix`", mend)
    else:
        yield ok("records", "every record is in the index")
    if ctx.settings.embed_provider != "none":
        yield from _check_vectors(ctx, db)


def _check_vectors(ctx: Context, db: Database) -> Iterator[Result]:
    model, waiting = model_of(ctx.settings), pending.count(db, ctx.settings)
    others = [row[0] for row in db.rows("SELECT DISTINCT model FROM vectors WHERE model <> ? ORDER BY model", model)]
    if waiting and others:
        message = (
            f"the model is now {model}, and {waiting} items have no vector of it; those of {some(others)} are kept"
        )
        yield problem("warn", "embed-model-changed", message, "run `taikit embed`, or go back to the earlier model")
    elif waiting:
        yield problem("warn", "embed-pending", f"{waiting} items are found only by their words", "run `taikit embed`")
    else:
        yield ok("embeddings", f"everything that may be is embedded, by {model}")
    if refused := db.value("SELECT count(*) FROM vectors WHERE model = ? AND refusal IS NOT NULL", model):
        yield problem(
            "warn", "embed-refused", f"the provider refused text of {refused} items", "run `taikit embed --retry`"
        )
