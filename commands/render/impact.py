"""Hits as text: a tree in a terminal, and as grep prints them in a pipe."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from taikit.commands.output import NOT_DONE, SAID_NO, one_line
from taikit.commands.render.view import View
from taikit.core.clock import describe
from taikit.core.wording import counted, joined

if TYPE_CHECKING:
    from rich.console import Console

Hit = dict[str, Any]

_STATUSES = {"clear": 0, "dependents": SAID_NO, "uncertain": NOT_DONE}
_SET_ASIDE = {
    "excluded": "excluded",
    "ignored": "marked taikit:ignore",
    "unaffected": "unaffected by the removal",
    "kind": "of kinds that do not fail",
}


class ImpactView(View):
    meta: dict[str, Any]

    def __init__(self, envelope: dict[str, Any], folders: Mapping[str, str]) -> None:
        """`folders` says, by source, where its files can be opened from here."""
        super().__init__(envelope)
        sources = {hit["source"] for hit in (*self.data, *self.meta["nearMisses"]) if not is_record(hit)}
        self._prefixes = {source: f"{source}/" for source in sources if len(sources) > 1}
        self._prefixes |= {
            source: "" if folder == "." else os.path.join(folder, "") for source, folder in folders.items()
        }

    def lines(self) -> Iterable[str]:
        return map(self._line, self.data)

    def pipe_notices(self) -> Iterable[str]:
        subjects = self.meta["subjects"]
        if len(subjects) != 1 or self.meta["verdict"] != "dependents":
            yield from (f"{each['verdict']}: {each['subject']}: {headline(each)}" for each in subjects)
        yield from self.remarks()
        yield from (f"  {self._line(miss)}" for miss in self.meta["nearMisses"])

    def draw(self, console: Console) -> None:
        from taikit.commands.render.impact_tree import draw

        draw(self, console)

    def status(self) -> int:
        return _STATUSES[self.meta["verdict"]]

    def remarks(self) -> Iterable[str]:
        if not self.meta["subjects"]:
            yield "clear: the diff removes no port, host, path, variable or service"
            return
        if aside := [f"{count:,} {_SET_ASIDE[why]}" for why, count in self.meta["setAside"].items() if count]:
            yield f"set aside: {', '.join(aside)}"
        for copy in self.meta["copies"]:
            if copy["ageSeconds"] is not None:
                yield f"{copy['source']} is as {copy['machine']} had it {describe(copy['ageSeconds'])} ago"
        yield from (f"{reason['code']}: {reason['message']}" for reason in self.meta["reasons"])

    def path(self, place: Mapping[str, Any]) -> str:
        """Of a hit, a near miss or a via."""
        return str(("" if is_record(place) else self._prefixes.get(place["source"], "")) + place["path"])

    def _line(self, hit: Hit) -> str:
        return one_line(f"{self.path(hit)}:{hit['line'] or 0}:{shown_text(hit)}")


def headline(summary: Mapping[str, Any]) -> str:
    """Such as `3 services and 1 cron job depend on it`."""
    dependents = summary["dependents"]
    if not dependents:
        return (
            "nothing depends on it"
            if summary["verdict"] == "clear"
            else "no dependent was found, but it is not certain"
        )
    names = {name: "other file" if name == "file" and len(dependents) > 1 else name for name in dependents}
    named = joined([counted(count, names[name]) for name, count in dependents.items()])
    return f"{named} depend{'s' if sum(dependents.values()) == 1 else ''} on it"


def is_record(place: Mapping[str, Any]) -> bool:
    return bool(place["path"] == place.get("citation"))


def shown_text(hit: Hit) -> str:
    if hit["snippet"] is not None:
        return str(hit["snippet"])
    return (
        f"(withheld: declare the lane with --scope {hit['scope']})"
        if "scope" in hit and not is_record(hit)
        else "(withheld)"
    )


def because(via: Mapping[str, Any]) -> str:
    return f"{via['reason']} {via['name']}" if via["name"] else str(via["reason"])


def key_of(subject: str, place: Mapping[str, Any]) -> tuple[Any, ...]:
    """Equal for a hit and for the via of each hit that it led to."""
    return subject, place["source"], place["path"], place["line"]
