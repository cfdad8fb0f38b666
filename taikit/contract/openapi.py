"""The OpenAPI document."""

from typing import Any

from taikit import schemas
from taikit.contract import features
from taikit.contract.features import Package
from taikit.contract.shapes import Error, Schema, Shapes, meant
from taikit.core.caller import LOGIN_COOKIE
from taikit.core.operation import EVENTS, FORM, HTML, JSON, Operation, Protocol
from taikit.core.placing import placing_of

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
    501: ("NotImplemented", "An optional package is not installed, or a setting that this needs is not made."),
    502: ("Upstream", "A source or a provider did not answer as it should."),
    503: ("Unavailable", "The database cannot be used, the settings are being reloaded, or too many streams are open."),
}
_PROTOCOL_FAILURES: dict[Protocol | None, tuple[str, str, list[str]]] = {
    "mcp": ("RpcFailure", "A JSON-RPC error. With 401, WWW-Authenticate names the resource's metadata.", [JSON]),
    "oauth": ("OAuthFailure", "OAuth's `error` and `error_description`.", [JSON]),
    "ingest": ("Rejection", "`status` is `rejected`, and `error` says why.", [JSON]),
    "page": ("PageFailure", "A page for a browser, and otherwise `error` and `error_description`.", [HTML, JSON]),
}


def document(package: Package | None = None) -> dict[str, Any]:
    """By default, taikit's own."""
    package = package or features.core()
    operations = package.operations
    shapes = Shapes(operations, schemas.COMPONENTS)
    paths: dict[str, dict[str, Any]] = {}
    for operation in operations:
        paths.setdefault(operation.route.template, {})[operation.route.method.lower()] = _entry(operation, shapes)
    responses = {name: _failure(status, description, shapes) for status, (name, description) in _FAILURES.items()}
    for name, description, media_types in _PROTOCOL_FAILURES.values():
        responses[name] = {"description": description, "content": {each: {"schema": {}} for each in media_types}}
    return {
        "openapi": "3.1.0",
        "info": {"title": package.title, "version": package.version, "description": package.description},
        "servers": [{"url": "/"}],
        "security": [{"apiKey": []}, {"bearer": []}, {"login": []}],
        "paths": dict(sorted(paths.items())),
        "components": {
            # A request that travels in the path and query is no component.
            "schemas": schemas.reachable([paths, responses], shapes.components, schemas.COMPONENTS),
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
    request = shapes.components[shapes.name_of(operation.request)]
    placing = placing_of(operation)
    rest = {name: schema for name, schema in request["properties"].items() if name in placing.fields}
    parameters = [_parameter(name, "path", request, spans=spans) for name, spans in route.parameters.items()]
    if not route.has_body or placing.body:
        parameters += [_parameter(name, "query", request) for name in rest]
    parameters += [
        _parameter(name, "header", request) | {"name": header}
        for name, header in placing.headers.items()
        if "*" not in header and header not in ("Accept", "Authorization", "Content-Type")
    ]
    reply = {operation.media_type or JSON: {"schema": shapes.envelope(operation)}}
    entry = {
        "operationId": operation.name,
        "tags": [operation.name.partition(".")[0]],
        "summary": text.summary,
        "description": text.description,
        "parameters": parameters,
        "requestBody": _body(operation, request, rest, shapes) if route.has_body else None,
        "responses": {
            str(operation.status): {"description": "It was done."}
            | ({} if operation.status == 204 else {"content": reply})
        }
        | _other_replies(operation),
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
        "required": place == "path" or name in request["required"],
        "schema": meant(schema),
    }
    return parameter | ({"x-tai42-converter": "path"} if spans else {})


def _body(operation: Operation, request: Schema, properties: Schema, shapes: Shapes) -> dict[str, Any] | None:
    name, placing = shapes.name_of(operation.request), placing_of(operation)
    if placing.body:
        description = request["properties"][placing.body]["description"]
        return {"required": True, "description": description, "content": {placing.media_type: {"schema": {}}}}
    if not properties:
        return None
    required = [field for field in request["required"] if field in properties]
    if len(properties) < len(request["properties"]):
        name += "Body"
        shapes.components[name] = request | {"title": name, "properties": properties, "required": required}
    media_type = FORM if operation.protocol else JSON
    return {"required": bool(required), "content": {media_type: {"schema": shapes.reference(name)}}}


def _other_replies(operation: Operation) -> dict[str, Any]:
    replies: dict[str, Any] = {"3XX": {"description": "The browser is sent on."}} if operation.redirects else {}
    if operation.media_type == EVENTS and not operation.mutates:
        replies["204"] = {"description": "There is nothing to stream."}
    if operation.protocol == "mcp":
        streamed = {EVENTS: {"schema": {"type": "string"}}}
        reply = {"description": "The reply, after any progress.", "content": {JSON: {"schema": {}}} | streamed}
        replies |= {"200": reply, "202": {"description": "A notification was taken."}}
    if operation.protocol in _PROTOCOL_FAILURES:
        return replies | {"default": {"$ref": f"#/components/responses/{_PROTOCOL_FAILURES[operation.protocol][0]}"}}
    return replies | {str(at): {"$ref": f"#/components/responses/{_FAILURES[at][0]}"} for at in _statuses(operation)}


def _statuses(operation: Operation) -> list[int]:
    left_out = set() if operation.route.parameters else {405}
    if not (operation.route.parameters or operation.route.has_body or operation.development):
        left_out.add(404)
    if operation.needs is None and not operation.mutates:
        left_out |= {401, 429}
    return [status for status in _FAILURES if status not in left_out]


def _failure(status: int, description: str, shapes: Shapes) -> dict[str, Any]:
    response = {
        "description": description,
        "content": {"application/json": {"schema": shapes.reference(shapes.name_of(Error))}},
    }
    retry = {"description": "Seconds to wait.", "schema": {"type": "integer"}}
    return response | ({"headers": {"Retry-After": retry}} if status in (429, 503) else {})
