"""Ansible inventories in INI form."""

import re
from collections.abc import Iterable
from functools import cached_property

from taikit.impact.formats.sheet import Sheet
from taikit.impact.names import Service, Variable


class Inventory(Sheet):
    @classmethod
    def fits(cls, path: str, text: str) -> bool:
        return bool(re.search(r"/(?:hosts|inventory)[^/]*$|/inventor(?:y|ies)/", path)) and "[" in text

    @cached_property
    def project(self) -> str:
        return re.sub(r"inventor(?:y|ies)/.*", "", self.folder)

    def assigned(self, index: int, column: int) -> Iterable[Variable]:
        found = re.search(r"(\w+)\s*=\s*\S*$", self.live(index)[:column])
        return [Variable("jinja", found[1], self.project)] if found and not found[1].startswith("ansible_") else ()

    def provided(self, index: int, column: int) -> Iterable[Service]:
        found = re.match(r"([\w.-]+)\s.*\bansible_host=$", self.live(index)[:column])
        return [Service("host", found[1], self.project)] if found else ()
