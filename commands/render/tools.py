"""Tools, the outcomes of their calls, approvals, and changes of the catalog."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

from taikit.commands.output import NOT_DONE, SAID_NO, as_json
from taikit.commands.render.impact import shown_text
from taikit.commands.render.view import LinesView, View, cell, exactly
from taikit.core.wording import acting, counted

_STATUSES = {"ok": 0, "blocked": SAID_NO}
MAX_DESCRIPTION = 100


class ToolsView(View):
    def __init__(self, envelope: dict[str, Any]) -> None:
        short = [
            each | {"description": each["description"].partition("\n")[0][:MAX_DESCRIPTION]}
            for each in envelope["data"]
        ]
        super().__init__(envelope | {"data": short}, ("name", "risk", "description"))


class ToolView(LinesView):
    def lines(self) -> Iterable[str]:
        for name, value in self.data.items():
            yield f"{name}: {as_json(value) if isinstance(value, dict) else cell(value)}"


class OutcomeView(LinesView):
    """The output alone, so that it can be piped on."""

    def lines(self) -> Iterable[str]:
        given = self.data.get("output")
        return [] if given is None else [given.removesuffix("\n") if isinstance(given, str) else as_json(given)]

    def notices(self) -> Iterable[str]:
        outcome = self.data
        if outcome["status"] != "ok":
            yield f"{outcome['status']}: {outcome.get('reason') or outcome['error']['message']}"
        if outcome["status"] == "pending-approval":
            yield f"A person decides with `taikit approvals approve {outcome['approvalId']}`. Then call again."
        if outcome.get("replayed"):
            yield f"It did not run again: this is the outcome of {outcome['approvalId']}."

    def status(self) -> int:
        return _STATUSES.get(self.data["status"], NOT_DONE)


class ApprovalView(LinesView):
    def __init__(self, envelope: dict[str, Any]) -> None:
        super().__init__(envelope)
        self._outcome = OutcomeView({"data": self.data["outcome"]}) if "outcome" in self.data else None

    def lines(self) -> Iterable[str]:
        if "request" in self.data:
            return request_lines(self.data["request"])
        state = "approved, and running" if self.data["state"] == "pending" else self.data["state"]
        return [f"{self.data['id']}: {state}", *(self._outcome.lines() if self._outcome else ())]

    def notices(self) -> Iterable[str]:
        return self._outcome.notices() if self._outcome else ()

    def status(self) -> int:
        return self._outcome.status() if self._outcome else 0


class ApprovalsView(View):
    def __init__(self, envelope: dict[str, Any]) -> None:
        super().__init__(
            envelope | {"data": [at | {"args": exactly(at["args"])} for at in envelope["data"]]},
            ("id", "principal", "risk", "args", "summary"),
        )


class RulingView(LinesView):
    def lines(self) -> Iterable[str]:
        yield cell(f"{self.data['decision']}: {self.data['reason']}")
        yield from (f"{step['step']}\t{cell(step['reason'])}" for step in self.data["steps"])
        yield from consequences(self.data)

    def status(self) -> int:
        return SAID_NO if self.data["decision"] == "block" else 0


class CatalogView(LinesView):
    def lines(self) -> Iterable[str]:
        for each in self.data["changes"]:
            more = [f"now {each['renamedTo']}"] * bool(each["renamedTo"]) + each["details"]
            more += [f"relied on by {', '.join(each['dependents'])}"] * bool(each["dependents"])
            yield "\t".join([each["change"], each["tool"], cell("; ".join(more))]).rstrip("\t")

    def notices(self) -> Iterable[str]:
        yield from self.data["notices"]
        counts = ", ".join(
            f"{count} {change}" for change, count in Counter(at["change"] for at in self.data["changes"]).items()
        )
        whose = f"{cell(self.data['sources'])}: {counted(self.data['tools'], 'tool')}; {counts or 'no change'}"
        yield whose + (" (a dry run: nothing was changed)" if self.data["dryRun"] else "")

    def status(self) -> int:
        breaking = (each for each in self.data["changes"] if each["change"] in ("removed", "renamed", "narrowed"))
        return SAID_NO if self.data["dryRun"] and any(each["dependents"] for each in breaking) else 0


def request_lines(request: dict[str, Any]) -> Iterable[str]:
    who = acting(request["principal"], request["viaName"])
    yield cell("{id}: {who} wants {tool} ({risk}), until {expiresAt}".format_map(request | {"who": who}))
    yield from [f"  {cell(request['reason'])}"] if request["grantSetId"] else []
    yield f"  {cell(request['description'][:300])}"
    yield f"  arguments: {exactly(request['args'])}"
    yield from (f"  {line}" for line in consequences(request))


def consequences(call: dict[str, Any]) -> Iterable[str]:
    if call["impactIsPartial"]:
        yield "Not all of its arguments were looked up. They may have dependents."
    for each in call["impact"]:
        yield cell(each["summary"])
        yield from (cell(f"  {hit['path']}:{hit['line'] or 0}: {shown_text(hit)}") for hit in each["hits"])
