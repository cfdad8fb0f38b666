"""`taikit interactions`, which reads a typed answer by its question's format."""

from typing import Any

from taikit.commands.generated import Typed, group_for, require
from taikit.commands.invocation import Invocation
from taikit.table import table

_TRUTHS = {"y": True, "yes": True, "true": True, "n": False, "no": False, "false": False}


def as_answer(value: Any, kind: str) -> Any:
    if not isinstance(value, Typed):
        return value
    if kind in ("form", "external"):
        from taikit.core.documents import parse_document

        return parse_document(str(value), "the answer")
    return _TRUTHS.get(value.strip().lower(), str(value)) if kind == "confirm" else str(value)


def _answer(invocation: Invocation, data: dict[str, Any]) -> int:
    require(table().entry("interactions.answer"), data)
    if isinstance(data["answer"], Typed):
        data["answer"] = as_answer(
            data["answer"], invocation.send("interactions.show", {"id": data["id"]})["data"]["format"]
        )
    return invocation.run("interactions.answer", data)


command = group_for("interactions", {"interactions.answer": _answer})
