"""Files that give names to addresses: the hosts file and the SSH client's configuration."""

import re
from collections.abc import Iterable

from taikit.core.regex import regex
from taikit.impact.formats.sheet import Sheet
from taikit.impact.names import Service, Variable, Within

_EVERY_MACHINE_HAS = regex(r"localhost.*|ip6-.*|broadcasthost")


class HostsFile(Sheet):
    @classmethod
    def fits(cls, path: str, text: str) -> bool:
        named = re.search(r"/(?:[^/]*[.-])?hosts(?:\.\w+)?$|/custom\.list$", path)
        return bool(named) and not re.search(r"^\[", text, re.MULTILINE)

    def provided(self, index: int, column: int) -> Iterable[Service]:
        return [Service("host", name, self.machine) for name in self.declared(index)]

    def declared(self, index: int) -> Iterable[str]:
        address, *names = self.live(index).split() or [""]
        is_entry = re.fullmatch(r"[\d.]+|[\da-fA-F:]*:[\da-fA-F:]*", address)
        return [name for name in names if is_entry and not _EVERY_MACHINE_HAS.fullmatch(name)]


class SshConfig(Sheet):
    @classmethod
    def fits(cls, path: str, text: str) -> bool:
        named = re.search(r"ssh[^/]*/(?:config\.d/)?[^/]*$|ssh[_.-]?conf[^/]*$|/config$", path)
        return bool(named and re.search(r"^[ \t]*host[ \t]+\S", text, re.MULTILINE | re.IGNORECASE))

    def _aliases(self, index: int) -> list[str]:
        for at in range(index, max(-1, index - 100), -1):
            if names := list(self.declared(at)):
                return names
            if re.match(r"\s*(?:host|match)\s", self.live(at), re.IGNORECASE):
                break
        return []

    def within(self, index: int) -> Within | None:
        return next((Within("host", name) for name in self._aliases(index)), None)

    def assigned(self, index: int, column: int) -> Iterable[Variable]:
        return ()

    def provided(self, index: int, column: int) -> Iterable[Service]:
        is_it = re.match(r"\s*(?:host|hostname|port)[\s=]", self.live(index), re.IGNORECASE)
        return [Service("host", name, self.machine) for name in self._aliases(index)] if is_it else ()

    def declared(self, index: int) -> Iterable[str]:
        word, *names = self.live(index).split() or [""]
        return [name for name in names if not set(name) & set("*?!")] if word.lower() == "host" else ()

    def refers(self, service: Service, index: int, column: int) -> bool | None:
        return False if list(self.declared(index)) else None
