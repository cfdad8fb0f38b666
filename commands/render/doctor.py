"""Findings."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from taikit.commands.output import SAID_NO
from taikit.commands.render.view import View, cell

if TYPE_CHECKING:
    from rich.console import Console

_STYLES = {"ok": "green", "warn": "bold yellow", "fail": "bold red"}


class DoctorView(View):
    def lines(self) -> Iterable[str]:
        for finding in self.data["findings"]:
            yield "\t".join(cell(finding[name]) for name in ("status", "code", "message", "fix") if finding[name])

    def draw(self, console: Console) -> None:
        from taikit.commands.render.terminal import grid, text

        rows = []
        for finding in self.data["findings"]:
            detail = text(finding["message"])
            if finding["fix"]:
                detail += text((f"  {finding['code']}", "dim"), ("\nfix: ", "cyan"), finding["fix"])
            rows.append((text((finding["status"], _STYLES[finding["status"]])), detail))
        console.print(grid(rows))

    def notices(self) -> Iterable[str]:
        if self.data["repaired"]:
            yield f"repaired: {', '.join(self.data['repaired'])}"
        if repairable := {finding["code"] for finding in self.data["findings"] if finding["repairable"]}:
            yield f"`taikit doctor --fix` repairs: {', '.join(sorted(repairable))}"

    def status(self) -> int:
        return SAID_NO if self.data["status"] == "fail" else 0
