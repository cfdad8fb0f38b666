"""How a tool's arguments become a request. This is what `Draft.binding` holds."""

import re
from typing import Literal

from msgspec import Struct

from taikit.core.operation import essence

VARIABLE = re.compile(r"\{([^{}/]*)\}")

BodyKind = Literal["json", "form", "multipart", "text", "binary"]


class Parameter(Struct, omit_defaults=True):
    """The style `json` sends the value as JSON text."""

    name: str
    place: str
    style: str
    explode: bool = False
    allow_reserved: bool = False


class Field(Struct, omit_defaults=True):
    """A property of a form or multipart body. With no style, each item of a list is sent by itself."""

    style: str | None = None
    explode: bool = False
    media_type: str | None = None
    binary: bool = False


class Body(Struct, omit_defaults=True):
    kind: BodyKind
    media_type: str
    fields: dict[str, Field] = {}


class Binding(Struct, omit_defaults=True):
    method: str
    path: str
    """A template, which may end in a fixed query."""
    parameters: dict[str, Parameter] = {}
    """By the name of the argument."""
    body: Body | None = None
    accept: str | None = None
    supplied: list[str] = []
    """The query and cookie names that carry credentials."""


def is_json(media_type: str) -> bool:
    return essence(media_type).endswith(("/json", "+json"))


def is_text(media_type: str) -> bool:
    subtypes = ("xml", "yaml", "ndjson", "jsonl", "json-seq", "javascript", "graphql", "sql", "toml", "urlencoded")
    kind = essence(media_type)
    return kind.startswith("text/") or kind.endswith(subtypes)
