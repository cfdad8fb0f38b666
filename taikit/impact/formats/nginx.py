"""nginx."""

import re
from collections.abc import Iterable
from functools import cached_property

from taikit.impact.formats.sheet import Sheet
from taikit.impact.kinds import extension
from taikit.impact.names import Service, Variable, Within
from taikit.impact.outline import Block, blocks_by_line


class Nginx(Sheet):
    @classmethod
    def fits(cls, path: str, text: str) -> bool:
        likely = extension(path) in ("", "conf", "nginx", "template", "inc", "vhost") or "/sites-" in path
        return (
            likely
            and ("server" in text or "location" in text)
            and ";" in text
            and bool(re.search(r"(?:upstream [\w.-]+|server|location [^\n{]{1,200})\s{0,80}\{", text))
        )

    @cached_property
    def _blocks(self) -> list[Block | None]:
        return blocks_by_line(self.lines)

    def _enclosing(self, index: int, word: str) -> Block | None:
        block = self._blocks[index]
        while block and block.words[:1] != [word]:
            block = block.parent
        return block

    def within(self, index: int) -> Within | None:
        if upstream := self._enclosing(index, "upstream"):
            return Within("server block", upstream.words[-1])
        if server := self._enclosing(index, "server"):
            own = "\n".join(
                map(self.live, range(server.first, min(server.last + 1, server.first + 100, len(self.lines))))
            )
            name = re.search(r"\bserver_name\s+([^\s;]+)", own) or re.search(r"\b(listen\s+[^\s;]+)", own)
            return Within("server block", name[1] if name else "server")
        return None

    def assigned(self, index: int, column: int) -> Iterable[Variable]:
        found = re.match(r"\s*set\s+\$(\w+)\s", self.live(index))
        return [Variable("env", found[1], self.folder)] if found and found.end() <= column else ()

    def sets(self, name: str) -> bool:
        return bool(re.search(rf"\bset\s+\${re.escape(name)}\s", self.passage.text))

    def provided(self, index: int, column: int) -> Iterable[Service]:
        upstream = self._enclosing(index, "upstream")
        if upstream is None or not re.search(r"\bserver\s+[^;]*$", self.live(index)[:column]):
            return ()
        own = re.match(r".*/nginx/", self.folder)
        return [Service("upstream", upstream.words[-1], own[0] if own else self.machine)]

    def declared(self, index: int) -> Iterable[str]:
        return re.findall(r"^\s*upstream\s+([\w.-]+)", self.live(index))

    def has_upstream(self, name: str) -> bool:
        return any(name in self.declared(index) for index, _ in self.live_lines_with("upstream"))
