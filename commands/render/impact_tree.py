"""The terminal's picture: a line of verdict, then each file's hits with the chains that lead on from them."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from rich.console import Console
from rich.text import Text
from rich.tree import Tree

from taikit.commands.output import one_line
from taikit.commands.render.impact import Hit, ImpactView, because, headline, key_of, shown_text
from taikit.commands.render.terminal import text
from taikit.core.wording import counted

_VERDICTS = {"clear": "bold green", "dependents": "bold red", "uncertain": "bold yellow"}
_MATCHES = {"exact": "bold red", "indirect": "bold cyan"}
_FOLDED = {"doc": "docs", "generated": "generated files"}


def draw(view: ImpactView, console: Console) -> None:
    for summary in view.meta["subjects"]:
        subject = summary["subject"]
        console.print(text((subject, _VERDICTS[summary["verdict"]]), f": {headline(summary)}"))
        hits = [hit for hit in view.data if hit["subject"] == subject]
        # With nothing else to show, a count would only make the user ask again.
        shown = [hit for hit in hits if hit["kind"] not in _FOLDED] or hits
        misses = [miss for miss in view.meta["nearMisses"] if miss["subject"] == subject]
        for tree in _trees(view, shown):
            console.print()
            console.print(tree)
        if misses:
            console.print(text(("\nNear misses:", "yellow")))
            for tree in _trees(view, misses):
                console.print(tree)
        if shown or misses:
            console.print()
    for line in _footer(view):
        console.print(text((line, "dim")))
    for remark in view.remarks():
        console.print(text((remark, "yellow")))


def _trees(view: ImpactView, hits: list[Hit]) -> Iterable[Tree]:
    """One for each file with a hit that no other hit here led to."""
    keys = {key_of(hit["subject"], hit) for hit in hits}
    led_to: dict[tuple[Any, ...], list[Hit]] = {}
    by_file: dict[str, list[Hit]] = {}
    for hit in hits:
        lead = key_of(hit["subject"], hit["via"]) if hit.get("via") else None
        (led_to.setdefault(lead, []) if lead and lead in keys else by_file.setdefault(view.path(hit), [])).append(hit)

    def grow(tree: Tree, hit: Hit, place: str) -> None:
        branch = tree.add(_label(hit, place))
        for child in led_to.pop(key_of(hit["subject"], hit), ()):
            elsewhere = "" if view.path(child) == view.path(hit) else f"{view.path(child)}:"
            grow(branch, child, f"{elsewhere}{child['line']}")

    for path, own in by_file.items():
        lane = own[0].get("scope", "global")
        tree = Tree(
            text((one_line(path), "bold magenta"), ("" if lane == "global" else f"  {lane}", "dim")), guide_style="dim"
        )
        for hit in sorted(own, key=lambda hit: hit["line"] or 0):
            grow(tree, hit, str(hit["line"] or "name"))
        yield tree


def _label(hit: Hit, place: str) -> Text:
    label = text((one_line(place), "green"), "  ")
    if hit["snippet"] is None:
        label += text((shown_text(hit), "dim italic"))
    else:
        snippet, (start, end) = hit["snippet"], hit["highlight"]
        label += text(
            snippet[:start], (snippet[start:end], _MATCHES.get(hit.get("match", ""), "bold yellow")), snippet[end:]
        )
    notes = [
        f"in {hit['within']}" if hit.get("within") else "",
        f"via {because(hit['via'])}" if hit.get("via") else "",
        "partial" if hit.get("match") == "partial" else "",
        "comment" if hit.get("kind") == "comment" else "",
    ]
    return label + text(("".join(f"  {note}" for note in notes if note), "dim"))


def _footer(view: ImpactView) -> Iterable[str]:
    unfolded = {hit["subject"] for hit in view.data if hit["kind"] not in _FOLDED}
    drawn = Counter(hit["kind"] for hit in view.data if hit["subject"] not in unfolded)
    folded = {name: view.meta["byKind"].get(kind, 0) - drawn[kind] for kind, name in _FOLDED.items()}
    if counts := [f"{counted(count, 'hit')} in {name}" for name, count in folded.items() if count]:
        yield f"Also {' and '.join(counts)}: a pipe or --json lists them."
    if view.meta["subjects"]:
        yield f"{counted(view.meta['available'], 'hit')} in {counted(view.meta['searched'], 'file')} searched."
