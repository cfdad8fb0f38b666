"""Turns as jobs, so that one whose process has died is ended, and one that waits goes on."""

from taikit.context import Context
from taikit.core.job import job
from taikit.threads.turns import Turn


@job("turn", attempts=100, pool="turns", able=lambda settings: settings.model)
def carry_turn(ctx: Context, payload: Turn) -> None:
    from taikit.threads import carrying

    carrying.carry_on(ctx, payload.id)
