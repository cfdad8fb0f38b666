"""Plugins, and the files that one ships."""

from collections.abc import Iterable

from taikit.commands.render.openapi import DriftView
from taikit.commands.render.view import View


class PluginsView(View):
    def __init__(self, envelope: dict[str, object]) -> None:
        super().__init__(envelope, ("name", "version", "status", "distribution"))

    def notices(self) -> Iterable[str]:
        yield from super().notices()
        for plugin in self.data:
            if plugin["problem"]:
                yield f"{plugin['name']}: {plugin['problem']}; to fix it, {plugin['fix']}"


class BuildDriftView(DriftView):
    remedy = "run it again without --check"
