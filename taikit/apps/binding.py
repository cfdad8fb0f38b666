"""Working a view out. All its expressions make one jq program, so that opening an app asks a worker once."""

import functools
import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, get_args

import msgspec

from taikit.apps import document
from taikit.apps.document import MAX_ROWS, Design, FormField, Node, Tone
from taikit.apps.surface import Drawn
from taikit.context import Context
from taikit.core.jq.pool import JqError
from taikit.core.regex import regex

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

SECONDS = 2
MAX_TEXT = 20_000

_ONE_LIST = (
    'if length == 1 and (.[0] | type) == "array" then .[0] elif . == [null] then error("rows gave null") else . end'
)
_ONE_OUTPUT = regex(r"(?a)(\$\w+)?(\.[a-zA-Z_]\w*)+")
_OF_EACH_ROW = ("columns", "buttons", "x", "y")

Worked = dict[str, Any]
"""A node as JSON has it, without its children, and with values in place of its bindings."""


class Resolver:
    def __init__(self, design: Design) -> None:
        self._view = design.view
        parts = [_own_part(node) for node in _standing_alone(design.view)]
        self._reads = [
            {name for _, expression in document.bindings(part, "") for name in document.variables_in(expression)}
            for part in parts
        ]
        self._used = [name for name in design.queries if any(name in read for read in self._reads)]
        named = '{{problem: "a {type} failed: \\(.)"}}'
        attempts = (f"(try {_program_of_node(part)} catch {named.format_map(part)})" for part in parts)
        self.program = _within([*self._used, "props"], f"[{', '.join(attempts)}]")

    def drawn(self, ctx: Context, outputs: Mapping[str, Any], failures: Mapping[str, str], props: Any) -> Drawn:
        """What reads a failed query says so, where a null would pass for none or zero."""
        try:
            [worked] = ctx.jq.run(
                self.program, {name: outputs.get(name) for name in self._used} | {"props": props}, SECONDS
            )
        except (JqError, ValueError) as error:
            return _problem(f"its expressions failed: {error}" if isinstance(error, JqError) else "it halted")
        for number, read in enumerate(self._reads) if failures else ():
            if failed := read & failures.keys():
                worked[number] = {"problem": f"{min(failed)}: {failures[min(failed)]}"}
        return _drawn(self._view, iter(worked)) or Drawn(type="stack")


def resolver_of(design: Design) -> Resolver:
    return _resolver(design.text)


@functools.lru_cache(maxsize=128)
def _resolver(text: bytes) -> Resolver:
    return Resolver(msgspec.json.decode(text, type=Design))


def arguments(ctx: Context, args: dict[str, Any], props: Any) -> dict[str, Any]:
    """A query's. Raises JqError."""
    if next(document.bindings(args, ""), None) is None:
        return args
    given = ctx.jq.run(_within(["props"], _program_of(args)), {"props": props}, SECONDS)
    if len(given) != 1 or not isinstance(given[0], dict):
        raise JqError("they are not one object")
    return given[0]


def _within(variables: list[str], body: str) -> str:
    return "".join(f'.["{name}"] as ${name} | ' for name in variables) + f"null | {body}"


def _standing_alone(node: Node) -> Iterator[Node]:
    """A table's buttons are a part of it."""
    yield node
    for _, child in () if isinstance(node, document.TableNode) else document.inside(node):
        yield from _standing_alone(child)


def _own_part(node: Node) -> dict[str, Any]:
    return {name: value for name, value in msgspec.to_builtins(node).items() if name not in ("children", "tabs")}


def _program_of_node(part: dict[str, Any]) -> str:
    rest = {name: value for name, value in part.items() if name not in ("if", "rows", *_OF_EACH_ROW)}
    program = _program_of(rest)
    if "rows" in part:
        row = _program_of_row(part)
        program += (
            f" + ([({part['rows']['jq']}\n)] | {_ONE_LIST} | {{total: length, rows: [.[:{MAX_ROWS}][] | {row}]}})"
        )
    return f"(if {_program_of(part['if'])} then {program} else null end)" if "if" in part else f"({program})"


def _program_of_row(part: dict[str, Any]) -> str:
    """It gives a list, as names would take longer than the values: x and y, or the cells, their tones and buttons."""
    if "columns" not in part:
        return _program_of([part["x"], part["y"]])
    cells = [column["value"] for column in part["columns"]]
    tones = [column["tone"] for column in part["columns"] if "tone" in column]
    return f"[{', '.join([*map(_program_of, cells + tones), *map(_program_of_node, part.get('buttons', []))])}]"


