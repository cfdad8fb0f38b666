"""Hits for other programs: a Mermaid graph, GitHub's workflow commands, and SARIF 2.1.0."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import taikit
from taikit.commands import output
from taikit.commands.render.impact import Hit, ImpactView, because, key_of, shown_text

if TYPE_CHECKING:
    from rich.console import Console

_RULES = {
    "literal": "The line spells the subject.",
    "variable": "The line uses a variable that holds the subject.",
    "service": "The line refers to a service that provides the subject.",
    "default-port": "The line implies the subject as its default port.",
    "range": "The line has a range or network that contains the subject.",
    "mount": "The line mounts or exports a folder above the subject.",
    "pattern": "The record has a pattern that matches the subject, which is a tool.",
}


class _Document(ImpactView):
    """The same in a terminal as in a pipe."""

    def draw(self, console: Console) -> None:
        output.write(self.lines())
        output.notices(self.pipe_notices())

    def _fails(self, hit: Hit) -> bool:
        return hit["kind"] in self.meta["failOn"]

    def _message(self, hit: Hit) -> str:
        who, via = hit["within"] or "This line", hit["via"]
        how = f" through {because(via)}" if via else ""
        lead = f" ({self.path(via)}:{via['line']})" if via and via["path"] else ""
        return f"{who} depends on {hit['subject']}{how}{lead}: {shown_text(hit)}"


class MermaidView(_Document):
    def lines(self) -> Iterable[str]:
        yield "flowchart LR"
        subjects = {each["subject"]: f"s{number}" for number, each in enumerate(self.meta["subjects"])}
        nodes = {key_of(hit["subject"], hit): f"h{number}" for number, hit in enumerate(self.data)}
        yield from (f'    {node}(["{_label(subject)}"])' for subject, node in subjects.items())
        for hit in self.data:
            node, via = nodes[key_of(hit["subject"], hit)], hit["via"]
            place = _label(self.path(hit) + (f":{hit['line']}" if hit["line"] else ""))
            label = f"{_label(hit['within'])}<br>{place}" if hit["within"] else place
            lead = (via and nodes.get(key_of(hit["subject"], via))) or subjects[hit["subject"]]
            arrow = f'-.->|"{_label(because(via))}"|' if via else "-->"
            yield f'    {lead} {arrow} {node}["{label}"]'


class GithubView(_Document):
    def lines(self) -> Iterable[str]:
        for hit in self.data:
            place = f"file={_property(self.path(hit))},line={hit['line'] or 1}"
            title = _property(f"taikit impact {hit['subject']}")
            yield f"::{'error' if self._fails(hit) else 'notice'} {place},title={title}::{_data(self._message(hit))}"
        for reason in self.meta["reasons"]:
            yield f"::warning title=taikit impact is not certain::{_data(reason['message'])}"

    def pipe_notices(self) -> Iterable[str]:
        # The runner reads commands from stderr too, and a near miss is users' text at the start of a line.
        return (line.replace("::", ": :").replace("##[", "# #[") for line in super().pipe_notices())


class SarifView(_Document):
    def lines(self) -> Iterable[str]:
        rules = [{"id": name, "shortDescription": {"text": text}} for name, text in _RULES.items()]
        doubts = [{"level": "warning", "message": _text(reason["message"])} for reason in self.meta["reasons"]]
        run = {
            "tool": {"driver": {"name": "taikit", "version": taikit.__version__, "rules": rules}},
            "invocations": [
                {"executionSuccessful": self.meta["verdict"] != "uncertain", "toolExecutionNotifications": doubts}
            ],
            "results": [self._result(hit) for hit in self.data],
        }
        yield output.as_json(
            {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
        )

    def _result(self, hit: Hit) -> dict[str, Any]:
        via = hit["via"]
        return {
            "ruleId": via["reason"] if via else "literal",
            "level": "error" if self._fails(hit) else "note",
            "message": _text(self._message(hit)),
            "locations": [self._location(hit)],
            "relatedLocations": [self._location(via)] if via and via["path"] else [],
        }

    def _location(self, place: dict[str, Any]) -> dict[str, Any]:
        path = self.path(place)
        uri = ("file://" if path.startswith("/") else "") + quote(path)
        return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": place["line"] or 1}}}


def _label(text: str) -> str:
    """Mermaid reads markup and Markdown in a label, but not in its own entity codes."""
    return re.sub(r"[^\w ./:-]|(?<=\s)_|^_", lambda found: f"#{ord(found[0])};", text)


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")


def _text(text: str) -> dict[str, str]:
    """In a SARIF message, [a](b) is a link and {0} a placeholder."""
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", text).replace("{", "{{").replace("}", "}}")}
