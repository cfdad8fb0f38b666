"""New keys, links and tokens, and what a key could do."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from taikit.commands.output import SAID_NO, one_line
from taikit.commands.render.view import LinesView, View, cell

if TYPE_CHECKING:
    from rich.console import Console

_SHOWN = ("id", "name", "role", "lanes", "condition", "expiresAt")


class NewKeyView(View):
    """A pipe gets the secret alone, so that `KEY=$(taikit keys create ci)` works."""

    def lines(self) -> Iterable[str]:
        return [self.data["key"]]

    def pipe_notices(self) -> Iterable[str]:
        return [f"That is the secret of {self.data['id']} ({self.data['name']}, {self.data['role']})."]

    def draw(self, console: Console) -> None:
        from taikit.commands.render.terminal import fields, text

        console.print(fields({name: cell(self.data[name]) for name in _SHOWN}))
        console.print(text("\n", (self.data["key"], "bold green"), "\n"), soft_wrap=True)

    def notices(self) -> Iterable[str]:
        owner = self.data["principal"]
        if owner["role"] not in (None, "admin", self.data["role"]):
            yield f"It can do only what its owner {owner['name']} ({owner['role']}) can too."
        yield "Keep it now: it is not shown again."


class InvitationView(LinesView):
    def lines(self) -> Iterable[str]:
        return [self.data["url"]]

    def notices(self) -> Iterable[str]:
        person = self.data["principal"]
        if person["role"] not in (None, "admin", self.data["role"]):
            yield f"Its key can do only what {person['name']} ({person['role']}) can too."
        yield f"It works once, until {self.data['expiresAt']}: send it to {self.data['principal']['name']} alone."


class IdentityView(View):
    def __init__(self, envelope: dict[str, Any]) -> None:
        data = envelope["data"]
        who = "{name} ({kind}, {id})".format_map(data["principal"])
        super().__init__({"data": data | {"principal": who, "lanes": data["lanes"] or "all"}})


class TokenView(LinesView):
    def lines(self) -> Iterable[str]:
        return [self.data["token"]]

    def notices(self) -> Iterable[str]:
        yield f"It works for {self.data['principal']['name']} until {self.data['expiresAt']}."


class ExplanationView(View):
    def lines(self) -> Iterable[str]:
        yield one_line(f"{self._verdict()}: {self.data['reason']}")
        for step in self.data["steps"]:
            yield f"{'pass' if step['passed'] else 'fail'}\t{step['check']}\t{cell(step['detail'])}"

    def draw(self, console: Console) -> None:
        from taikit.commands.render.terminal import grid, text

        marks = {True: ("✓", "green"), False: ("✗", "red")}
        console.print(grid((text(marks[step["passed"]]), text(step["detail"])) for step in self.data["steps"]))
        console.print(text((self._verdict(), f"bold {marks[self.data['allowed']][1]}"), f": {self.data['operation']}"))

    def status(self) -> int:
        return 0 if self.data["allowed"] else SAID_NO

    def _verdict(self) -> str:
        return "allowed" if self.data["allowed"] else "denied"
