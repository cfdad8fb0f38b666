"""The one path that every call takes: permit, validate, the reload gate, the handler, and the audit row."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from taikit.access import permit
from taikit.audit import trail
from taikit.context import Context
from taikit.core.errors import Forbidden, Reloading, TaikitError, Unauthorized, Unavailable, internal_error
from taikit.core.fields import Request
from taikit.core.operation import Content, Operation
from taikit.core.page import Page
from taikit.store import gate
from taikit.store.database import as_fault


def dispatch(ctx: Context, operation: Operation, read_input: Callable[[], Request]) -> Any:
    """Make a call, and give its envelope or Content. Only a TaikitError comes out.

    The input is read after the caller's standing is known, so that a stranger cannot make us parse anything.
    """
    audited = False
    try:
        with typed_errors():
            if operation.needs is not None and ctx.caller.principal is None:
                raise Unauthorized(
                    "a valid key is needed, in x-api-key or Authorization: Bearer;"
                    " `taikit keys create NAME` on the server's machine makes one"
                )
            _enforce(permit.standing(ctx.caller, operation))
            request = read_input()
            _enforce(permit.for_request(ctx.caller, operation, request, ctx.jq))
            audited = operation.mutates and not request.is_dry_run()
            result = _mutate(ctx, operation, request) if audited else operation.handler(ctx, request)
    except TaikitError as error:
        if isinstance(error, Unauthorized | Forbidden) or (audited and not isinstance(error, Unavailable)):
            # The caller hears of the first failure, even if the database cannot record it.
            with contextlib.suppress(Unavailable), typed_errors():
                trail.record_failure(ctx, operation.name, error.code)
        raise
    return result if isinstance(result, Page | Content) else {"data": result}


@contextlib.contextmanager
def typed_errors() -> Iterator[None]:
    try:
        yield
    except TaikitError:
        raise
    except Exception as error:
        raise (as_fault(error) or internal_error()) from error


def _enforce(steps: Iterable[permit.Step]) -> None:
    for step in steps:
        if not step.passed:
            # What a condition computed is for admins to see.
            explained = "the key's condition does not allow this call: `taikit keys check` says why"
            raise Forbidden(explained if step.check == "condition" else step.detail)


def _mutate(ctx: Context, operation: Operation, request: Request) -> Any:
    with contextlib.nullcontext() if operation.batched else ctx.db.transaction():
        if gate.is_shut(ctx.db):
            raise Reloading
        result = operation.handler(ctx, request)
        trail.record(ctx, operation.name, trail.OK)
    return result
