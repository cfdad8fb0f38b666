"""An opened app, as the terminal and the frame draw it: every value is worked out, and is only text."""

from typing import Annotated, Any, Literal

from taikit.apps.document import MAX_ROWS, FormField, Tone
from taikit.core.fields import About, Record
from taikit.guard.call import Outcome


class _Sparse(Record, kw_only=True, omit_defaults=True):
    pass


class Drawn(_Sparse, kw_only=True):
    """A node of the kit. A table's children are rows, and theirs are cells; a cell of buttons is a stack."""

    type: Literal[
        "stack", "card", "tabs", "tab", "text", "markdown", "stat", "badge", "table", "row", "bar", "line", "form",
        "button", "problem",
    ]  # fmt: skip
    label: Annotated[str | None, About("Or its title.")] = None
    text: Annotated[str | None, About("Or a stat's value; or, of a problem, why a node cannot be drawn.")] = None
    html: Annotated[str | None, About("Of markdown. It has no script, style or image.")] = None
    note: Annotated[str | None, About(f"Also: that there are no rows, or more than the {MAX_ROWS} given.")] = None
    style: Annotated[str | None, About("A text's style, or a stack's direction.")] = None
    tone: Tone | None = None
    children: "list[Drawn]" = []
    labels: Annotated[list[str], About("Of a table's columns, or a chart's points.")] = []
    values: list[float | None] = []
    tool: str | None = None
    args: dict[str, Any] = {}
    fields: list[FormField] = []
    confirm: Annotated[
        bool, About("Show the viewer the call first: it writes what they did not type, and the guard would not ask.")
    ] = False


class OpenSurface(_Sparse, kw_only=True):
    kind: Literal["ready", "pending", "failed"]
    id: str
    name: str
    reason: Annotated[str | None, About("Unless it is ready.")] = None
    retryable: Annotated[bool | None, About("With `failed`: whether the same words may work another time.")] = None
    version: int | None = None
    bundle: Annotated[str | None, About("The hash in the address of its sealed bundle.")] = None
    view: Drawn | None = None
    failures: Annotated[dict[str, Outcome], About("Each query that gave no output. What reads it is a problem.")] = {}
