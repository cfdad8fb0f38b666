"""The JSON Schema of every request and reply, shared by the OpenAPI document and the bundle."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType

from taikit.contract.features import is_paged
from taikit.core.errors import CODES
from taikit.core.fields import About
from taikit.core.operation import EVENTS, Operation

Schema = dict[str, Any]


class FieldFault(Struct):
    """A field that was refused. Its value is never repeated."""

    path: Annotated[str, About("Names and indexes joined by dots; empty for the body as a whole.")]
    type: Annotated[str, About("The JSON Schema keyword that it breaks, or value, format or jq.")]


class Error(Struct):
    """Every failure."""

    error: Annotated[str, About("What went wrong, and the fix.")]
    code: Literal[tuple(CODES)]  # type: ignore[valid-type]
    fields: Annotated[list[FieldFault], About("With status 422.")] | UnsetType = UNSET
    dependents: Annotated[list[str], About("With status 409: the typed ids of what relies on it.")] | UnsetType = UNSET
    error_id: Annotated[str, About("With status 500: the id of the traceback in the log.")] | UnsetType = UNSET
    reloading: Annotated[bool, About("With status 503: retry after Retry-After.")] | UnsetType = UNSET


def meant(schema: Schema) -> Schema:
    """A field's schema as text gives it: never null, and for an id that may be a number or a string, the string."""
    choices: list[Schema] = schema.get("anyOf", [schema])
    return next((choice for choice in choices if choice.get("type") == "string"), choices[0])


class Shapes:
    def __init__(self, operations: list[Operation], prefix: str) -> None:
        self._prefix = prefix
        replies = [operation.response for operation in operations if operation.media_type is None]
        types = [Error, *(operation.request for operation in operations), *replies]
        roots, components = msgspec.json.schema_components(types, ref_template=prefix + "{name}")
        self._roots = dict(zip(types, roots, strict=True))
        self.components: dict[str, Schema] = dict(sorted(components.items()))

    def name_of(self, kind: type) -> str:
        """It is the class's own, unless two classes have that."""
        return str(self._roots[kind]["$ref"]).removeprefix(self._prefix)

    def reference(self, name: str) -> Schema:
        return {"$ref": self._prefix + name}

    def envelope(self, operation: Operation) -> Schema:
        if operation.media_type == EVENTS:
            return {"description": "Each event's data is a JSON object, and the last one's is [DONE]."}
        if operation.media_type is not None:
            return {"type": "object" if operation.media_type.endswith("json") else "string"}
        reply = self._roots[operation.response]
        if is_paged(operation):
            return reply
        return {"type": "object", "properties": {"data": reply}, "required": ["data"]}
