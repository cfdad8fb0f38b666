"""A tool's arguments as an HTTP request, in which each stays in its own place."""

import functools
import re
from typing import Any
from urllib.parse import quote, unquote

import msgspec
from msgspec import Struct

from taikit.core.errors import Invalid
from taikit.tools.openapi import styles
from taikit.tools.openapi.binding import VARIABLE, Binding, Parameter
from taikit.tools.openapi.payload import encode_body

_escape = functools.partial(quote, safe="")
# Even where reserved characters are allowed, those that would end or change the value are not.
_escape_lightly = functools.partial(quote, safe=":/?@!$'()*,")
_literal = functools.lru_cache(maxsize=1024)(functools.partial(quote, safe="%:@!$&'()*+,;=/?"))

_HEADER_VALUE = re.compile(r"[ -~\xa0-\xff]*")
# Some servers take a backslash for a slash, or drop what follows a semicolon.
_DOT_SEGMENT = re.compile(r"(?:\A|[/\\])\.\.?(?:[/\\;]|\Z)")
_DECODINGS = 3


class HttpRequest(Struct):
    method: str
    target: str
    """The path and query, percent-encoded, to follow the base URL."""
    headers: dict[str, str]
    body: bytes | None


def build_request(binding: dict[str, Any], args: dict[str, Any]) -> HttpRequest:
    """The arguments have passed their schema. A parameter that is null is not sent."""
    bound = msgspec.convert(binding, Binding)
    _require_unicode(args)
    route, _, fixed = bound.path.partition("?")
    path = "/".join(_segment(each, bound, args) if "{" in each else _literal(each) for each in route.split("/"))
    query = "&".join(filter(None, [_literal(fixed), *_pairs(bound, "query", args)]))
    request = HttpRequest(bound.method, f"{path}?{query}" if query else path, {}, None)
    if bound.accept:
        request.headers["Accept"] = bound.accept
    for argument, parameter in _given(bound, "header", args):
        value = styles.expand(parameter.name, args[argument], parameter.style, parameter.explode, str)
        if not _HEADER_VALUE.fullmatch(value):
            raise Invalid.field(f"args.{argument}", "is a header, so must be Latin-1 with no control characters")
        request.headers[parameter.name] = value.strip(" ")
    if cookies := _pairs(bound, "cookie", args):
        request.headers["Cookie"] = "; ".join(cookies)
    if bound.body and "body" in args and (args["body"] is not None or bound.body.kind == "json"):
        request.headers["Content-Type"], request.body = encode_body(bound.body, args["body"])
    return request


def _require_unicode(args: dict[str, Any]) -> None:
    for argument, value in args.items():
        try:
            msgspec.json.encode(value)
        except UnicodeError:
            raise Invalid.field(f"args.{argument}", "must be valid Unicode") from None


def _given(bound: Binding, place: str, args: dict[str, Any]) -> list[tuple[str, Parameter]]:
    return [
        (name, each) for name, each in bound.parameters.items() if each.place == place and args.get(name) is not None
    ]


def _segment(template: str, bound: Binding, args: dict[str, Any]) -> str:
    arguments = {each.name: argument for argument, each in bound.parameters.items() if each.place == "path"}
    first, *rest = VARIABLE.split(template)
    segment = _literal(first)
    for name, after in zip(rest[::2], rest[1::2], strict=True):
        argument = arguments[name]
        parameter, value = bound.parameters[argument], args.get(argument)
        if value is None:
            raise Invalid.field(f"args.{argument}", "is required", "required")
        if isinstance(value, str) and value:
            _require_segment(value, argument)
        segment += styles.expand(name, value, parameter.style, parameter.explode, _escape) + _literal(after)
    if rest:
        _require_segment(segment, arguments[rest[0]])
    return segment


def _require_segment(segment: str, argument: str) -> None:
    # Each proxy on the way may decode it once more before the path is normalized.
    for _ in range(_DECODINGS):
        segment = unquote(segment)
    if not segment.strip("/\\") or _DOT_SEGMENT.search(segment):
        raise Invalid.field(f"args.{argument}", "is part of the path, so must not be empty or hold a dot segment")


def _pairs(bound: Binding, place: str, args: dict[str, Any]) -> list[str]:
    taken = {each.name for each in bound.parameters.values() if each.place == place}.union(bound.supplied)
    found = []
    for argument, parameter in _given(bound, place, args):
        escape = _escape_lightly if parameter.allow_reserved and place == "query" else _escape
        for name, value in styles.pairs(parameter.name, args[argument], parameter.style, parameter.explode, escape):
            # The keys of an exploded object become names, which would get round the checks on another argument.
            if name != parameter.name and name in taken:
                raise Invalid.field(f"args.{argument}", "must not have a key that names another parameter")
            found.append(f"{_escape(name)}={value}")
    return found
