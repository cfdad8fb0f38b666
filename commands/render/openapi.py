"""Drift, and the changes between two OpenAPI documents."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from taikit.commands.output import SAID_NO, one_line
from taikit.commands.render.view import View, cell
from taikit.core.wording import counted

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text


class DriftView(View):
    remedy = "write it again with `taikit openapi [--bundle] --out FILE`"

    def lines(self) -> Iterable[str]:
        return map(one_line, self.data["drift"])

    def draw(self, console: Console) -> None:
        from taikit.commands.render.terminal import text

        for line in self.lines():
            console.print(text(line))

    def notices(self) -> Iterable[str]:
        yield self.remedy if self.data["drift"] else "no drift"

    def status(self) -> int:
        return SAID_NO if self.data["drift"] else 0


class DiffView(View):
    def lines(self) -> Iterable[str]:
        return ("\t".join(row) for row in self._changes())

    def draw(self, console: Console) -> None:
        from taikit.commands.render.terminal import table, text

        rows: list[list[str | Text]] = [
            [text((kind, "bold red" if kind == "breaking" else "green")), *rest] for kind, *rest in self._changes()
        ]
        if rows:
            console.print(table(["change", "operation", "location", "message"], rows))

    def notices(self) -> Iterable[str]:
        changes = self.data["changes"]
        breaking = sum(change["breaking"] for change in changes)
        yield f"{counted(len(changes), 'change')}; clients are broken by {breaking or 'none'}"

    def status(self) -> int:
        return SAID_NO if self.data["breaking"] else 0

    def _changes(self) -> Iterable[list[str]]:
        for change in self.data["changes"]:
            kind = "breaking" if change["breaking"] else "safe"
            yield [kind, *(cell(change[name] or None) for name in ("operation", "location", "message"))]
