"""Declaring a kind of job, once, in a feature's `jobs` module."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar

from msgspec import Struct

from taikit.core.declarations import Declarations, annotated

Handler = TypeVar("Handler", bound=Callable[..., None])

Pool = Literal["jobs", "runs", "turns", "sending"]


class JobKind(Struct, frozen=True, kw_only=True):
    name: str
    handler: Callable[[Any, Any], None]
    payload: type
    attempts: int
    every: str | None
    per_machine: bool
    pool: Pool
    inline: bool
    able: Callable[[Any], object] | None


declared: Declarations[JobKind] = Declarations()


def job(
    name: str,
    *,
    attempts: int = 5,
    every: str | None = None,
    per_machine: bool = False,
    pool: Pool = "jobs",
    inline: bool = False,
    able: Callable[[Any], object] | None = None,
) -> Callable[[Handler], Handler]:
    """Declare `handler(ctx, payload)`, which runs as the operator.

    attempts     How often it is started, whether it raised or its process died. With 1 it never runs twice.
    every        It is always queued, this long after its last run.
    per_machine  Each machine on the database runs its own.
    pool         The threads of a server that run it, so that slow work of one sort holds up no other.
    inline       It is never queued, but runs in the transaction that asks for it, and as that one's caller.
                 A feature can so tell a higher one of a change.
    able         A process leaves it to others unless this holds of its settings.
    """

    def declare(handler: Handler) -> Handler:
        made = JobKind(
            name=name,
            handler=handler,
            payload=annotated(handler, "payload"),
            attempts=attempts,
            every=every,
            per_machine=per_machine,
            pool=pool,
            inline=inline,
            able=able,
        )
        declared.add(name, handler, made)
        return handler

    return declare
