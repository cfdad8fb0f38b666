"""What an expression gave."""

from collections.abc import Iterable

from taikit.commands.output import SAID_NO, as_json
from taikit.commands.render.view import LinesView


class EvaluationView(LinesView):
    def lines(self) -> Iterable[str]:
        return map(as_json, self.data["outputs"])

    def notices(self) -> Iterable[str]:
        return [f"error: {self.data['error']}"] if self.data["error"] else []

    def status(self) -> int:
        return SAID_NO if self.data["error"] else 0
