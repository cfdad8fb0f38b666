"""How any reply is shown, unless its operation has a view of its own."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import msgspec

from taikit.commands.output import one_line, write

if TYPE_CHECKING:
    from rich.console import Console


class View:
    """A list is a table, or in a pipe tab-separated lines. Anything else is one `name: value` a line."""

    def __init__(self, envelope: dict[str, Any], columns: Iterable[str] = ()) -> None:
        self.data = envelope["data"]
        self.meta = envelope.get("meta")
        self._columns = list(columns) or (list(self.data[0]) if self.meta and self.data else [])

    def lines(self) -> Iterable[str]:
        """What a pipe gets."""
        if self.meta is None:
            return (f"{name}: {cell(value)}" for name, value in self.data.items())
        return ("\t".join(row) for row in self._rows())

    def draw(self, console: Console) -> None:
        """What a terminal gets."""
        from taikit.commands.render.terminal import fields, table

        if self.meta is None:
            console.print(fields({name: cell(value) for name, value in self.data.items()}))
        else:
            console.print(table(self._columns, self._rows()) if self.data else "There are none.")

    def notices(self) -> Iterable[str]:
        """What goes to stderr."""
        if self.meta and self.meta["truncated"]:
            shown = f"{self.meta['returned']} of {self.meta['available']} shown"
            yield (
                f"{shown}: raise --limit, or go on with --cursor {self.meta['cursor']}"
                if "cursor" in self.meta
                else shown
            )

    def pipe_notices(self) -> Iterable[str]:
        """What goes to stderr because `lines` has no room for it, though `draw` has."""
        return ()

    def status(self) -> int:
        return 0

    def _rows(self) -> Iterable[list[str]]:
        return ([cell(item[column]) for column in self._columns] for item in self.data)


class LinesView(View):
    """A terminal gets the same lines as a pipe."""

    def draw(self, console: Console) -> None:
        write(self.lines())


def cell(value: Any) -> str:
    if value is None or value in ([], {}):
        return "-"
    if isinstance(value, str):
        return one_line(value).replace("\t", " ")
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(map(cell, value))
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        return "; ".join(map(cell, value))
    if isinstance(value, dict):
        return ", ".join(f"{name} {cell(item)}" for name, item in value.items())
    return exactly(value)


def exactly(value: Any) -> str:
    """As JSON on one line, so that no value can pass for another."""
    return msgspec.json.encode(value).decode()


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
