"""An operation's parameters, as arguments with names that every model provider accepts."""

import re
from typing import Any

from taikit.tools.openapi.binding import Parameter, is_json
from taikit.tools.openapi.conversion import unique
from taikit.tools.openapi.references import mapping, text

MAX_NAME = 64
DEFAULT_STYLES = {"path": "simple", "query": "form", "header": "simple", "cookie": "form"}

_SAFE = re.compile(rf"[A-Za-z0-9_-]{{1,{MAX_NAME}}}")
_UNSAFE = re.compile(r"[^A-Za-z0-9_-]+")
_TOKEN = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_OWN_HEADERS = frozenset(
    "accept accept-encoding authorization connection content-length content-type cookie expect host keep-alive "
    "proxy-authenticate proxy-authorization proxy-connection te trailer transfer-encoding upgrade".split()
)
_STYLES = {
    "path": ("simple", "label", "matrix"),
    "query": ("form", "spaceDelimited", "pipeDelimited", "deepObject"),
    "header": ("simple",),
    "cookie": ("form",),
}
_COLLECTIONS = {"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}


def may_be_sent(header: str) -> bool:
    """Whether an argument may set this header."""
    return header.lower() not in _OWN_HEADERS and _TOKEN.fullmatch(header) is not None


def style_of(declared: dict[str, Any], place: str) -> tuple[str, bool]:
    style = declared.get("style")
    if style not in _STYLES[place]:
        style = DEFAULT_STYLES[place]
    return style, declared.get("explode", style == "form") is True


def collection_of(declared: dict[str, Any], place: str) -> tuple[str, bool]:
    """Swagger 2's `collectionFormat`, as a style and whether it explodes."""
    collection = text(declared.get("collectionFormat"))
    return _COLLECTIONS.get(collection, DEFAULT_STYLES[place]), collection == "multi"


def read_parameter(declared: dict[str, Any], place: str, name: str, *, swagger: bool) -> tuple[Parameter, Any]:
    """How it is sent, and its schema as the document has it."""
    if swagger:
        return Parameter(name, place, *collection_of(declared, place)), declared.get("schema", declared)
    for media_type, media in mapping(declared.get("content")).items():
        style = "json" if is_json(media_type) else DEFAULT_STYLES[place]
        return Parameter(name, place, style), mapping(media).get("schema", True)
    style, explode = style_of(declared, place)
    return Parameter(name, place, style, explode, declared.get("allowReserved") is True), declared.get("schema", True)


def argument_names(parameters: list[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """By place and name. The order of declaration has no say, so reordering a document renames nothing."""
    names = {parameter: parameter[1] for parameter in parameters}
    wanted = set(names.values())
    if len(wanted) == len(names) and "body" not in wanted and all(map(_SAFE.fullmatch, wanted)):
        return names
    places = list(DEFAULT_STYLES)
    ordered = sorted(parameters, key=lambda each: (places.index(each[0]), each[1]))
    taken: dict[str, tuple[str, str] | None] = {"body": None}
    for place, name in ordered:
        if _SAFE.fullmatch(name):
            taken.setdefault(name, (place, name))
    for place, name in ordered:
        if taken.get(name) != (place, name):
            # There is room left for the place and a number.
            stem = _UNSAFE.sub("_", name).strip("_")[: MAX_NAME - 14] or place
            taken[unique(f"{stem}_{place}" if stem in taken else stem, taken)] = place, name
    return {parameter: argument for argument, parameter in taken.items() if parameter}
