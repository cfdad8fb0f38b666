"""An OpenAPI 3 document, checked and resolved as it is opened."""

import re
from typing import Any, Self

from taikit.apidoc.endpoints import EndpointReader, read_servers
from taikit.apidoc.nodes import File
from taikit.core.documents import parse_document
from taikit.core.errors import Invalid
from taikit.core.text import read_text

_VERSION = re.compile(r"3\.([0-9]+)(\.[0-9]+(-.+)?)?")


class ApiDocument:
    """Raises `Invalid` here or never. Only with a `path` may a `$ref` lead into another file."""

    def __init__(self, data: Any, name: str, *, path: str | None = None) -> None:
        self.name = name
        legacy = _minor_version(data, name) == "0"
        root = File(data, name, path).root
        try:
            reader = EndpointReader(root, legacy=legacy)
            self.endpoints = list(reader.endpoints())
            self.servers = read_servers(root["servers"])
            reader.check_components()
        except RecursionError:
            raise Invalid(f"{name} is nested too deeply") from None
        self.schemas = reader.schemas

    @classmethod
    def read(cls, path: str) -> Self:
        return cls(parse_document(read_text(path), path), path, path=path)


def _minor_version(data: Any, name: str) -> str:
    if not isinstance(data, dict):
        raise Invalid(f"{name} is not an OpenAPI 3 document: it does not hold an object")
    if "openapi" not in data:
        cause = "it is Swagger 2, so convert it first" if "swagger" in data else "it has no `openapi` field"
        raise Invalid(f"{name} is not an OpenAPI 3 document: {cause}")
    # YAML reads an unquoted 3.1 as a float.
    version = data["openapi"]
    match = _VERSION.fullmatch(str(version)) if isinstance(version, str | float) else None
    if match is None:
        raise Invalid(f"{name} is not an OpenAPI 3 document: `openapi` must be a version such as 3.1.0")
    return match[1]
