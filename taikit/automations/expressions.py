"""Working out a step's items and arguments from the run so far. Each raises Invalid, with the field that failed."""

import re
from typing import Any

from taikit.automations.definition import MAX_ITEMS, TaskStep
from taikit.context import Context
from taikit.core.errors import Invalid
from taikit.core.jq.pool import JqError, is_true
from taikit.resources import texts
from taikit.resources.texts import Text

SECONDS = 5

Document = dict[str, Any]
"""`event`, `trigger` and `steps`."""


def holds(ctx: Context, text: Text, document: Document, path: str, timeout: float = SECONDS) -> bool:
    return is_true(_outputs(ctx, text, document, [None], path, timeout)[0])


def is_skipped(ctx: Context, step: TaskStep, document: Document) -> bool:
    """As a whole."""
    return step.if_ is not None and not _is_per_item(ctx, step) and not holds(ctx, step.if_, document, "if")


def items(ctx: Context, text: Text, document: Document) -> list[Any]:
    [outputs] = _outputs(ctx, text, document, [None], "forEach", SECONDS)
    if outputs == [None]:
        raise Invalid.field("forEach", "gave null, and not a list")
    found = outputs[0] if len(outputs) == 1 and isinstance(outputs[0], list) else outputs
    if len(found) > MAX_ITEMS:
        raise Invalid.field("forEach", f"gave {len(found):,} items, and the most is {MAX_ITEMS:,}")
    return found


def arguments(ctx: Context, step: TaskStep, document: Document, each: list[Any]) -> list[dict[str, Any] | None]:
    """For each item; None where `if` leaves it out. All are worked out before any call is made."""
    wanted = [True] * len(each)
    if step.if_ is not None and _is_per_item(ctx, step):
        wanted = list(map(is_true, _outputs(ctx, step.if_, document, each, "if", SECONDS)))
    taken = [item for item, is_wanted in zip(each, wanted, strict=True) if is_wanted]
    computed = (
        [[{}]] * len(taken)
        if step.args_expr is None
        else _outputs(ctx, step.args_expr, document, taken, "argsExpr", SECONDS)
    )
    if not all(len(outputs) == 1 and isinstance(outputs[0], dict) for outputs in computed):
        raise Invalid.field("argsExpr", "must give one object")
    remaining = iter(computed)
    return [_merged(step, next(remaining)[0]) if is_wanted else None for is_wanted in wanted]


def reads(ctx: Context, text: Text, name: str) -> bool:
    return re.search(rf"\b{name}\b", texts.program(ctx, text, "expression").source) is not None


def _merged(step: TaskStep, computed: dict[str, Any]) -> dict[str, Any]:
    """What comes from outside can fill a template in, and can never be one or choose one."""
    args, literal = step.args | computed, step.templates(step.args)
    for name, text in step.templates(computed).items():
        if name not in literal or text.keys() != {"kwargs"} or not isinstance(text["kwargs"], dict):
            raise Invalid.field("argsExpr", f"must give {name} as text, or as the kwargs of a template that args has")
        args[name] = literal[name] | {"kwargs": literal[name].get("kwargs", {}) | text["kwargs"]}
    if step.tool == "ask" and "onReact" in computed and "onReact" not in step.templates(computed):
        raise Invalid.field("argsExpr", "must leave onReact to args")
    return args


def _is_per_item(ctx: Context, step: TaskStep) -> bool:
    return step.for_each is not None and step.if_ is not None and reads(ctx, step.if_, "item")


def _outputs(
    ctx: Context, text: Text, document: Document, each: list[Any], path: str, timeout: float
) -> list[list[Any]]:
    """The outputs for each item, from one call of jq, so that the document is sent once."""
    try:
        around = ".document + {item: .items[]} | [", "]"
        return texts.program(ctx, text, path).run(ctx, {"document": document, "items": each}, timeout, *around)
    except JqError as error:
        raise Invalid.field(path, f"failed: {error}", "jq") from None
