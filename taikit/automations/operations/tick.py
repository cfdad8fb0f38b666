"""Doing from outside what a server does by itself."""

from typing import Annotated

from taikit.automations import firing
from taikit.context import Context
from taikit.core.clock import now
from taikit.core.fields import About, NoInput, Record
from taikit.core.operation import operation
from taikit.jobs import queue, runner


class Ticked(Record, kw_only=True):
    fired: Annotated[int, About("The runs that schedules started.")]
    ran: Annotated[int, About("The jobs that were run here. Over HTTP, the server's own threads run them.")]
    failed: Annotated[int, About("How many of them failed.")]


@operation("tick", "POST /api/tick", needs="system:write", accepts=True, batched=True)
def tick(ctx: Context, request: NoInput) -> Ticked:
    """Fire the schedules and run the jobs that are due. A server does this by itself; without one, call it from cron.

    Over HTTP it also takes tick_secret, as a bearer or as the secret of a Standard Webhooks signature.

    Example: taikit tick
    """
    queue.schedule(ctx)
    fired, outcomes = firing.fire_due(ctx), []
    started = now()
    while ctx.caller.door != "http" and (job := queue.claim(ctx, due_by=started)):
        outcomes.append(runner.run(ctx, job))
    return Ticked(fired=fired, ran=len(outcomes), failed=outcomes.count(False))
