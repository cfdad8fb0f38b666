"""Whether a caller may make a call. Dispatch enforces these steps, and `keys check` explains them."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import msgspec

from taikit.context import Context
from taikit.core.caller import Caller, Condition
from taikit.core.clock import moment, now
from taikit.core.errors import Forbidden
from taikit.core.fields import Record, Request
from taikit.core.jq.pool import JqError
from taikit.core.operation import Operation

UNKNOWN = True


class Step(Record, kw_only=True):
    """One thing that a call depends on."""

    check: Literal["status", "local-only", "role", "lanes", "condition"]
    passed: bool
    detail: str


def enforce(steps: Iterable[Step]) -> None:
    for step in steps:
        if not step.passed:
            # What a condition computed is for admins to see.
            explained = "the key's condition does not allow this call: `taikit keys check` says why"
            raise Forbidden(explained if step.check == "condition" else step.detail)


def for_caller(caller: Caller, operation: Operation) -> Iterator[Step]:
    """The steps that do not depend on the input."""
    if operation.local_only and not caller.is_operator:
        detail = f"{operation.name} is local only: run it on the server's machine, as the operator"
        yield Step(check="local-only", passed=False, detail=detail)
    if operation.needs is not None and operation.needs != "credential":
        passed = caller.may(operation.needs)
        verb = "has" if passed else "lacks"
        role = caller.roles[0] + "".join(f", narrowed by {other}," for other in caller.roles[1:])
        detail = f"the role {role} {verb} {operation.needs}, which {operation.name} needs"
        yield Step(check="role", passed=passed, detail=detail)


def for_request(ctx: Context, caller: Caller, operation: Operation, request: Request) -> Iterator[Step]:
    """The steps that depend on the validated input."""
    if request.is_local_only() and not caller.is_operator:
        detail = f"with this input, {operation.name} is local only: run it on the server's machine, as the operator"
        yield Step(check="local-only", passed=False, detail=detail)
    if lanes := request.declared_lanes():
        lacking = [lane for lane in lanes if not caller.holds(lane)]
        detail = f"the key lacks the lane {lacking[0]}" if lacking else "the key holds each lane declared"
        yield Step(check="lanes", passed=not lacking, detail=detail)
    # MCP's endpoint only carries calls, each of which the conditions see.
    if operation.needs is not None and operation.protocol is None:
        for condition in caller.conditions:
            document = condition_input(condition, operation, request)
            passed, outcome = _evaluate(ctx, condition, document)
            yield Step(check="condition", passed=passed, detail=f"{_whose(condition, caller)} {outcome}")


def accepted(ctx: Context, caller: Caller, operation: Operation, data: Any, *, by_contract: bool = False) -> Request:
    """The input of a call that is made without dispatch, once it has passed the same steps."""
    enforce(for_caller(caller, operation))
    request = ctx.table.accept(operation, data, by_contract=by_contract)
    enforce(for_request(ctx, caller, operation, request))
    return request


def rules_out(ctx: Context, operation: Operation, body: Any) -> bool:
    """Whether a condition says no without a look at what is UNKNOWN in the body. Such a look fails in jq."""
    for condition in ctx.caller.conditions:
        path = operation.route.path(body) if isinstance(body, dict) else operation.route.template
        with contextlib.suppress(JqError):
            document = _document(condition, operation, path, body)
            if ctx.jq.run(condition.expression, document, ctx.settings.jq_timeout) == [False]:
                return True
    return False


def condition_input(condition: Condition, operation: Operation, request: Request) -> dict[str, Any]:
    body = msgspec.to_builtins(request)
    return _document(condition, operation, operation.route.path(body), body)


def _document(condition: Condition, operation: Operation, path: str, body: Any) -> dict[str, Any]:
    return {
        "key": condition.key,
        "principal": condition.principal,
        "operation": operation.name,
        "request": {"method": operation.route.method, "path": path, "body": body},
        "time": msgspec.to_builtins(moment(now())),
    }


def _whose(condition: Condition, caller: Caller) -> str:
    if condition.key["id"] != caller.key:
        return f"the condition inherited from {condition.key['id']}"
    return f"the condition of the role {condition.role}" if condition.role else "the key's condition"


def _evaluate(ctx: Context, condition: Condition, document: dict[str, Any]) -> tuple[bool, str]:
    try:
        outputs = ctx.jq.run(condition.expression, document, ctx.settings.jq_timeout, repeats=True)
    except JqError as error:
        return False, f"failed: {error}"
    if len(outputs) != 1:
        return False, f"gave {len(outputs)} values, and only one `true` allows"
    if isinstance(outputs[0], bool):
        return outputs[0], f"gave {str(outputs[0]).lower()}"
    return False, "gave a value that is not a boolean, and only `true` allows"
