"""The nesting of a file's lines: by indentation for YAML, and by braces for nginx and Terraform.

Nothing here can fail, so a Helm template has an outline like any other file.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

from msgspec import Struct

from taikit.core.regex import regex

_YAML_LINE = regex(r"""([ \t]*+)((?:-(?:[ ]+|$)|(?!))*+)(?:["']?([\w$./<@][\w./<@ -]{0,200}?)["']?:(?:[ \t]+|$))?""")
_FLOW_TOKEN = regex(
    r"""["']?(?<![\w.-])([\w.-]++)["']?:(?=[\s\[{"'])|"[^"]*"|'[^']*'|\$?\{\{.*?\}\}|\$\{[^}]*\}|([\[\]{},])"""
)
_BRACE_TOKEN = regex(r""""(?:[^"\\]|\\.|(?!))*+"|\$\{[^}]*\}|\{\{.*?\}\}|\{%.*?%\}|(?<!\S)(?:#|//).*|([{};])""")
_LONGEST_FLOW = 2000


class Node(Struct):
    key: str | None
    value: str
    parent: int
    """The line of the key above it. At the top of the nth document, -n."""
    item: int
    """The line on which the list item that it belongs to begins, or its parent."""
    value_column: int


class Outline:
    """YAML. Each line has a node, and is read only once it or a later one is asked about."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines
        self._nodes: list[Node] = []
        self._unread = self._read(lines)

    def __getitem__(self, index: int) -> Node:
        if index >= len(self._nodes):
            self._nodes += islice(self._unread, index + 1 - len(self._nodes))
        return self._nodes[index]

    @cached_property
    def nodes(self) -> list[Node]:
        self._nodes += self._unread
        return self._nodes

    @cached_property
    def _children(self) -> dict[int, list[int]]:
        children: dict[int, list[int]] = {}
        for index, node in enumerate(self.nodes):
            children.setdefault(node.parent, []).append(index)
        return children

    @staticmethod
    def _read(lines: Sequence[str]) -> Iterator[Node]:
        document = -1
        # Each open key or list item, with its depth. A dash lies half a step deeper than a key in its column.
        stack: list[tuple[int, int, int]] = []
        for index, line in enumerate(lines):
            if line.startswith("---"):
                document, stack = document - 1, []
            found = _YAML_LINE.match(line)
            assert found
            indent, dashes, key = found[1].expandtabs(), found[2], found[3]
            value = line[found.end() :].partition(" #")[0].strip()
            if dashes or key or not (value == "" or value.startswith(("#", "{{", "---"))):
                depth = 2 * len(indent) + bool(dashes)
                while stack and stack[-1][0] >= depth:
                    stack.pop()
            _, parent, item = stack[-1] if stack else (0, document, document)
            if dashes:
                item = index
                stack.append((2 * len(indent) + 1, parent, item))
            if key:
                stack.append((2 * (len(indent) + len(dashes)), index, index))
            yield Node(key, value, parent, item if dashes or item != parent else parent, found.end())

    def ancestors(self, index: int) -> list[int]:
        """From the top of its document down to the line itself."""
        chain = []
        while index >= 0:
            chain.append(index)
            index = self[index].parent
        return chain[::-1]

    def keys(self, index: int, column: int | None = None) -> list[str]:
        """The keys that lead to a line, and with a column, on into its `{a: [b]}`."""
        keys = [key for at in self.ancestors(index) if (key := self[at].key)]
        node = self[index]
        if column is not None and node.value.startswith(("{", "[")) and column < _LONGEST_FLOW:
            keys += _flow_keys(self._lines[index][node.value_column : column])
        return keys

    def top(self, index: int) -> int:
        """The parent of the top keys of a line's document."""
        return self[self.ancestors(index)[0]].parent

    def children(self, parent: int) -> Iterator[tuple[int, str]]:
        return ((at, key) for at in self._children.get(parent, ()) if (key := self[at].key))

    def find(self, parent: int, *keys: str) -> int | None:
        for key in keys:
            found = next((at for at, name in self.children(parent) if name == key), None)
            if found is None:
                return None
            parent = found
        return parent

    def get(self, parent: int, *keys: str) -> str | None:
        """The scalar that `keys` lead to."""
        holder = self.find(parent, *keys[:-1])
        return None if holder is None else self.mapping(holder).get(keys[-1])

    def mapping(self, parent: int) -> dict[str, str]:
        inline = flow_pairs(self[parent].value) if parent >= 0 else {}
        return inline | {key: self[at].value.strip("\"'") for at, key in self.children(parent)}

    def beside(self, index: int, key: str) -> str | None:
        """The value of another key of the mapping that a line is in."""
        node = self[index]
        if key in (inline := flow_pairs(node.value)):
            return inline[key]
        # An item's keys are adjacent, so a long list is not searched from its start.
        for at in range(max(node.item, 0), min(index + 40, len(self._lines))) if index - node.item < 200 else ():
            other = self[at]
            if other.key == key and (other.parent, other.item) == (node.parent, node.item):
                return other.value.strip("\"'")
        return None


def flow_pairs(value: str) -> dict[str, str]:
    """The scalars of a `{a: b}`, at any depth. The first of a name wins."""
    if not value.startswith(("{", "[")) or len(value) > _LONGEST_FLOW:
        return {}
    return dict(reversed(re.findall(r"""([\w./-]++)["']?:[ ]+["']?([^\s,{}\[\]"']+)""", value)))


def _flow_keys(text: str) -> list[str]:
    open_keys: list[str | None] = []
    for token in _FLOW_TOKEN.finditer(text):
        if token[2] in ("{", "["):
            open_keys.append(None)
        elif open_keys and token[2] in ("}", "]"):
            open_keys.pop()
        elif open_keys and (token[1] or token[2]):
            open_keys[-1] = token[1]
    return [key for key in open_keys if key]


class Block(Struct, eq=False):
    words: list[str]
    """What stands before its brace, without quotes."""
    first: int
    last: int
    parent: "Block | None"


def blocks_by_line(lines: Sequence[str]) -> list[Block | None]:
    """For each line, the innermost block that it opens or lies in."""
    innermost: list[Block | None] = []
    current: Block | None = None
    for index, line in enumerate(lines):
        own, start = current, 0
        for token in _BRACE_TOKEN.finditer(line) if "{" in line or "}" in line else ():
            if token[1] == "{":
                header = line[start : token.start()].strip() or (lines[index - 1] if index and not start else "")
                own = current = Block(header.replace('"', "").split(), index, len(lines), current)
            elif token[1] == "}" and current:
                current.last, current = index, current.parent
            start = token.end() if token[1] else start
        innermost.append(own)
    return innermost
