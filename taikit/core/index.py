"""The shape of `operations.json`: what a door has to know of an operation before it loads the feature."""

import os
from typing import Any, Literal

from msgspec import Struct

from taikit.core.operation import Route

INDEX_PATH = os.path.join(os.path.dirname(os.path.dirname(__file__)), "operations.json")

Kind = Literal["string", "integer", "boolean", "json"]


class Field(Struct, kw_only=True, omit_defaults=True):
    """A field of a request, as a command line or a query string has to know it."""

    name: str
    kind: Kind
    help: str
    flags: list[str] = []
    """Empty for a positional argument."""
    metavar: str | None = None
    choices: list[str] = []
    default: Any = None
    required: bool = False
    repeats: bool = False
    clearable: bool = False
    """Null means something other than leaving it out."""


class Entry(Struct, kw_only=True):
    name: str
    module: str
    route: Route
    summary: str
    description: str
    example: str
    fields: list[Field]
    columns: list[str]
    reply: Literal["value", "page", "content"]


class Index(Struct):
    groups: dict[str, str]
    entries: dict[str, Entry]
