"""Keeping what other machines know of this one's roots fresh."""

from taikit.context import Context
from taikit.core.fields import NoInput
from taikit.core.job import job
from taikit.docs import sync


@job("survey", every="5m", per_machine=True)
def survey(ctx: Context, payload: NoInput) -> None:
    if ctx.store.is_shared:
        sync.refresh(ctx)
