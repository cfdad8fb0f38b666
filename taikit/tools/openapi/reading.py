"""An OpenAPI 3 or Swagger 2 document, as the tools that it offers."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from taikit.apidoc.nodes import File
from taikit.core.errors import Invalid
from taikit.tools.definition import Draft
from taikit.tools.openapi.access import Scheme, read_scheme, server_url, swagger_url
from taikit.tools.openapi.conversion import unique
from taikit.tools.openapi.operations import OperationReader
from taikit.tools.openapi.references import Fetch, References, mapping, text

__all__ = ["Api", "Scheme", "read_api"]

# TRACE is not among them: its reply repeats the request, with the credential in it.
_METHODS = frozenset({"get", "put", "post", "delete", "options", "head", "patch", "query"})
_VERSION = re.compile(r"(3\.[0-9]+)(\.[0-9]+(-.+)?)?")


class Api(Struct, kw_only=True):
    title: str
    base_url: str | None
    drafts: list[Draft]
    """They share parts of their schemas, so none is to be changed in place."""
    notices: list[str]
    schemes: list[Scheme]


def read_api(
    data: Any, name: str, *, path: str | None = None, url: str | None = None, fetch: Fetch | None = None
) -> Api:
    """A `$ref` leads into another file only beside `path`, or through `fetch` at the origin of `url`."""
    version = _version(data, name)
    references = References(File(data, name, path), url, fetch)
    notices: list[str] = []
    base_url = swagger_url(data, url) if version == "2.0" else server_url(data, url)
    schemes = list(_schemes(references, base_url or url, notices))
    reader = OperationReader(references, version, {(each.kind, each.parameter) for each in schemes if each.parameter})
    drafts: dict[str, Draft] = {}
    try:
        for route, item in mapping(data.get("paths")).items():
            if not route.startswith("x-"):
                for draft in _path_item(reader, references, route, item, notices):
                    draft.key = unique(draft.key, drafts)
                    drafts[draft.key] = draft
    except RecursionError:
        raise Invalid(f"{name} is nested too deeply") from None
    notices += [
        f"$ref {reference} is remote, missing or unreadable: "
        "as a schema or body it accepts anything, and as a parameter or path it is left out"
        for reference in references.unfollowed
    ]
    title = text(mapping(data.get("info")).get("title")) or name
    return Api(title=title, base_url=base_url, drafts=list(drafts.values()), notices=notices, schemes=schemes)


def _version(data: Any, name: str) -> str:
    if not isinstance(data, dict):
        cause = "it does not hold an object"
    elif "openapi" not in data and "swagger" not in data:
        cause = "it has no `openapi` or `swagger` field"
    elif not isinstance(data.get("paths"), dict | None):
        cause = "`paths` must be an object"
    # YAML reads an unquoted version as a number.
    elif match := _VERSION.fullmatch(str(data.get("openapi"))):
        return match[1]
    elif str(data.get("swagger")) in ("2", "2.0"):
        return "2.0"
    else:
        cause = "its version must be `openapi: 3.x` or `swagger: 2.0`"
    raise Invalid(f"{name} is not an OpenAPI or Swagger document: {cause}")


def _schemes(references: References, base_url: str | None, notices: list[str]) -> Iterator[Scheme]:
    document = references.root.data
    declared = mapping(document.get("components")).get("securitySchemes") or document.get("securityDefinitions")
    for name, value in mapping(declared).items():
        if scheme := read_scheme(name, references.resolve(value, references.root)[0], base_url):
            yield scheme
        else:
            notices.append(f"the security scheme {name} is left out: it is no API key, bearer, basic or OAuth 2 scheme")


def _path_item(
    reader: OperationReader, references: References, route: str, value: Any, notices: list[str]
) -> Iterator[Draft]:
    # Unlike other references, that of a path item may have fields beside it.
    target, origin = references.resolve(value, references.root)
    fields = {key: (each, origin) for key, each in target.items()}
    if target is not value:
        fields |= {key: (each, references.root) for key, each in mapping(value).items()}
    for key, (each, file) in fields.items():
        method = key.upper()
        if key in ("trace", "additionalOperations"):
            notices.append(f"{key} of {route} is skipped: such methods are not offered as tools")
        if key not in _METHODS:
            continue
        operation, file = references.resolve(each, file)
        try:
            if not isinstance(each, dict) or "$ref" in operation:
                raise Invalid("it is not an Operation Object")
            shared = reader.parameters(*fields["parameters"]) if "parameters" in fields else {}
            yield reader.draft(method, route, operation, file, shared)
        except Invalid as error:
            notices.append(f"{method} {route} is skipped: {error.message}")
        else:
            if operation.get("servers") or target.get("servers"):
                notices.append(f"{method} {route} names servers of its own, which are ignored: it uses the base URL")
