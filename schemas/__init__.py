"""The committed contract. `make generate` writes its two files."""

import functools
import os
import re
from typing import Any

import msgspec

OPENAPI = "openapi.json"
BUNDLE = "contract-schema.json"


@functools.cache
def read(name: str) -> bytes:
    with open(os.path.join(os.path.dirname(__file__), name), "rb") as file:
        return file.read()


def reachable(start: Any, components: dict[str, Any], prefix: str) -> dict[str, Any]:
    """The components that `start` refers to, directly or through others."""
    found: set[str] = set()
    waiting = [start]
    while waiting:
        names = set(re.findall(f'"{re.escape(prefix)}(\\w+)"', msgspec.json.encode(waiting.pop()).decode())) - found
        found |= names
        waiting += [components[name] for name in names]
    return {name: components[name] for name in sorted(found)}
