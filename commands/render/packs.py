"""What a pack would do, or has done."""

from collections.abc import Iterable

from taikit.commands.output import SAID_NO
from taikit.commands.render.view import LinesView, cell


class ReportView(LinesView):
    def lines(self) -> Iterable[str]:
        for each in self.data["changes"]:
            told = [each["detail"], "its name is taken" * each["collides"], "it was edited" * each["edited"]]
            detail = "; ".join(filter(None, told))
            yield "\t".join(map(cell, [each["action"], each["kind"], each["name"], *[detail] * bool(detail)]))
        yield from (f"dependent\t{cell(each)}" for each in self.data["dependents"])
        yield from (f"secret\t{cell(name)}\t{secret}" for name, secret in self.data.get("webhookSecrets", {}).items())

    def notices(self) -> Iterable[str]:
        yield from map(cell, self.data["notices"])
        yield cell("{name} {version}, sha256 {sha256}".format_map(self.data))


class RemovalView(ReportView):
    def __init__(self, envelope: dict[str, object], is_dry_run: bool = False) -> None:
        super().__init__(envelope)
        self._is_dry_run = is_dry_run

    def status(self) -> int:
        return SAID_NO if self._is_dry_run and self.data["dependents"] else 0


class PreviewView(ReportView):
    def lines(self) -> Iterable[str]:
        yield from super().lines()
        for each in self.data["settings"]:
            state = "needed" if each["missing"] else "optional"
            yield "\t".join(
                ["setting", state + ", secret" * each["secret"], cell(each["name"]), cell(each["description"])]
            )
        yield from ("\t".join(["accept", *map(cell, each.values())]) for each in self.data["risks"])
        yield from (f"problem\t{cell(each)}" for each in self.data["problems"])

    def status(self) -> int:
        return SAID_NO if self.data["problems"] else 0
