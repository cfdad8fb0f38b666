"""Ingest reports and docs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from taikit.commands.output import one_line
from taikit.commands.render.view import View
from taikit.core.wording import counted

if TYPE_CHECKING:
    from rich.console import Console

MAX_SKIPPED_DRAWN = 5

_WHY = {
    "binary": "binary",
    "dangling-link": "a link to nothing",
    "folder": "a version control, dependency or cache folder",
    "forgotten": "forgotten",
    "home": "taikit's own home",
    "ignored": "listed in .taikitignore",
    "link-loop": "a link that loops",
    "special": "not a regular file",
    "undecodable": "in no known encoding, so no verdict is clear",
    "unreadable": "unreadable, so no verdict is clear",
}


class IngestView(View):
    def lines(self) -> Iterable[str]:
        yield from (
            one_line(f"{root['source']}: {counted(root['docs'], 'doc')} in {root['path']}")
            for root in self.data["roots"]
        )
        yield from (
            one_line(f"skipped {item['source']}/{item['path']}: {_WHY[item['reason']]}")
            for item in self.data["skipped"]
        )
        yield self._totals()

    def draw(self, console: Console) -> None:
        from taikit.commands.render.terminal import text

        for root in self.data["roots"]:
            console.print(text((root["source"], "bold"), f": {counted(root['docs'], 'doc')} in {root['path']}"))
        for reason, why in _WHY.items():
            if paths := [one_line(item["path"]) for item in self.data["skipped"] if item["reason"] == reason]:
                more = f" and {len(paths) - MAX_SKIPPED_DRAWN:,} more" if len(paths) > MAX_SKIPPED_DRAWN else ""
                style = "yellow" if reason.startswith("un") else "dim"
                console.print(text((f"  skipped, {why}: ", style), ", ".join(paths[:MAX_SKIPPED_DRAWN]) + more))
        console.print(text(self._totals()))

    def notices(self) -> Iterable[str]:
        return map(one_line, self.data["notices"])

    def _totals(self) -> str:
        counts = ", ".join(f"{self.data[name]:,} {name}" for name in ("added", "updated", "unchanged", "removed"))
        return f"{counts}, {self.data['skippedCount']:,} skipped" + (
            " (dry run: nothing changed)" if self.data["dryRun"] else ""
        )


class DocView(View):
    def lines(self) -> Iterable[str]:
        return self.data["text"].removesuffix("\n").split("\n") if self.data["text"] else ()

    def draw(self, console: Console) -> None:
        from taikit.commands.render.terminal import text

        console.print(text((one_line(self.data["citation"]), "bold magenta"), (f"  {self.data['scope']}", "dim")))
        for number, line in enumerate(self.lines(), self.data["firstLine"]):
            console.print(text((f"{number:>5}  ", "green"), line), soft_wrap=True)

    def notices(self) -> Iterable[str]:
        if self.data["text"] is None:
            yield "no text is stored for it: it is too large, or a link to a folder"


class ForgottenView(View):
    def lines(self) -> Iterable[str]:
        sources = f" ({', '.join(self.data['sources'])})" if self.data["sources"] else ""
        yield f"{'would remove' if self.data['dryRun'] else 'removed'} {counted(self.data['docs'], 'doc')}{sources}"

    def draw(self, console: Console) -> None:
        from taikit.commands.render.terminal import text

        console.print(text(*self.lines()))
