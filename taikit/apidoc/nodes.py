"""Values that know their place in a document, so that they can follow `$ref` and word a refusal."""

from __future__ import annotations

import json
import math
import os
import re
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from taikit.core.documents import parse_document
from taikit.core.errors import Invalid
from taikit.core.text import read_text

# A scheme or a leading slash: either way the target is on some server.
_REMOTE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|/")
_INDEX = re.compile(r"0|[1-9][0-9]{0,8}")


@dataclass(eq=False)
class File:
    """One file of a document. All of them share `siblings`, so each is read once."""

    data: Any
    name: str
    path: str | None = None
    siblings: dict[str, File] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.path is not None:
            self.siblings[os.path.realpath(self.path)] = self

    @property
    def root(self) -> Node:
        return Node(self.data, self, "")

    @cached_property
    def anchors(self) -> dict[str, Node]:
        found, seen, pending = {}, set(), [self.root]
        while pending:
            node = pending.pop()
            if id(node.value) in seen:
                continue
            seen.add(id(node.value))
            if isinstance(node.value, list):
                pending += node.elements()
            elif isinstance(node.value, dict):
                pending += node.entries().values()
                for keyword in ("$anchor", "$dynamicAnchor"):
                    if isinstance(name := node.value.get(keyword), str):
                        found[name] = node
        return found


@dataclass(eq=False, slots=True)
class Node:
    """An absent value and a null read alike, as the empty value of the type that is asked for."""

    value: Any
    file: File
    pointer: str

    def invalid(self, rule: str) -> Invalid:
        return Invalid(f"{self.file.name}: #{self.pointer} {rule}")

    def __getitem__(self, key: str) -> Node:
        return self._child(key, self._mapping().get(key))

    def __contains__(self, key: str) -> bool:
        return key in self._mapping()

    @property
    def present(self) -> bool:
        return self.value is not None

    def entries(self) -> dict[str, Node]:
        return {str(key): self._child(str(key), value) for key, value in self._mapping().items()}

    def fields(self) -> dict[str, Node]:
        """The entries of an object that may also hold `x-` extensions."""
        return {key: node for key, node in self.entries().items() if not key.startswith("x-")}

    def elements(self) -> list[Node]:
        if self.present and not isinstance(self.value, list):
            raise self.invalid("must be a list")
        return [self._child(str(index), value) for index, value in enumerate(self.value or ())]

    def text(self, default: str | None = None) -> str:
        value = self.value if self.present else default
        if not isinstance(value, str):
            raise self.invalid("must be a string")
        return value

    def flag(self, default: bool = False) -> bool:
        value = self.value if self.present else default
        if not isinstance(value, bool):
            raise self.invalid("must be true or false")
        return value

    def number(self) -> Fraction:
        if type(self.value) is int:
            return Fraction(self.value)
        if not isinstance(self.value, float) or not math.isfinite(self.value):
            raise self.invalid("must be a finite number")
        # Through its decimal text, so that 0.3 is a multiple of 0.1.
        return Fraction(repr(self.value))

    def literal(self) -> str:
        """JSON text that is the same for equal values: 1 is 1.0, and is not true."""
        return json.dumps(_canonical(self.value), sort_keys=True, ensure_ascii=False, default=str)

    def target(self) -> Node | None:
        """What this reference text points at, or None if that is remote."""
        reference = self.text()
        if _REMOTE.match(reference):
            return None
        location, _, fragment = reference.partition("#")
        file = self._sibling(unquote(location)) if location else self.file
        fragment = unquote(fragment)
        is_pointer = not fragment or fragment.startswith("/")
        found = file.root._descend(fragment) if is_pointer else file.anchors.get(fragment)
        if found is None or not found.present:
            raise self.invalid(f"points at {reference}, which does not exist")
        return found

    def resolve(self) -> Node:
        """The end of a chain of Reference Objects. Only a remote one still has its `$ref`."""
        node, seen = self, set()
        while "$ref" in node and (target := node["$ref"].target()) is not None:
            if id(node.value) in seen:
                raise self.invalid("is a $ref that leads back to itself")
            seen.add(id(node.value))
            node = target
        return node

    def _mapping(self) -> dict[Any, Any]:
        if self.present and not isinstance(self.value, dict):
            raise self.invalid("must be an object")
        return self.value or {}

    def _child(self, key: str, value: Any) -> Node:
        return Node(value, self.file, f"{self.pointer}/{key.replace('~', '~0').replace('/', '~1')}")

    def _descend(self, pointer: str) -> Node | None:
        node = self
        for token in pointer.split("/")[1:]:
            key = token.replace("~1", "/").replace("~0", "~")
            if isinstance(node.value, dict):
                # Data that another YAML reader parsed can have numbers as keys.
                child = node[key] if key in node else node.entries().get(key)
            elif isinstance(node.value, list) and _INDEX.fullmatch(key) and int(key) < len(node.value):
                child = node._child(key, node.value[int(key)])
            else:
                child = None
            if child is None:
                return None
            node = child
        return node

    def _sibling(self, location: str) -> File:
        if self.file.path is None:
            raise self.invalid(f"points into {location}: read the document from a file to follow it")
        path = os.path.normpath(os.path.join(os.path.dirname(self.file.path), location))
        # This also keeps a document from making us wait on a pipe or a device.
        if not os.path.isfile(path):
            raise self.invalid(f"points into {path}, which is not a file")
        known = self.file.siblings.get(os.path.realpath(path))
        return known or File(parse_document(read_text(path), path), path, path, self.file.siblings)


def _canonical(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _canonical(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
