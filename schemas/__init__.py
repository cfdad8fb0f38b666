"""The committed contract. `make generate` writes its two files."""

import functools
import os
import re
from typing import Any, Literal

import msgspec

OPENAPI = "openapi.json"
BUNDLE = "contract-schema.json"
COMPONENTS = "#/components/schemas/"

Part = Literal["request", "response"]


@functools.cache
def read(name: str) -> bytes:
    with open(os.path.join(os.path.dirname(__file__), name), "rb") as file:
        return file.read()


def serialise(document: Any) -> bytes:
    return msgspec.json.format(msgspec.json.encode(document), indent=2) + b"\n"


def reachable(start: Any, components: dict[str, Any], prefix: str) -> dict[str, Any]:
    """The components that `start` refers to, directly or through others."""
    found: set[str] = set()
    waiting = [start]
    while waiting:
        names = set(re.findall(f'"{re.escape(prefix)}([\\w.]+)"', msgspec.json.encode(waiting.pop()).decode())) - found
        found |= names
        waiting += [components[name] for name in names]
    return {name: components[name] for name in sorted(found)}


def of_operation(name: str, part: Part, bundle: Any = None) -> dict[str, Any]:
    """An operation's input or envelope, as a schema that stands alone. By default the bundle is taikit's own."""
    bundle = bundle or _bundle()
    schema: dict[str, Any] = bundle["operations"][name][part]
    if "$ref" in schema:
        schema = bundle["$defs"][schema["$ref"].rpartition("/")[2]]
    used = reachable(schema, bundle["$defs"], "#/$defs/")
    return schema | {"$defs": used} if used else schema


class _Section(dict[str, Any]):
    """Each entry is decoded at its first use, as a command needs few of them."""

    def __init__(self, encoded: dict[str, msgspec.Raw]) -> None:
        self._encoded = encoded

    def __missing__(self, name: str) -> Any:
        return self.setdefault(name, msgspec.json.decode(self._encoded[name]))


class _Bundle(msgspec.Struct):
    operations: dict[str, msgspec.Raw]
    definitions: dict[str, msgspec.Raw] = msgspec.field(name="$defs")


@functools.cache
def _bundle() -> dict[str, _Section]:
    found = msgspec.json.decode(read(BUNDLE), type=_Bundle)
    return {"operations": _Section(found.operations), "$defs": _Section(found.definitions)}
