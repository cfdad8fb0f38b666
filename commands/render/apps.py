"""Apps' documents, edits and reviews."""

import io
from collections.abc import Iterable
from typing import Any

from taikit.commands.output import NOT_DONE, SAID_NO
from taikit.commands.render.view import LinesView, cell


class DocumentView(LinesView):
    """What `apps save` takes, with the version that it was read at."""

    def lines(self) -> Iterable[str]:
        from ruamel.yaml import YAML

        writer, text = YAML(typ="safe", pure=True), io.StringIO()
        writer.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
        # What is not printable is escaped in YAML's own way, and so comes back as it was.
        writer.width, writer.allow_unicode = 120, str(self.data).isprintable() and "\\u" not in str(self.data)
        wanted = ("name", "description", "version", "queries", "view")
        writer.dump({name: self.data[name] for name in wanted if self.data[name] is not None}, text)
        return text.getvalue().removesuffix("\n").split("\n")

    def notices(self) -> Iterable[str]:
        return _standing(self.data)


class SavedAppView(LinesView):
    def __init__(self, envelope: dict[str, Any], instruction: str | None = None) -> None:
        super().__init__(envelope)
        self._app, self._instruction = self.data.get("app", self.data), instruction

    def lines(self) -> Iterable[str]:
        return [self._app["id"]]

    def notices(self) -> Iterable[str]:
        yield from _standing(self._app)
        yield from (cell(f"not replayed: {at['instruction']}: {at['reason']}") for at in self.data.get("failed", ()))
        if "********" in str([self._app["queries"], self._app["view"]]):
            yield f"It has ******** where an export masked a secret: see `taikit apps show {self._app['id']}`."
        if self._instruction and self._instruction not in self._app["seed"]["instructions"]:
            yield f"You had this remix already, and it is unchanged: use `taikit apps edit {self._app['id']}`."

    def status(self) -> int:
        return NOT_DONE if not self._app["version"] else SAID_NO if self.data.get("failed") else 0


class ShipDiffView(LinesView):
    def lines(self) -> Iterable[str]:
        return self.data["diff"].split("\n") if self.data["diff"] else []

    def notices(self) -> Iterable[str]:
        if self.data["newTools"]:
            yield f"It can newly call {cell(self.data['newTools'])}."
        yield "Version {version} has the hash {versionHash}.".format_map(self.data)


class SharesView(LinesView):
    def lines(self) -> Iterable[str]:
        return ("\t".join(map(cell, each.values())) for each in self.data["grants"])

    def notices(self) -> Iterable[str]:
        return [f"Your level is {self.data['level']}."] if "level" in self.data else []


def _standing(app: dict[str, Any]) -> Iterable[str]:
    review = app.get("review")
    if review and review["state"] != "approved":
        serving = f"version {review['serving']} is served" if review["serving"] else "nothing is served yet"
        yield cell(f"{review['state']}: {review['note'] or 'a reviewer has to approve it'}; {serving}")
    elif app["reason"]:
        yield cell(f"{app['status']}: {app['reason']}")
