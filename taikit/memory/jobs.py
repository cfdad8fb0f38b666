"""What memory does by itself."""

import contextlib

from msgspec import Struct

from taikit.context import Context
from taikit.core.errors import Unavailable, Unimplemented
from taikit.core.fields import NoInput
from taikit.core.job import job
from taikit.jobs.queue import enqueue
from taikit.memory import facts

# A server that is stopping, or has other jobs, does not wait for a whole backlog.
SLICE_SECONDS = 20


class OneRecord(Struct):
    typed_id: str


def embed_soon(ctx: Context, typed_id: str) -> None:
    if ctx.settings.embed_provider != "none":
        enqueue(ctx, "embed-record", OneRecord(typed_id), dedupe_key=typed_id)


@job("expiry", every="1h")
def retire_expired(ctx: Context, payload: NoInput) -> None:
    facts.retire_expired(ctx.db)


@job("embed-record", attempts=1)
def embed_record(ctx: Context, payload: OneRecord) -> None:
    if ctx.settings.embed_provider != "none":
        from taikit.memory.embedding.backlog import embed_one

        # While the provider is down it stays in the backlog, whose own job tells of that.
        with contextlib.suppress(Unavailable, Unimplemented):
            embed_one(ctx, payload.typed_id)


@job("embed", every="5m", per_machine=True)
def embed_backlog(ctx: Context, payload: NoInput) -> None:
    if ctx.settings.embed_provider != "none":
        from taikit.memory.embedding.backlog import work_off

        if work_off(ctx, SLICE_SECONDS).remaining:
            enqueue(ctx, "embed", dedupe_key=ctx.db.machine)
