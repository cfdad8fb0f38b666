"""What an app is: queries of tools, and a view from a fixed kit. Wherever `{jq: …}` stands, its value is put."""

import functools
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from taikit.core.fields import PRINTABLE, About, Expression, Name, Record, Shaped, ToolName
from taikit.core.late import hashlib

MAX_QUERIES = 20
MAX_NODES = 200
MAX_DEPTH = 12
MAX_EXPRESSIONS = 400
MAX_BYTES = 256 * 1024
MAX_ROWS = 500

Tone = Literal["neutral", "info", "good", "warning", "bad"]
Label = Annotated[str, Shaped(f"{PRINTABLE}{{0,200}}", "one line of up to 200 characters")]
Description = Annotated[str, Meta(min_length=1, max_length=2000)]

_JQ = Expression(
    label="row",
    blurb="In a table's columns and buttons, and a chart's x and y: one of its rows. Elsewhere null.",
    keys={},
    returns="The value that stands in its place. For rows: one list, or several values.",
    caveats=["Each query's output is a variable of its name.", "A query's own arguments can read only $props."],
    sample={"name": "redis-cache", "state": "running"},
    variables={"props": ("What the host's page has passed.", {"team": "ops"})},
)


class AppPart(Record, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Binding(AppPart, kw_only=True):
    jq: Annotated[str, Meta(min_length=1, max_length=8192), _JQ]


Value = str | float | Binding
Arguments = Annotated[dict[str, Any], About("A binding may stand for any value in them.")]


class Query(AppPart, kw_only=True):
    """A call of a tool that reads."""

    tool: ToolName
    args: Arguments = {}


class _Node(AppPart, kw_only=True, tag_field="type"):
    if_: Annotated[Binding | None, About("With false or null, it is left out.")] = msgspec.field(
        default=None, name="if"
    )


class StackNode(_Node, kw_only=True, tag="stack"):
    children: "list[Node]"
    direction: Literal["column", "row"] = "column"


class CardNode(_Node, kw_only=True, tag="card"):
    title: Value | None = None
    children: "list[Node]"


class Tab(AppPart, kw_only=True):
    label: Label
    children: "list[Node]"


class TabsNode(_Node, kw_only=True, tag="tabs"):
    tabs: Annotated[list[Tab], Meta(min_length=1, max_length=12)]


class TextNode(_Node, kw_only=True, tag="text"):
    text: Value
    style: Literal["body", "heading", "muted", "code"] = "body"


class MarkdownNode(_Node, kw_only=True, tag="markdown"):
    text: Annotated[Value, About("CommonMark with tables. HTML stays text, and no image is loaded.")]


class StatNode(_Node, kw_only=True, tag="stat"):
    label: Value
    value: Value
    note: Value | None = None


class BadgeNode(_Node, kw_only=True, tag="badge"):
    text: Value
    tone: Tone | Binding = "neutral"


class ButtonNode(_Node, kw_only=True, tag="button"):
    label: Value
    tool: ToolName
    args: Arguments = {}


class TableColumn(AppPart, kw_only=True):
    label: Label
    value: Binding
    tone: Annotated[Tone | Binding | None, About("It makes each cell a badge.")] = None


class TableNode(_Node, kw_only=True, tag="table"):
    rows: Binding
    columns: Annotated[list[TableColumn], Meta(min_length=1, max_length=20)]
    buttons: Annotated[list[ButtonNode], Meta(max_length=6), About("For each row.")] = []
    empty: Annotated[Label, About("What is shown when there is no row.")] = "Nothing to show."


class _Chart(_Node, kw_only=True):
    title: Value | None = None
    rows: Binding
    x: Annotated[Binding, About("A row's label.")]
    y: Annotated[Binding, About("Its number; null is a gap.")]


class BarNode(_Chart, kw_only=True, tag="bar"):
    pass


class LineNode(_Chart, kw_only=True, tag="line"):
    pass


class FormField(AppPart, kw_only=True):
    name: Annotated[Name, About("The argument that it gives. With dots, one inside another, such as body.size.")]
    label: Label | None = None
    kind: Literal["text", "multiline", "number", "checkbox", "select"] = "text"
    options: Annotated[list[Label] | Binding | None, About("With select.")] = None
    value: Annotated[bool | Value | None, About("What it holds at first.")] = None
    required: bool = False


class FormNode(_Node, kw_only=True, tag="form"):
    label: Annotated[Value, About("Of its button.")]
    tool: ToolName
    args: Annotated[dict[str, Any], About("Beside those of its fields.")] = {}
    fields: Annotated[list[FormField], Meta(min_length=1, max_length=30)]


Node = (
    StackNode | CardNode | TabsNode | TextNode | MarkdownNode | StatNode | BadgeNode | TableNode | BarNode | LineNode
    | FormNode | ButtonNode
)  # fmt: skip
Queries = Annotated[dict[str, Query], Meta(max_length=MAX_QUERIES)]


class Design(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, dict=True):
    """All that a version holds, and that a reviewer approves."""

    name: Name
    description: Description | None = None
    queries: Queries = {}
    view: Node

    @functools.cached_property
    def text(self) -> bytes:
        return msgspec.json.encode(self, order="sorted")

    @functools.cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.text).hexdigest()

    @functools.cached_property
    def calls(self) -> dict[str, Query | ButtonNode | FormNode]:
        """Whatever names a tool, by its path."""
        acting = {path: node for path, node, _ in nodes(self.view) if isinstance(node, ButtonNode | FormNode)}
        return {**{f"queries.{name}": query for name, query in self.queries.items()}, **acting}

    @functools.cached_property
    def tools(self) -> list[str]:
        return sorted({call.tool for call in self.calls.values()})


def inside(node: Node) -> Iterator[tuple[str, Node]]:
    """Its children, each with its path from there."""
    if isinstance(node, StackNode | CardNode):
        yield from ((f"children.{number}", child) for number, child in enumerate(node.children))
    elif isinstance(node, TabsNode):
        for at, tab in enumerate(node.tabs):
            yield from ((f"tabs.{at}.children.{number}", child) for number, child in enumerate(tab.children))
    elif isinstance(node, TableNode):
        yield from ((f"buttons.{number}", button) for number, button in enumerate(node.buttons))


def nodes(node: Node, path: str = "view", depth: int = 1) -> Iterator[tuple[str, Node, int]]:
    yield path, node, depth
    for step, child in inside(node):
        yield from nodes(child, f"{path}.{step}", depth + 1)


def is_binding(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"jq"} and isinstance(value["jq"], str)


def bindings(value: Any, path: str) -> Iterator[tuple[str, str]]:
    """Each expression in a part of a design as JSON has it, with its path."""
    if is_binding(value):
        yield f"{path}.jq", value["jq"]
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from bindings(item, f"{path}.{key}")


def variables_in(expression: str) -> set[str]:
    """jq cannot reach a variable but by its name, so this misses none."""
    return set(re.findall(r"\$\s*(\w+)", expression))
