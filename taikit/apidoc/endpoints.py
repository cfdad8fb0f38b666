"""The operations of a document, with references followed and inherited parts filled in.

A part that is only a remote `$ref` has that text in `remote`, and nothing else.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from taikit.apidoc.nodes import Node
from taikit.apidoc.schema import Schema
from taikit.apidoc.schema_reader import SchemaReader
from taikit.apidoc.security import Security, read_scheme, read_security

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_DEFAULT_STYLES = {"query": "form", "cookie": "form", "path": "simple", "header": "simple", "querystring": "form"}
# The specification has these described elsewhere, and their parameters ignored.
_RESERVED = {"header accept", "header content-type", "header authorization"}
_VARIABLE = re.compile(r"\{([^{}]*)\}")


@dataclass
class Parameter:
    """A parameter or a response header. One that has `content` has its media type as its style."""

    label: str
    schema: Schema
    required: bool = False
    deprecated: bool = False
    style: str = "simple"
    explode: bool = False
    allowances: frozenset[str] = frozenset()
    remote: str | None = None


@dataclass
class Media:
    schema: Schema
    encoding: dict[str, str]


@dataclass
class Payload:
    """A request body or a response."""

    content: dict[str, Media] = field(default_factory=dict)
    headers: dict[str, Parameter] = field(default_factory=dict)
    required: bool = False
    remote: str | None = None


@dataclass
class Endpoint:
    """`route` is `name` with blank path parameters. `outbound` marks a call that the API makes."""

    name: str
    route: str
    outbound: bool
    security: Security
    operation_id: str = ""
    deprecated: bool = False
    servers: frozenset[str] = frozenset()
    parameters: dict[str, Parameter] = field(default_factory=dict)
    body: Payload | None = None
    responses: dict[str, Payload] = field(default_factory=dict)
    callbacks: list["Endpoint"] = field(default_factory=list)
    remote: str | None = None


class EndpointReader:
    """`schemas` collects every schema that an endpoint holds."""

    def __init__(self, root: Node, *, legacy: bool) -> None:
        self.schemas: list[Schema] = []
        self._root = root
        self._reader = SchemaReader(root["components"]["schemas"], legacy=legacy)
        schemes = root["components"]["securitySchemes"].entries()
        self._schemes = {name: read_scheme(node) for name, node in schemes.items()}
        self._security = read_security(root["security"], self._schemes)
        self._anything = Schema()
        self.schemas.append(self._anything)

    def endpoints(self) -> Iterator[Endpoint]:
        for path, item in self._root["paths"].fields().items():
            yield from self._path_item(path, item, outbound=False)
        for name, item in self._root["webhooks"].entries().items():
            yield from self._path_item(f"webhook {name}", item, outbound=True)

    def check_components(self) -> None:
        """A mistake is refused even in a component that no operation uses."""
        components = self._root["components"]
        for node in components["schemas"].entries().values():
            self._reader.read(node)
        for section in ("parameters", "headers"):
            for name, node in components[section].entries().items():
                self._parameter(node.resolve(), name, "simple")
        for section in ("requestBodies", "responses"):
            for node in components[section].entries().values():
                self._payload(node)

    def _path_item(self, path: str, node: Node, *, outbound: bool) -> Iterator[Endpoint]:
        route, variables = (path, []) if outbound else (_VARIABLE.sub("{}", path), _VARIABLE.findall(path))
        # Unlike other references, that of a path item may have fields beside it.
        item = {**node.resolve().fields(), **{k: v for k, v in node.fields().items() if k != "$ref"}}
        if "$ref" in item:
            yield Endpoint(f"* {path}", f"* {route}", outbound, self._security, remote=item["$ref"].text())
        shared = self._parameters(item.get("parameters", node["parameters"]), variables)
        # A variable that no parameter describes is still sent.
        implied = {
            f"path {index}": Parameter(f"path {name}", self._anything, required=True)
            for index, name in enumerate(variables)
        }
        operations = {method.upper(): item[method] for method in _METHODS if method in item}
        operations |= item.get("additionalOperations", node["additionalOperations"]).entries()
        for method, operation in operations.items():
            own_security = operation["security"].present or outbound
            yield Endpoint(
                name=f"{method} {path}",
                route=f"{method} {route}",
                outbound=outbound,
                security=read_security(operation["security"], self._schemes) if own_security else self._security,
                operation_id=operation["operationId"].text(""),
                deprecated=operation["deprecated"].flag(),
                servers=read_servers(operation["servers"]) or read_servers(item.get("servers", node["servers"])),
                parameters=implied | shared | self._parameters(operation["parameters"], variables),
                body=self._payload(operation["requestBody"]) if operation["requestBody"].present else None,
                responses={
                    status.upper().replace("DEFAULT", "default"): self._payload(response)
                    for status, response in operation["responses"].fields().items()
                },
                callbacks=[] if outbound else list(self._callbacks(operation["callbacks"])),
            )

    def _callbacks(self, node: Node) -> Iterator[Endpoint]:
        for reference in node.entries().values():
            callback = reference.resolve()
            if "$ref" in callback:
                name = f"* {callback['$ref'].text()}"
                yield Endpoint(name, name, True, self._security, remote=callback["$ref"].text())
                continue
            for url, item in callback.fields().items():
                yield from self._path_item(url, item, outbound=True)

    def _parameters(self, node: Node, variables: list[str]) -> dict[str, Parameter]:
        """By a key that holds when a path parameter is renamed or a header changes its case."""
        found = {}
        for parameter in map(Node.resolve, node.elements()):
            if "$ref" in parameter:
                label = f"parameter {parameter['$ref'].text()}"
                found[label] = self._parameter(parameter, label, "simple")
                continue
            place, name = parameter["in"].text(), parameter["name"].text()
            if place not in _DEFAULT_STYLES:
                raise parameter["in"].invalid("must be query, header, path or cookie")
            key = f"{place} {name.lower() if place == 'header' else name}"
            read = self._parameter(parameter, f"{place} {name}", _DEFAULT_STYLES[place])
            if place == "path" and name in variables:
                key, read.required = f"path {variables.index(name)}", True
            if key not in _RESERVED:
                found[key] = read
        return found

    def _parameter(self, node: Node, label: str, default_style: str) -> Parameter:
        if "$ref" in node:
            return Parameter(label, Schema(), remote=node["$ref"].text())
        style, schema = node["style"].text(default_style), self._schema(node["schema"])
        for media_type, media in self._content(node["content"]).items():
            style, schema = media_type, media.schema
        return Parameter(
            label=label,
            schema=schema,
            required=node["required"].flag(),
            deprecated=node["deprecated"].flag(),
            style=style,
            explode=node["explode"].flag(style == "form"),
            allowances=frozenset(name for name in ("allowReserved", "allowEmptyValue") if node[name].flag()),
        )

    def _payload(self, node: Node) -> Payload:
        node = node.resolve()
        if "$ref" in node:
            return Payload(remote=node["$ref"].text())
        headers = {
            name.lower(): self._parameter(header.resolve(), f"header {name}", "simple")
            for name, header in node["headers"].entries().items()
            if name.lower() != "content-type"
        }
        return Payload(self._content(node["content"]), headers, node["required"].flag())

    def _content(self, node: Node) -> dict[str, Media]:
        content = {}
        for media_type, reference in node.entries().items():
            media = reference.resolve()
            schema = media["itemSchema"] if "itemSchema" in media else media["schema"]
            encoding = {name: _encoding(part) for name, part in media["encoding"].entries().items()}
            content["".join(media_type.lower().split())] = Media(
                self._schema(media if "$ref" in media else schema),
                {name: text for name, text in encoding.items() if text},
            )
        return content

    def _schema(self, node: Node) -> Schema:
        self.schemas.append(self._reader.read(node))
        return self.schemas[-1]


def read_servers(node: Node) -> frozenset[str]:
    """Each URL, with its variables at their defaults."""
    urls = set()
    for server in node.elements():
        url = server["url"].text()
        for name, variable in server["variables"].entries().items():
            # An unquoted port is a number in YAML.
            url = url.replace(f"{{{name}}}", variable["default"].literal().strip('"'))
        urls.add(url.rstrip("/") or "/")
    return frozenset(urls)


def _encoding(node: Node) -> str:
    keys = ("contentType", "style", "explode", "allowReserved")
    settings = [f"{key}={node[key].literal()}" for key in keys if key in node]
    headers = [
        f"{name.lower()}={header.resolve()['required'].flag()}" for name, header in node["headers"].entries().items()
    ]
    return " ".join(settings + sorted(headers))
