"""Terraform and OpenTofu."""

import re
from collections.abc import Iterable
from functools import cached_property

from taikit.core.regex import regex
from taikit.impact.formats.sheet import Sheet
from taikit.impact.kinds import extension
from taikit.impact.names import Variable, Within
from taikit.impact.outline import Block, blocks_by_line

_ARGUMENT = regex(r"(\s*)(?:\w+\s*\{\s*)?([\w-]+)\s*=(?!=)")


class Terraform(Sheet):
    @classmethod
    def fits(cls, path: str, text: str) -> bool:
        return extension(path) in ("tf", "tfvars", "tofu")

    @cached_property
    def _blocks(self) -> list[Block | None]:
        return blocks_by_line(self.lines)

    def _top(self, index: int) -> Block | None:
        block = self._blocks[index]
        while block and block.parent:
            block = block.parent
        return block

    def within(self, index: int) -> Within | None:
        top = self._top(index)
        if top is None or not top.words or "=" in top.words:
            return None
        return Within("resource", ".".join(top.words[1:] if top.words[0] == "resource" else top.words))

    def assigned(self, index: int, column: int) -> Iterable[Variable]:
        return [*self._in_module(index, column), *self._for_template(index)]

    def _for_template(self, index: int) -> Iterable[Variable]:
        """An entry in the map of a `templatefile`, which the template reads as ${name}."""
        block, entry = self._blocks[index], _ARGUMENT.match(self.live(index))
        is_map = block and block.first < index and "templatefile(" in self.lines[block.first]
        return [Variable("env", entry[2], self.folder)] if is_map and entry else ()

    def _in_module(self, index: int, column: int) -> Iterable[Variable]:
        top = self._top(index)
        words = top.words if top else []
        name = self._argument(index, top)
        if extension(self.name) == "tfvars":
            module = re.sub(r"(?:envs?|environments|vars|tfvars)/$", "", self.folder)
            return [Variable("terraform", f"var.{name}", module)] if name else ()
        if top and words[:1] == ["variable"] and "description" not in self.live(index)[:column]:
            return (
                [Variable("terraform", f"var.{words[-1]}", self.folder)]
                if top.first < index or "default" in self.live(index)[:column]
                else ()
            )
        if words[:1] == ["locals"] and name:
            return [Variable("terraform", f"local.{name}", self.folder)]
        if top and words[:1] == ["module"] and name:
            source = re.search(r'\bsource\s*=\s*"(\.[^"]*)"', "\n".join(self.lines[top.first : top.last + 1]))
            return [Variable("terraform", f"var.{name}", self.resolve(source[1]) + "/")] if source else ()
        return ()

    def key_above(self, index: int, column: int) -> str:
        lines = (self.live(at) for at in range(index, max(-1, index - 50), -1))
        return next((found[2] for line in lines if (found := _ARGUMENT.match(line))), "")

    def declared(self, index: int) -> Iterable[str]:
        return [f"var.{name}" for name in re.findall(r'^variable\s+"([\w-]+)"', self.live(index))]

    def _argument(self, index: int, top: Block | None) -> str | None:
        """The argument of the top block, or of a tfvars file, whose value a line is in."""
        is_values = extension(self.name) == "tfvars"
        block = self._blocks[index]
        while block and block.parent is not (None if is_values else top) and block is not top:
            block = block.parent
        start = block.first if block and (is_values or block is not top) else index
        for at in range(start, max(start - 200, top.first - 1 if top and not is_values else -1), -1):
            inner = self._blocks[at]
            if (inner is (None if is_values else top) or (inner and inner.first == at == start)) and (
                found := _ARGUMENT.match(self.live(at))
            ):
                return found[2]
        return None

    def mounted(self, index: int, start: int, end: int) -> bool:
        block = self._blocks[index]
        key = f"{' '.join(block.words) if block else ''} {self.live(index)[:start]}"
        return bool(re.search(r"\bhost_path\s*=|mount.*\s(?:volume|source)\s*=", key)) or super().mounted(
            index, start, end
        )