def _program_of(value: Any) -> str:
    if document.is_binding(value):
        return value["jq"] if _ONE_OUTPUT.fullmatch(value["jq"]) else f"([limit(1; ({value['jq']}\n))] | .[0])"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_program_of(key)}: {_program_of(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_program_of, value)) + "]"
    # JSON doubles a backslash, so no text can begin an interpolation. jq would round a long number that it negates.
    literal = msgspec.json.encode(value).decode()
    return f'("{literal}" | fromjson)' if literal.startswith("-") else literal


def _drawn(node: Node, worked: Iterator[Worked | None]) -> Drawn | None:
    own = next(worked)
    # Even those of a node that is left out have to be taken off.
    if isinstance(node, document.TabsNode):
        children = [Drawn(type="tab", label=tab.label, children=_all(tab.children, worked)) for tab in node.tabs]
    else:
        children = _all(getattr(node, "children", []), worked)
    if own is None or "problem" in own:
        return _problem(_text(own["problem"])[:500]) if own else None
    match node:
        case document.StackNode():
            return Drawn(type="stack", style=node.direction, children=children)
        case document.CardNode() | document.TabsNode():
            return Drawn(type=own["type"], label=_optional(own, "title"), children=children)
        case document.TableNode():
            return _table(node, own)
        case document.BarNode() | document.LineNode():
            return _chart(own)
    return _leaf(own)


def _all(nodes: list[Node], worked: Iterator[Worked | None]) -> list[Drawn]:
    return [drawn for node in nodes if (drawn := _drawn(node, worked))]


def _leaf(own: Worked) -> Drawn:
    drawn = Drawn(type=own["type"], label=_optional(own, "label"), text=_optional(own, "text"), style=own.get("style"))
    match own["type"]:
        case "markdown":
            drawn.html = _markdown().render(drawn.text or "")
        case "stat":
            drawn.text, drawn.note = _text(_rounded(own["value"])), _optional(own, "note")
        case "badge":
            drawn.tone = _tone(own.get("tone"))
        case "button" | "form":
            if not isinstance(own.get("args", {}), dict):
                return _problem("args gave no object")
            drawn.tool, drawn.args = own["tool"], own.get("args", {})
            drawn.fields = list(map(_field, own.get("fields", ())))
    return drawn


def _field(own: Worked) -> FormField:
    options, value = own.get("options"), own.get("value")
    field: FormField = msgspec.convert({**own, "options": None, "value": None}, FormField)
    field.options = list(map(_text, options[:MAX_ROWS])) if isinstance(options, list) else None
    field.value = value if value is None or isinstance(value, bool) else _text(value)
    return field


def _table(node: document.TableNode, own: Worked) -> Drawn:
    rows, has_tones = [], [column.tone is not None for column in node.columns]
    for row in own["rows"]:
        rest = iter(row[len(has_tones) :])
        cells = [
            Drawn(type="badge", text=_text(value), tone=_tone(next(rest)))
            if has_tone
            else Drawn(type="text", text=_text(value))
            for has_tone, value in zip(has_tones, row, strict=False)
        ]
        if node.buttons:
            cells.append(Drawn(type="stack", style="row", children=[_leaf(each) for each in rest if each]))
        rows.append(Drawn(type="row", children=cells))
    labels = [column.label for column in node.columns]
    return Drawn(type="table", labels=labels, children=rows, note=_count(own) if rows else node.empty)


def _chart(own: Worked) -> Drawn:
    try:
        values = [None if y is None else float(y) for _, y in own["rows"]]
    except (TypeError, ValueError, OverflowError):
        return _problem("y gave what is not a number")
    return Drawn(
        type=own["type"],
        label=_optional(own, "title"),
        labels=[_text(x) for x, _ in own["rows"]],
        values=[value if value is None or math.isfinite(value) else None for value in values],
        note=_count(own) if values else "Nothing to show.",
    )


def _rounded(value: Any) -> Any:
    """For reading at a glance."""
    if not isinstance(value, float):
        return value
    return round(value, 2) if abs(value) >= 1 else float(f"{value:.3g}")


def _count(own: Worked) -> str | None:
    return f"The first {MAX_ROWS} of {own['total']:,}." if own["total"] > MAX_ROWS else None


def _problem(text: str) -> Drawn:
    return Drawn(type="problem", text=text)


def _tone(value: Any) -> Tone:
    tone: Tone = value if value in get_args(Tone) else "neutral"
    return tone


def _optional(own: Worked, name: str) -> str | None:
    return _text(own[name]) if name in own else None


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    text = value if isinstance(value, str) else "" if value is None else msgspec.json.encode(value).decode()
    return text if len(text) <= MAX_TEXT else text[:MAX_TEXT] + "…"


@functools.cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    class Careful(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            return url.lower().startswith(("http://", "https://"))

    return Careful("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")
