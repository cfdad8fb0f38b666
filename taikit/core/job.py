"""Declaring a kind of job, once, in a feature's `jobs` module."""

from collections.abc import Callable
from typing import Any, TypeVar

from msgspec import Struct

Handler = TypeVar("Handler", bound=Callable[..., None])


class JobKind(Struct, frozen=True, kw_only=True):
    name: str
    handler: Callable[[Any, Any], None]
    payload: type
    attempts: int
    every: str | None
    per_machine: bool


declared: dict[str, JobKind] = {}


def job(
    name: str, *, attempts: int = 5, every: str | None = None, per_machine: bool = False
) -> Callable[[Handler], Handler]:
    """Declare `handler(ctx, payload)`, which runs as the operator.

    attempts     How often it is started, whether it raised or its process died. With 1 it never runs twice.
    every        It is always queued, this long after its last run.
    per_machine  Each machine on the database runs its own.
    """

    def declare(handler: Handler) -> Handler:
        payload = handler.__annotations__["payload"]
        declared[name] = JobKind(
            name=name, handler=handler, payload=payload, attempts=attempts, every=every, per_machine=per_machine
        )
        return handler

    return declare
