"""Automations, plans and runs."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from taikit.commands.output import NOT_DONE, SAID_NO
from taikit.commands.render.view import LinesView, cell, exactly, shortened

MAX_OUTPUT = 200


class AutomationView(LinesView):
    def lines(self) -> Iterable[str]:
        for name, value in self.data.items():
            if name == "task" and "steps" not in value:
                yield f"task: {exactly(value)}"
            elif name == "task":
                yield "steps:"
                yield from (f"  {exactly(step)}" for step in value["steps"])
            elif value is not None and name not in ("ownerId", "missing", "grantSetId"):
                yield f"{name}: {exactly(value) if name == 'when' else cell(value)}"


class SavedView(LinesView):
    """Its id, and any new secret."""

    def lines(self) -> Iterable[str]:
        return [self.data[name] for name in ("id", "webhookSecret") if name in self.data]

    def notices(self) -> Iterable[str]:
        saved = self.data
        fires = f"It fires next at {saved['nextRunAt']}." if saved["nextRunAt"] else f"Deliveries go to {saved['url']}"
        yield (
            "It is disarmed."
            if not saved["armed"]
            else fires
            if saved["nextRunAt"] or saved["url"]
            else "It has fired."
        )
        yield from ["The secret is shown only this once."] * ("webhookSecret" in saved)
        yield from _missing(saved)


class EnabledView(LinesView):
    def lines(self) -> Iterable[str]:
        return [self.data["grantSetId"]] if "grantSetId" in self.data else []

    def notices(self) -> Iterable[str]:
        return ["It is armed.", *_missing(self.data)]


class AppliedView(LinesView):
    def lines(self) -> Iterable[str]:
        for each in self.data["changes"]:
            state = "armed" if each["armed"] else f"disarmed by {each['disarmedBy']}"
            yield "\t".join([each["action"], cell(each["name"]), state, each.get("webhookSecret", "")]).rstrip()

    def notices(self) -> Iterable[str]:
        yield from self.data["notices"]
        for each in (each for each in self.data["changes"] if "grantSetId" in each):
            yield f"{cell(each['name'])} asks for grants: `taikit approvals approve {each['grantSetId']}`"
        counts = Counter(each["action"] for each in self.data["changes"])
        summary = ", ".join(f"{count} to {action}" for action, count in counts.items()) or "no automations"
        yield summary + (" (a dry run: nothing was changed)" if self.data["dryRun"] else ": done")


class PlanView(LinesView):
    def lines(self) -> Iterable[str]:
        for each in self.data["steps"]:
            args = "-" if each["args"] is None else exactly(each["args"])
            yield "\t".join([_named(each), each["tool"], each["decision"], args, cell(each["reason"])])

    def notices(self) -> Iterable[str]:
        yield from ["Its condition would not let this event through."] * (not self.data["fires"])
        yield from [f"It lacks grants of {cell(self.data['grantsMissing'])}."] * bool(self.data["grantsMissing"])
        yield from [f"It fires next at {cell(self.data['next'])}."] * bool(self.data["next"])

    def status(self) -> int:
        return SAID_NO if any(each["decision"] in ("block", "error") for each in self.data["steps"]) else 0


class RunView(LinesView):
    @property
    def headline(self) -> str:
        run = self.data
        count = f" {run['trigger']['missed']} times" if run["trigger"].get("missed", 1) > 1 else ""
        return cell(
            f"{run['id']} of {run['name']}: {run['status']}{count}" + (f": {run['error']}" if run["error"] else "")
        )

    def lines(self) -> Iterable[str]:
        yield self.headline
        yield f"trigger: {exactly(self.data['trigger'])}"
        yield f"event: {exactly(self.data['event'])[: 5 * MAX_OUTPUT]}"
        yield from map(call_line, self.data["steps"])

    def notices(self) -> Iterable[str]:
        if waited := self.data["waitingFor"]:
            yield f"It waits for {waited}: see `taikit inbox`."

    def status(self) -> int:
        return 0 if self.data["status"] == "ok" else NOT_DONE


class ShownRunView(RunView):
    def status(self) -> int:
        return 0


class DeliveredView(LinesView):
    def lines(self) -> Iterable[str]:
        return list(self.data["runs"])

    def notices(self) -> Iterable[str]:
        if not self.data["runs"]:
            why = "it is a repeat" if self.data["duplicates"] else "nothing armed listens, or no condition holds"
            yield f"Nothing was started: {why}."


class LinkView(LinesView):
    def lines(self) -> Iterable[str]:
        return [self.data["url"]]

    def notices(self) -> Iterable[str]:
        return [f"{self.data['id']} works until {self.data['expiresAt']}. It is shown only this once."]


def call_line(call: dict[str, Any]) -> str:
    told = call.get("error") or call.get("waitingFor") or (exactly(call["output"]) if "output" in call else "")
    short = shortened(told, MAX_OUTPUT)
    return "\t".join([_named(call), call["tool"], call["status"], cell(short) if short else ""]).rstrip()


def _named(call: dict[str, Any]) -> str:
    return str(call["id"]) if call.get("index") is None else f"{call['id']}[{call['index']}]"


def _missing(data: dict[str, Any]) -> Iterable[str]:
    if data["missing"]:
        tools = ", ".join(each["tool"] for each in data["missing"])
        yield f"Its runs wait at {tools} until a person grants them: `taikit approvals approve {data['grantSetId']}`"
