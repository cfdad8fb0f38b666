"""The OpenAPI document."""

from typing import Any

import taikit
from taikit import schemas
from taikit.contract import features
from taikit.contract.shapes import Schema, Shapes, meant
from taikit.core.caller import LOGIN_COOKIE
from taikit.core.operation import Operation

_PREFIX = "#/components/schemas/"
_FAILURES = {
    400: ("Malformed", "The body or the address does not parse."),
    401: ("Unauthorized", "No valid key was sent."),
    403: ("Forbidden", "The key may not do this."),
    404: ("NotFound", "Nothing has that id."),
    405: ("MethodNotAllowed", "The id is a reserved name, whose own route takes another method."),
    409: ("Conflict", "It contradicts what is stored."),
    413: ("TooLarge", "The body is over the limit."),
    422: ("Invalid", "The input breaks the contract: see fields."),
    429: ("RateLimited", "The key is past its rate limit, or too many wrong credentials came from here."),
    431: ("HeadersTooLarge", "The headers or the address are over the limit."),
    500: ("Internal", "An unexpected error: see error_id."),
    501: ("NotImplemented", "An optional package is not installed."),
    502: ("Upstream", "A source or a provider did not answer as it should."),
    503: ("Unavailable", "The database cannot be used, or the settings are being reloaded."),
}


def document() -> dict[str, Any]:
    operations = features.operations()
    shapes = Shapes(operations, _PREFIX)
    paths: dict[str, dict[str, Any]] = {}
    for operation in operations:
        paths.setdefault(operation.route.template, {})[operation.route.method.lower()] = _entry(operation, shapes)
    responses = {name: _failure(status, description, shapes) for status, (name, description) in _FAILURES.items()}
    return {
        "openapi": "3.1.0",
        "info": {"title": "taikit", "version": taikit.__version__, "description": _first_line(taikit.__doc__)},
        "servers": [{"url": "/"}],
        "security": [{"apiKey": []}, {"bearer": []}, {"login": []}],
        "paths": dict(sorted(paths.items())),
        "components": {
            # A request that travels in the path and query is no component.
            "schemas": schemas.reachable([paths, responses], shapes.components, _PREFIX),
            "responses": responses,
            "securitySchemes": {
                "apiKey": {"type": "apiKey", "in": "header", "name": "x-api-key"},
                "bearer": {"type": "http", "scheme": "bearer"},
                "login": {"type": "apiKey", "in": "cookie", "name": LOGIN_COOKIE},
            },
        },
    }


def _entry(operation: Operation, shapes: Shapes) -> dict[str, Any]:
    text, route = features.help_of(operation), operation.route
    request = shapes.components[operation.request.__name__]
    rest = {name: schema for name, schema in request["properties"].items() if name not in route.parameters}
    parameters = [_parameter(name, "path", request, spans=spans) for name, spans in route.parameters.items()]
    if not route.has_body:
        parameters += [_parameter(name, "query", request) for name in rest]
    reply = {operation.media_type or "application/json": {"schema": shapes.envelope(operation)}}
    entry = {
        "operationId": operation.name,
        "tags": [operation.name.partition(".")[0]],
        "summary": text.summary,
        "description": text.description,
        "parameters": parameters,
        "requestBody": _body(operation, request, rest, shapes) if route.has_body and rest else None,
        "responses": {str(operation.status): {"description": "It was done.", "content": reply}}
        | ({"303": {"description": "It was done, and the browser is sent on."}} if operation.redirects else {})
        | {str(status): {"$ref": f"#/components/responses/{_FAILURES[status][0]}"} for status in _statuses(operation)},
        "x-taikit-permission": operation.needs,
        "x-taikit-local-only": operation.local_only,
        "x-taikit-development": operation.development,
        "x-taikit-destructive": operation.destructive,
    }
    return {key: value for key, value in entry.items() if value} | ({} if operation.needs else {"security": []})


def _parameter(name: str, place: str, request: Schema, *, spans: bool = False) -> dict[str, Any]:
    schema = dict(request["properties"][name])
    description = schema.pop("description")
    parameter = {
        "name": name,
        "in": place,
        "description": description,
        "required": name in request["required"],
        "schema": meant(schema),
    }
    return parameter | ({"x-tai42-converter": "path"} if spans else {})


def _body(operation: Operation, request: Schema, properties: Schema, shapes: Shapes) -> dict[str, Any]:
    name = operation.request.__name__
    required = [field for field in request["required"] if field in properties]
    if operation.route.parameters:
        name += "Body"
        shapes.components[name] = request | {"title": name, "properties": properties, "required": required}
    return {"required": bool(required), "content": {"application/json": {"schema": shapes.reference(name)}}}


def _statuses(operation: Operation) -> list[int]:
    left_out = set() if operation.route.parameters else {405}
    if not (operation.route.parameters or operation.route.has_body or operation.development):
        left_out.add(404)
    if operation.needs is None and not operation.mutates:
        left_out |= {401, 429}
    return [status for status in _FAILURES if status not in left_out]


def _failure(status: int, description: str, shapes: Shapes) -> dict[str, Any]:
    response = {"description": description, "content": {"application/json": {"schema": shapes.reference("Error")}}}
    retry = {"description": "Seconds to wait.", "schema": {"type": "integer"}}
    return response | ({"headers": {"Retry-After": retry}} if status in (429, 503) else {})


def _first_line(text: str | None) -> str:
    return (text or "").partition("\n")[0]
