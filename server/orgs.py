"""Organisations are a hosted service's. Whatever asks for one is told so, before any credential is looked at."""

import contextlib
import re
from typing import Any
from urllib.parse import parse_qs

import msgspec

from taikit.core.errors import CloudRequired

_PATHS = re.compile(r"/api/(orgs|approvals|grants)(?:/|$)")


def refuse(path: str, environ: dict[str, Any]) -> None:
    found = _PATHS.match(path)
    if found and (found[1] == "orgs" or _names_one(environ)):
        raise CloudRequired("a self-hosted taikit has no organisations: use principals and roles")


def _names_one(environ: dict[str, Any]) -> bool:
    stream = environ["wsgi.input"]
    body = stream.read()
    stream.seek(0)
    with contextlib.suppress(ValueError, RecursionError):
        in_query = "org" in parse_qs(environ["QUERY_STRING"], keep_blank_values=True)
        return in_query or "org" in msgspec.json.decode(body, type=dict[str, msgspec.Raw])
    return False
