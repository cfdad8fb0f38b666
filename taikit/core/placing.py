"""Where each field of an input travels, beside the path."""

import functools
from typing import get_origin

import msgspec
from msgspec import Struct

from taikit.core.fields import Request, hints_of
from taikit.core.operation import FORM, Operation, Route


class Placing(Struct):
    fields: dict[str, bool] = {}
    """Those of the query, form or JSON body, and whether each may repeat."""
    headers: dict[str, str] = {}
    body: str | None = None
    media_type: str = FORM


def placing_of(operation: Operation) -> Placing:
    return _placing(operation.request, operation.route)


@functools.cache
def _placing(request: type[Request], route: Route) -> Placing:
    placing = Placing()
    for field in msgspec.structs.fields(request):
        hints = hints_of(field.type) or {}
        if "header" in hints:
            placing.headers[field.name] = hints["header"]
        elif "body" in hints:
            placing.body, placing.media_type = field.name, hints["body"]
        elif field.encode_name not in route.parameters and "in_path" not in hints:
            placing.fields[field.encode_name] = get_origin(getattr(field.type, "__origin__", None)) is list
    return placing
