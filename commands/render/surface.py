"""An opened app: drawn with rich in a terminal, and as plain lines in a pipe."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import msgspec

from taikit.commands.output import NOT_DONE, harmless
from taikit.commands.render.view import View, cell, exactly

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

Node = dict[str, Any]

_COLOURS = {"neutral": "dim", "info": "blue", "good": "green", "warning": "yellow", "bad": "red"}
_STYLES = {"heading": "bold", "muted": "dim", "code": "cyan"}
_BLOCKS = "▁▂▃▄▅▆▇█"
BAR_WIDTH = 40


class SurfaceView(View):
    def lines(self) -> Iterable[str]:
        return _plain(self.data["view"], self.data["id"]) if "view" in self.data else []

    def draw(self, console: Console) -> None:
        from taikit.commands.render.terminal import text

        if "view" in self.data:
            console.print(text((self.data["name"], "bold underline")), "", sep="\n")
            drawing = _Drawing(self.data["id"])
            console.print(drawing.of(self.data["view"]))
            # Outside any box and not wrapped, so that they can be pasted.
            for label, command in drawing.commands:
                console.print(text((f"{label}: ", "dim"), command), soft_wrap=True)

    def notices(self) -> Iterable[str]:
        return [cell(f"{self.data['kind']}: {self.data['reason']}")] if "reason" in self.data else []

    def status(self) -> int:
        return NOT_DONE if "view" not in self.data or _has_problem(self.data["view"]) else 0


class _Drawing:
    def __init__(self, app_id: str) -> None:
        self._app_id = app_id
        self.commands: list[tuple[str, str]] = []

    def of(self, node: Node) -> RenderableType:
        from rich.columns import Columns
        from rich.console import Group
        from rich.markdown import Markdown
        from rich.panel import Panel

        from taikit.commands.render.terminal import text

        label, words, note = node.get("label", ""), node.get("text", ""), node.get("note")
        noted = [text((note, "dim"))] if note else []
        children = [] if node["type"] == "table" else list(map(self.of, node.get("children", ())))
        match node["type"]:
            case "stack" | "tabs":
                return Columns(children) if node.get("style") == "row" else Group(*children)
            case "card" | "tab":
                title = text((label, "bold")) if label else None
                return Panel(Group(*children), title=title, title_align="left", border_style="dim")
            case "stat":
                return Panel(
                    Group(text((label, "dim")), text((words, "bold")), *noted), expand=False, border_style="dim"
                )
            case "markdown":
                # An entity would become a control code only once it is parsed.
                return Markdown(harmless(words).replace("&#", "&amp;#"), hyperlinks=False)
            case "table" | "bar" | "line":
                body = self._table(node) if node["type"] == "table" else _chart(node)
                return Group(*[text((label, "bold"))] * bool(label), *body, *noted, "")
            case "button" | "form":
                self.commands.append((label, _command(node, self._app_id)))
                return text((f"[ {label} ]", "reverse"))
            case "problem":
                return text((f"error: {words}", "red"))
        tone = node.get("tone", "")
        return text(
            ("● " * (node["type"] == "badge") + words, _COLOURS.get(tone) or _STYLES.get(node.get("style", ""), ""))
        )

    def _table(self, node: Node) -> list[RenderableType]:
        """Its buttons are named, and the first of each tool is given as a command."""
        from rich.table import Table

        from taikit.commands.render.terminal import text

        drawn, count, rows = Table(box=None, pad_edge=False), len(node["labels"]), node.get("children", ())
        for label in node["labels"]:
            drawn.add_column(text(label), overflow="fold")
        buttons = [[each for stack in row["children"][count:] for each in stack.get("children", ())] for row in rows]
        for row, own in zip(rows, buttons, strict=True):
            named = [text((" ".join(f"[{each['label']}]" for each in own), "dim"))] if any(buttons) else []
            drawn.add_row(*map(self.of, row["children"][:count]), *named)
        firsts = {each["tool"]: each for own in reversed(buttons) for each in own}
        self.commands += [(each["label"], _command(each, self._app_id)) for each in firsts.values()]
        return [drawn] if rows else []


def _chart(node: Node) -> list[RenderableType]:
    from rich.table import Table

    from taikit.commands.render.terminal import text

    points = list(zip(node.get("labels", ()), node.get("values", ()), strict=True))
    numbers = [value for _, value in points if value is not None]
    if not numbers:
        return []
    if node["type"] == "line":
        low, span = min(numbers), max(numbers) / 2 - min(numbers) / 2 or 1
        line = "".join(" " if at is None else _BLOCKS[round((at / 2 - low / 2) / span * 7)] for _, at in points)
        return [text((line, "blue")), text((f"{points[0][0]} to {points[-1][0]}: {low:g} to {max(numbers):g}", "dim"))]
    drawn, longest = Table.grid(padding=(0, 1)), max(map(abs, numbers)) or 1
    for label, value in points:
        bar = ("░" if (value or 0) < 0 else "█") * round(abs(value or 0) / longest * BAR_WIDTH)
        drawn.add_row(text(label), text((bar, "red" if (value or 0) < 0 else "blue"), f" {_number(value)}"))
    return [drawn]


def _plain(node: Node, app_id: str) -> Iterator[str]:
    label = node.get("label")
    match node["type"]:
        case "stat":
            yield cell(f"{label}: {node['text']}")
        case "button" | "form":
            yield f"{cell(label)}: {_command(node, app_id)}"
        case "table":
            for row in node.get("children", ()):
                yield "\t".join(cell(each["text"]) for each in row["children"][: len(node["labels"])])
        case "problem":
            yield cell(f"error: {node['text']}")
        case _:
            yield from filter(None, [label, node.get("text")])
            points = zip(node.get("labels", ()), node.get("values", ()), strict=True)
            yield from (f"{cell(name)}\t{_number(value)}" for name, value in points)
            yield from (line for child in node.get("children", ()) for line in _plain(child, app_id))
    yield from filter(None, [node.get("note")])


def _command(node: Node, app_id: str) -> str:
    args = msgspec.json.decode(msgspec.json.encode(node.get("args", {})))
    for field in node.get("fields", ()):
        *outer, name = field["name"].split(".")
        place = args
        for step in outer:
            place[step] = place[step] if isinstance(place.get(step), dict) else {}
            place = place[step]
        place[name] = {"number": 0, "checkbox": field.get("value") is True}.get(
            field.get("kind"), field.get("value", "…")
        )
    given = ["--args", exactly(args)] if args else []
    return shlex.join(["taikit", "apps", "call", app_id, node["tool"], *given])


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.15g}"


def _has_problem(node: Node) -> bool:
    return node["type"] == "problem" or any(map(_has_problem, node.get("children", ())))
