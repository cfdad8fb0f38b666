"""The one path that every call takes: permit, validate, the reload gate, the handler, and the audit row."""

import contextlib
import time
from collections.abc import Callable
from typing import Any

from taikit.access import permit, rates
from taikit.audit import trail
from taikit.context import Context
from taikit.core.errors import (
    Forbidden,
    NotFound,
    RateLimited,
    Reloading,
    TaikitError,
    Unauthorized,
    Unavailable,
    internal_error,
)
from taikit.core.fields import Request
from taikit.core.operation import Content, Operation, Stream
from taikit.core.page import Page
from taikit.store import gate
from taikit.store.store import as_fault, if_it_can


def dispatch(ctx: Context, operation: Operation, read_input: Callable[[], Request]) -> Any:
    """Make a call, and give its envelope or Content. Only a TaikitError comes out.

    The input is read after the caller's standing is known, so that a stranger cannot make us parse anything.
    """
    ctx.operation, started, mutating = operation.name, time.perf_counter(), False
    try:
        with typed_errors():
            _admit(ctx, operation)
            request = read_input()
            permit.enforce(permit.for_request(ctx, ctx.caller, operation, request))
            mutating = operation.mutates and not request.is_dry_run()
            result = _mutate(ctx, operation, request) if mutating else operation.handler(ctx, request)
    except TaikitError as error:
        told = _record_failure(ctx, operation, error, mutating=mutating)
        ctx.meter.count(operation.name, told.code, time.perf_counter() - started)
        if told is error:
            raise
        raise told from None
    ctx.meter.count(operation.name, trail.OK, time.perf_counter() - started)
    return result if isinstance(result, Page | Content | Stream) else {"data": result}


class typed_errors:
    """A context from which only a TaikitError comes out."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception) and not isinstance(error, TaikitError):
            raise (as_fault(error) or internal_error()) from error


def _admit(ctx: Context, operation: Operation) -> None:
    caller = ctx.caller
    if operation.mounted and not operation.mounted(ctx.settings):
        raise NotFound("this route is not mounted: the settings turn it off")
    if operation.needs is not None and caller.principal is None:
        raise Unauthorized(
            "a valid key is needed, in x-api-key or Authorization: Bearer;"
            " `taikit keys create NAME` on the server's machine makes one"
        )
    if caller.rate_limit:
        rates.charge(ctx.db, caller)
    permit.enforce(permit.for_caller(caller, operation))


def _mutate(ctx: Context, operation: Operation, request: Request) -> Any:
    if not operation.offline:
        trail.catch_up(ctx)
    optional = if_it_can if operation.offline else contextlib.nullcontext
    with contextlib.nullcontext() if operation.batched else ctx.db.transaction():
        shut = False
        with optional():
            state = gate.state(ctx.db)
            ctx.settings, shut = ctx.live.follow(state), state.is_shut
        if shut:
            raise Reloading
        result = operation.handler(ctx, request)
        with optional():
            trail.record(ctx)
    return result


def _record_failure(ctx: Context, operation: Operation, error: TaikitError, *, mutating: bool) -> TaikitError:
    """Gives what to tell the caller, who hears of the first failure even if the database cannot record it."""
    if isinstance(error, Reloading) and ctx.caller.rate_limit:
        with if_it_can():
            rates.refund(ctx.db, ctx.caller)
    refused = isinstance(error, Unauthorized | Forbidden | RateLimited)
    if refused or (mutating and not isinstance(error, Unavailable)):
        with contextlib.suppress(TaikitError), typed_errors():
            # Only a wrong secret counts, and only a wrong one is slowed, so nobody can lock a valid key out.
            if (
                isinstance(error, Unauthorized)
                and ctx.caller.address
                and (ctx.caller.credential or not operation.needs)
                # An access token that has run out is no guess, and only a 401 makes its client refresh it.
                and ctx.caller.credential != "oauth"
            ):
                try:
                    told = "too many wrong credentials have come from this address"
                    rates.spend(ctx.db, f"failures {ctx.caller.address}", ctx.settings.failure_rate, told)
                except RateLimited as slowed:
                    error = slowed
            trail.record_failure(ctx, error)
    return error
