"""systemd units, their drop-ins, and Podman's quadlets."""

import re
from collections.abc import Iterable

from taikit.core.regex import regex
from taikit.impact.formats.listening import listens
from taikit.impact.formats.sheet import Sheet, env_name
from taikit.impact.names import Service, Variable, Within

_UNIT = regex(r"([^/]+\.(?:service|socket|timer|mount|automount|path|target|container))(?:\.j2|\.d/[^/]+\.conf)?$")
_DIRECTIVE = regex(r"\s*([A-Z][A-Za-z]+)\s*=\s*")
_DEPENDENCIES = frozenset(
    "Requires Requisite Wants BindsTo PartOf Upholds After Unit Service Sockets"
    " OnFailure OnSuccess WantedBy RequiredBy".split()
)
_MOUNTS = frozenset({"What", "Where", "BindPaths", "BindReadOnlyPaths", "Volume"})


class Unit(Sheet):
    @classmethod
    def fits(cls, path: str, text: str) -> bool:
        return bool(_UNIT.search(path.rsplit("/", 2)[-2] + "/" + path.rpartition("/")[2]))

    @property
    def unit(self) -> str:
        found = _UNIT.search(self.doc.location)
        return found[1].replace(".container", ".service") if found else self.name

    def directive(self, index: int) -> str:
        """The directive that a line begins or continues."""
        first = index
        while first > max(0, index - 100) and self.lines[first - 1].rstrip().endswith("\\"):
            first -= 1
        found = _DIRECTIVE.match(self.lines[first])
        return found[1] if found else ""

    def within(self, index: int) -> Within | None:
        return Within("unit", self.unit)

    def assigned(self, index: int, column: int) -> Iterable[Variable]:
        if self.directive(index) != "Environment":
            return ()
        name = env_name(self.live(index).replace("Environment=", " " * len("Environment="), 1), column)
        return [Variable("env", name, self.folder)] if name else ()

    def sets(self, name: str) -> bool:
        return bool(re.search(rf"^Environment=.*\b{re.escape(name)}=", self.passage.text, re.MULTILINE))

    def provided(self, index: int, column: int) -> Iterable[Service]:
        directive, line = self.directive(index), self.live(index)
        listening = directive in ("ExecStart", "Environment") and (
            listens(line, column)
            or bool(
                re.search(r"(?:docker|podman) run.*-p\s+\S*$|^\s*-p\s+[\d.:]*$", line[:column]) and ":" in line[column:]
            )
        )
        if not (listening or directive.startswith("Listen") or directive in ("PublishPort", "Where", "Image")):
            return ()
        names = {self.unit, re.sub(r"\.socket$", ".service", self.unit)}
        return [Service("unit", name, self.machine) for name in sorted(names)]

    def refers(self, service: Service, index: int, column: int) -> bool | None:
        if service.provider == "unit":
            return False if service.name == self.unit else self.directive(index) in _DEPENDENCIES or None
        return None

    def loaded(self, index: int) -> str | None:
        if self.directive(index) == "EnvironmentFile":
            return self.live(index).partition("=")[2].lstrip("- ")
        return super().loaded(index)

    def runs(self, script: str) -> bool:
        """Whether it starts a script of this name, which then has its environment."""
        return any(self.directive(index).startswith("Exec") for index, _ in self.live_lines_with(f"/{script.lower()}"))

    def mounted(self, index: int, start: int, end: int) -> bool:
        inside = re.search(r"/\S*:$", self.live(index)[:start])
        return (self.directive(index) in _MOUNTS and not inside) or super().mounted(index, start, end)
