"""One operation of a document, as the draft of a tool."""

import re
from typing import Any

import msgspec

from taikit.apidoc.nodes import File
from taikit.core.errors import Invalid
from taikit.core.operation import essence
from taikit.tools.definition import Draft, Risk, Schema
from taikit.tools.openapi.binding import VARIABLE, Binding, Body, is_json
from taikit.tools.openapi.bodies import JSON, read_body, read_form
from taikit.tools.openapi.conversion import Converter, Uses
from taikit.tools.openapi.dialects import BASE64, noted
from taikit.tools.openapi.parameters import DEFAULT_STYLES, argument_names, may_be_sent, read_parameter
from taikit.tools.openapi.references import Located, References, mapping, sequence, text

Parameters = dict[tuple[str, str], Located]
"""Parameters by place and name."""

_RISKS: dict[str, Risk] = {"GET": "read", "HEAD": "read", "QUERY": "read", "DELETE": "destructive"}
_WORD = re.compile(r"[A-Za-z0-9]+")
_MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+(;[ -~]*)?", re.ASCII)


class OperationReader:
    """`supplied` holds the place and name of each parameter that carries a credential."""

    def __init__(self, references: References, version: str, supplied: set[tuple[str, str]]) -> None:
        self._references = references
        self._document: dict[str, Any] = references.root.data
        self._swagger = version == "2.0"
        self._supplied = {_identity(place, name) for place, name in supplied}
        self._supplied_names = sorted({name for place, name in supplied if place != "header"})
        legacy = version in ("2.0", "3.0")
        self._inputs = Converter(references, "readOnly", legacy=legacy)
        self._outputs = Converter(references, "writeOnly", legacy=legacy)

    def parameters(self, values: Any, file: File) -> Parameters:
        declared = {}
        for value in sequence(values):
            parameter, origin = self._references.resolve(value, file)
            if "$ref" in parameter:
                continue
            place, name = text(parameter.get("in")), text(parameter.get("name"))
            if place == "body":
                declared[place, ""] = parameter, origin
            elif not name or (place not in DEFAULT_STYLES and place != "formData"):
                raise Invalid("a parameter has no name, or is not in the path, query, a header or a cookie")
            elif (key := _identity(place, name)) not in self._supplied and (place != "header" or may_be_sent(name)):
                declared[key] = parameter, origin
        return declared

    def draft(self, method: str, path: str, operation: dict[str, Any], file: File, shared: Parameters) -> Draft:
        """Raises `Invalid` with the reason why the operation cannot be a tool."""
        binding = Binding(method, _template(path))
        declared = shared | self.parameters(operation.get("parameters"), file)
        uses: Uses = set()
        properties, required = self._arguments(binding, declared, uses)
        if found := self._body(operation, file, declared, uses):
            (binding.body, schema), about = found
            properties["body"] = _described(schema, about)
            if about.get("required") is True:
                required.append("body")
        inputs = {"type": "object", "properties": properties, "additionalProperties": False}
        if required:
            inputs["required"] = required
        binding.accept, outputs = self._reply(operation, file)
        paragraphs = dict.fromkeys((text(operation.get("summary")), text(operation.get("description"))))
        return Draft(
            key=f"{method} {VARIABLE.sub('{}', path)}",
            name=text(operation.get("operationId")) or "_".join([method.lower(), *_WORD.findall(path)]),
            description="\n\n".join(filter(None, paragraphs)) or f"{method} {path}",
            input_schema=self._inputs.standalone(inputs, uses),
            output_schema=outputs,
            risk=_RISKS.get(method, "write"),
            binding=msgspec.to_builtins(binding),
        )

    def _arguments(self, binding: Binding, declared: Parameters, uses: Uses) -> tuple[dict[str, Schema], list[str]]:
        # The template decides which path parameters there are, whatever is declared.
        sent: Parameters = {}
        for name in VARIABLE.findall(binding.path):
            implied = {"name": name, "schema": {"type": ["string", "integer"]}}, self._references.root
            sent["path", name] = declared.get(("path", name), implied)
        for (place, _), located in declared.items():
            if place in ("query", "header", "cookie"):
                sent[place, text(located[0]["name"])] = located
        names = argument_names(list(sent))
        properties, required = {}, []
        for (place, name), (parameter, file) in sent.items():
            argument = names[place, name]
            binding.parameters[argument], schema = read_parameter(parameter, place, name, swagger=self._swagger)
            properties[argument] = _described(self._inputs.convert(schema, file, uses), parameter)
            if place == "path" or parameter.get("required") is True:
                required.append(argument)
            if place in ("query", "cookie"):
                binding.supplied = self._supplied_names
        return properties, required

    def _body(
        self, operation: dict[str, Any], file: File, declared: Parameters, uses: Uses
    ) -> tuple[tuple[Body, Schema], dict[str, Any]] | None:
        """The body and its schema, and the object that describes it and says if it is required."""
        if not self._swagger:
            about, file = self._references.resolve(operation.get("requestBody"), file)
            if not about.get("content") and "$ref" not in about:
                return None
            return read_body(mapping(about.get("content")), file, self._inputs, uses), about
        consumes = self._media_types(operation, "consumes")
        if ("body", "") in declared:
            about, file = declared["body", ""]
            return read_body(dict.fromkeys(consumes, about), file, self._inputs, uses), about
        if form := {name: located for (place, name), located in declared.items() if place == "formData"}:
            body, schema = read_form(form, consumes, self._inputs, uses)
            return (body, schema), {"required": "required" in schema}
        return None

    def _reply(self, operation: dict[str, Any], file: File) -> tuple[str | None, Schema | None]:
        """The media type and the schema of the first 2xx reply in JSON."""
        responses = mapping(operation.get("responses"))
        for status in sorted(status for status in responses if status.startswith("2")):
            response, origin = self._references.resolve(responses[status], file)
            content = mapping(response.get("content"))
            if self._swagger and mapping(response.get("schema")).get("type") != "file" and "schema" in response:
                content = dict.fromkeys(self._media_types(operation, "produces"), response)
            offered = JSON if JSON in content else next(filter(_may_be_json, content), None)
            if offered is not None:
                accept = offered if _MEDIA_TYPE.fullmatch(offered) else None
                media = mapping(content[offered])
                if "schema" not in media:
                    return accept, None
                uses: Uses = set()
                return accept, self._outputs.standalone(self._outputs.convert(media["schema"], origin, uses), uses)
        return None, None

    def _media_types(self, operation: dict[str, Any], field: str) -> list[str]:
        return [text(each) for each in sequence(operation.get(field, self._document.get(field)))] or [JSON]


def _identity(place: str, name: str) -> tuple[str, str]:
    return place, name.lower() if place == "header" else name


def _may_be_json(media_type: str) -> bool:
    return is_json(media_type) or essence(media_type) == "*/*"


def _template(path: str) -> str:
    # Some documents tell operations on one path apart by a fragment or a query.
    route, _, query = path.partition("#")[0].partition("?")
    if "/." in f"/{route}" and {".", ".."} & set(route.split("/")):
        raise Invalid("its path has a . or .. segment")
    fixed = query and "&".join(pair for pair in query.split("&") if "{" not in pair)
    return f"/{route.removeprefix('/')}{'?' if fixed else ''}{fixed}"


def _described(schema: Schema, about: dict[str, Any]) -> Schema:
    if description := text(about.get("description")):
        schema["description"] = description
        if schema.get("format") == "binary":
            noted(schema, BASE64)
    return schema
