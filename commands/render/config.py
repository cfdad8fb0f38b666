"""Settings, their check, and a reload."""

from __future__ import annotations

from collections.abc import Iterable

from taikit.commands.output import SAID_NO
from taikit.commands.render.view import LinesView, cell


class SettingView(LinesView):
    """The value alone, so that `$(taikit config get port)` works."""

    def lines(self) -> Iterable[str]:
        return [] if self.data["value"] in (None, []) else [cell(self.data["value"])]


class ChangedView(LinesView):
    def lines(self) -> Iterable[str]:
        return [f"{self.data['name']}: {cell(self.data['value'])}"]

    def notices(self) -> Iterable[str]:
        if self.data["origin"] == "environment":
            return [f"The file is changed, but TAIKIT_{self.data['name'].upper()} is set here, and wins."]
        when = "when it is restarted" if self.data["reach"] == "fixed" else "at `taikit config reload`"
        return [f"A running server takes it up {when}."]


class CheckView(LinesView):
    def lines(self) -> Iterable[str]:
        return list(map(cell, self.data["problems"])) or ["the settings are valid"]

    def status(self) -> int:
        return 0 if self.data["valid"] else SAID_NO


class ReloadView(LinesView):
    def lines(self) -> Iterable[str]:
        yield f"reloaded, as generation {self.data['generation']}"
        for server in self.data["servers"]:
            outcome = "swapped" if server["swapped"] else "did not answer, and swaps when it does"
            restart = f"; a restart is needed for {cell(server['needsRestart'])}" if server["needsRestart"] else ""
            yield cell(f"{server['url']} on {server['machine']}: {outcome}{restart}")
