"""Hits: grouped by file in a terminal, and as grep prints them in a pipe."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from taikit.commands.output import NOT_DONE, SAID_NO, one_line
from taikit.commands.render.view import View, counted

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

Hit = dict[str, Any]

_VERDICTS = {"clear": (0, "green"), "dependents": (SAID_NO, "red"), "uncertain": (NOT_DONE, "yellow")}


class ImpactView(View):
    meta: dict[str, Any]

    def __init__(self, envelope: dict[str, Any], paths: Sequence[str] = (), home: str = "") -> None:
        """With the `paths` that were searched on the spot, files are named as they can be opened from here."""
        super().__init__(envelope)
        sources = {hit["source"] for hit in (*self.data, *self.meta["nearMisses"])}
        self._prefixes = {source: f"{source}/" if len(sources) > 1 else "" for source in sources}
        if paths and sources:
            self._prefixes = _as_typed(paths, home)

    def lines(self) -> Iterable[str]:
        return map(self._line, self.data)

    def pipe_notices(self) -> Iterable[str]:
        if self.meta["verdict"] != "dependents":
            yield f"{self.meta['verdict']}: {self._summary()}"
        yield from (f"{reason['code']}: {reason['message']}" for reason in self.meta["reasons"])
        yield from (f"  {self._line(miss)}" for miss in self.meta["nearMisses"])

    def draw(self, console: Console) -> None:
        from taikit.commands.render.terminal import text

        self._draw_files(console, self.data or self.meta["nearMisses"])
        verdict = self.meta["verdict"]
        console.print(text((verdict, f"bold {_VERDICTS[verdict][1]}"), f": {self._summary()}"))
        for reason in self.meta["reasons"]:
            console.print(text(("  ! ", "yellow"), reason["message"]))

    def status(self) -> int:
        return _VERDICTS[self.meta["verdict"]][0]

    def _summary(self) -> str:
        searched = f"{counted(self.meta['searched'], 'file')} searched"
        if not self.meta["available"]:
            return f"no hit, {searched}"
        withheld = f", {self.meta['withheld']:,} outside the declared lanes" if self.meta["withheld"] else ""
        return f"{counted(self.meta['available'], 'hit')}{withheld}, {searched}"

    def _path(self, hit: Hit) -> str:
        return one_line(self._prefixes.get(hit["source"], "") + hit["path"])

    def _line(self, hit: Hit) -> str:
        shown = _withheld(hit) if hit["snippet"] is None else one_line(hit["snippet"])
        return f"{self._path(hit)}:{hit['line'] or 0}:{shown}"

    def _draw_files(self, console: Console, hits: list[Hit]) -> None:
        from taikit.commands.render.terminal import grid, text

        # Files keep the order of their best hits, and each shows its lines in order.
        order = {path: at for at, path in enumerate(dict.fromkeys(map(self._path, hits)))}
        ordered = sorted(hits, key=lambda hit: (order[self._path(hit)], hit["line"] or 0))
        for path, group in groupby(ordered, self._path):
            lines = list(group)
            lane = lines[0].get("scope", "global")
            console.print(text((path, "bold magenta"), ("" if lane == "global" else f"  {lane}", "dim")))
            rows = ((text((f"{hit['line'] or 'name':>5}", "green")), _marked(hit)) for hit in lines)
            console.print(grid(rows, numbered=True))
            console.print()


def _marked(hit: Hit) -> Text:
    from taikit.commands.render.terminal import text

    if hit["snippet"] is None:
        return text((_withheld(hit), "dim italic"))
    snippet, (start, end) = hit["snippet"], hit["highlight"]
    style = "bold red" if hit.get("match") == "exact" else "bold yellow"
    note = "  partial" if hit.get("match") == "partial" else ""
    return text(snippet[:start], (snippet[start:end], style), snippet[end:], (note, "dim"))


def _withheld(hit: Hit) -> str:
    return f"(withheld: declare the lane with --scope {hit['scope']})" if "scope" in hit else "(withheld)"


def _as_typed(paths: Sequence[str], home: str) -> dict[str, str]:
    from taikit.docs.roots import at_paths

    typed = {os.path.abspath(os.path.expanduser(path)): os.path.normpath(path) for path in paths}
    folders = {
        root.source: os.path.dirname(typed[root.path]) if root.is_file else typed[root.path]
        for root in at_paths(paths, [], home)
    }
    return {source: "" if folder == "." else os.path.join(folder, "") for source, folder in folders.items()}
