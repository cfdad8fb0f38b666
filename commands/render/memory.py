"""Records, cards and briefs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from taikit.commands.output import as_json
from taikit.commands.render.view import LinesView, View, cell

if TYPE_CHECKING:
    from rich.console import Console

_TEXTS = ("fact", "detail", "summary", "details", "text")
_NOT_SHOWN = ("id", "sourceType", "authorId", *_TEXTS)
_OUTCOMES = {
    "unchanged": "It was there already.",
    "updated": "It was there already, and is updated.",
    "superseded": "It supersedes the earlier text, which `taikit facts history {id}` shows.",
}


class SavedView(LinesView):
    """The typed id alone, so that `$(taikit facts add …)` works."""

    def lines(self) -> Iterable[str]:
        return [self.data["typedId"]]

    def notices(self) -> Iterable[str]:
        if told := _OUTCOMES.get(self.data.get("outcome")):
            yield told.format_map(self.data)
        if self.data.get("status", "active") != "active":
            yield f"It is {self.data['status']}, so no search or brief has it."


class RecordView(LinesView):
    """Its labels, and then its text as it was written."""

    def lines(self) -> Iterable[str]:
        labels = {
            name: value for name, value in self.data.items() if name not in _NOT_SHOWN and value not in (None, [])
        }
        yield from (f"{name}: {cell(value)}" for name, value in labels.items())
        yield from (f"\n{self.data[name]}" for name in _TEXTS if self.data.get(name))


def fetched(envelope: dict[str, Any]) -> View:
    from taikit.commands.render.docs import DocView

    return DocView(envelope) if envelope["data"]["sourceType"] == "doc" else RecordView(envelope)


class RecallView(View):
    def lines(self) -> Iterable[str]:
        return (f"{cell(card['citation'])}\t{card['line']}\t{cell(card['snippet'])}" for card in self.data)

    def draw(self, console: Console) -> None:
        from rich.padding import Padding

        from taikit.commands.render.terminal import text

        for card in self.data:
            title = f"  {cell(card['title'])}" if card["path"] and not card["path"].endswith(card["title"]) else ""
            notes = (f"  line {card['line']}" if card["path"] else "") + (
                "  by meaning" if card["matchedBy"] == "semantic" else ""
            )
            console.print(text((cell(card["citation"]), "bold magenta"), (title, "bold"), (notes, "dim")))
            console.print(Padding(text(card["snippet"]), (0, 0, 1, 2), expand=False))

    def notices(self) -> Iterable[str]:
        yield from super().notices() if self.data else ["nothing matches"]
        if self.meta and self.meta["unembedded"]:
            yield "nothing is embedded by this model yet, so this went by words alone: run `taikit embed`"


class BriefView(LinesView):
    def lines(self) -> Iterable[str]:
        return [self.data["text"] if "text" in self.data else as_json(self.data)]
