"""Checks Schema Objects and turns them into `Schema` graphs."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from taikit.apidoc.nodes import Node
from taikit.apidoc.schema import KINDS, ONLY_NULL, Bound, Choice, Limits, Notes, Opaque, Schema

_SIZES = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_JUDGED = {
    *("$ref", "type", "nullable", "enum", "const", "required", "properties", "additionalProperties", "items"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "uniqueItems", *_SIZES),
    *("pattern", "format", "default", "readOnly", "writeOnly", "deprecated"),
    *("allOf", "anyOf", "oneOf", "discriminator"),
}
_IGNORED = {
    *("title", "summary", "description", "example", "examples", "externalDocs", "$comment"),
    *("$schema", "$id", "$anchor", "$dynamicAnchor", "$defs", "definitions"),
}
# Keywords that only mean something together are compared together.
_GROUPS = {
    "if": "if/then/else",
    "then": "if/then/else",
    "else": "if/then/else",
    "minContains": "contains",
    "maxContains": "contains",
}
_ACTS_ON = {
    **dict.fromkeys(("not", "if/then/else", "$dynamicRef"), KINDS),
    **dict.fromkeys(("contains", "prefixItems", "additionalItems", "unevaluatedItems"), ("array",)),
    **dict.fromkeys(("patternProperties", "propertyNames", "unevaluatedProperties"), ("object",)),
    **dict.fromkeys(("dependentRequired", "dependentSchemas"), ("object",)),
}
_NOT_NULL = tuple(kind for kind in KINDS if kind != "null")
_HOLDS_SCHEMA = {
    *("not", "if", "then", "else", "contains", "propertyNames", "contentSchema"),
    *("additionalItems", "unevaluatedItems", "unevaluatedProperties"),
}


class SchemaReader:
    """Reads each schema of one document once. `legacy` selects the rules of OpenAPI 3.0."""

    def __init__(self, components: Node, *, legacy: bool) -> None:
        self._components = components
        self._legacy = legacy
        self._known: dict[int, Schema] = {}
        self._pending: list[tuple[Node, Schema]] = []

    def read(self, node: Node) -> Schema:
        # A work list, because a chain of references can be longer than Python's stack.
        schema = self._schema(node)
        while self._pending:
            self._fill(*self._pending.pop())
        return schema

    def _schema(self, node: Node) -> Schema:
        seen = set()
        while self._is_alias(node) and (target := node["$ref"].target()) is not None:
            if id(node.value) in seen:
                raise node.invalid("is a $ref that leads back to itself")
            seen.add(id(node.value))
            node = target
        if id(node.value) not in self._known:
            self._known[id(node.value)] = Schema()
            self._pending.append((node, self._known[id(node.value)]))
        return self._known[id(node.value)]

    def _is_alias(self, node: Node) -> bool:
        if isinstance(node.value, bool) or "$ref" not in node:
            return False
        # OpenAPI 3.0 ignores whatever stands beside a $ref.
        return self._legacy or node.fields().keys() - _IGNORED == {"$ref"}

    def _fill(self, node: Node, schema: Schema) -> None:
        if isinstance(node.value, bool):
            schema.limits = Limits(types=None if node.value else frozenset())
            return
        if "$ref" in node:
            if target := node["$ref"].target():
                schema.all_of.append(self._schema(target))
            else:
                schema.opaque.append(Opaque("a remote $ref", KINDS, node["$ref"].text()))
            if self._legacy:
                return
        if self._legacy and node["nullable"].flag() and any(k in node for k in ("allOf", "anyOf", "oneOf")):
            # 3.0 has no other way to write "that component or null", so this is what authors mean.
            inner = Schema()
            schema.choices.append(Choice([inner, Schema(Limits(types=ONLY_NULL))]))
            schema = inner
        schema.limits = self._limits(node)
        schema.notes = Notes(
            default=node["default"].literal() if node["default"].present else None,
            read_only=node["readOnly"].flag(),
            write_only=node["writeOnly"].flag(),
            deprecated=node["deprecated"].flag(),
        )
        self._link(node, schema)

    def _link(self, node: Node, schema: Schema) -> None:
        schema.properties = {name: self._schema(part) for name, part in node["properties"].entries().items()}
        if node["additionalProperties"].present:
            schema.additional = self._schema(node["additionalProperties"])
        if node["items"].present and not isinstance(node["items"].value, list):
            schema.items = self._schema(node["items"])
        schema.all_of += [self._schema(part) for part in node["allOf"].elements()]
        if node["discriminator"].present:
            schema.discriminator = node["discriminator"]["propertyName"].text()
            schema.mapping = self._mapping(node)
        for keyword in ("anyOf", "oneOf"):
            if branches := [self._schema(part) for part in node[keyword].elements()]:
                # A discriminator picks one branch, however much the branches overlap.
                schema.choices.append(Choice(branches, keyword == "oneOf" and schema.discriminator is None))
        schema.opaque += self._opaque(node)

    def _limits(self, node: Node) -> Limits:
        values = None
        if node["enum"].present:
            values = frozenset(value.literal() for value in node["enum"].elements())
        if "const" in node:
            constant = frozenset({node["const"].literal()})
            values = constant if values is None else values & constant
        step = node["multipleOf"].number() if node["multipleOf"].present else None
        if step is not None and step <= 0:
            raise node["multipleOf"].invalid("must be greater than 0")
        limits = Limits(
            types=_types(node["type"]),
            values=values,
            bounds=frozenset(_bounds(node)),
            multiple_of=step,
            unique=node["uniqueItems"].flag(),
            pattern=node["pattern"].text("") or None,
            format=node["format"].text("") or None,
            required=frozenset(name.text() for name in node["required"].elements()),
        )
        if self._legacy and limits.types and node["nullable"].flag():
            return replace(limits, types=limits.types | {"null"})
        return limits

    def _mapping(self, node: Node) -> dict[str, Schema]:
        """The schema for each value of the discriminator. An unmapped schema goes by its name."""
        mapping = {}
        for value, reference in node["discriminator"]["mapping"].entries().items():
            name = reference.text()
            target = self._components[name] if name in self._components else reference.target()
            remote = Opaque("a remote $ref", KINDS, name)
            mapping[value] = self._schema(target) if target else Schema(opaque=[remote])
        branches = [*node["oneOf"].elements(), *node["anyOf"].elements()]
        named = {
            branch["$ref"].text().rpartition("/")[2]: branch
            for branch in branches
            if isinstance(branch.value, dict) and "$ref" in branch
        }
        mapped = set(mapping.values())
        for name, part in (named if branches else self._heirs.get(id(node.value), {})).items():
            if (schema := self._schema(part)) not in mapped:
                mapping.setdefault(name, schema)
        return mapping

    @cached_property
    def _heirs(self) -> dict[int, dict[str, Node]]:
        """The components that extend each schema through `allOf`."""
        heirs: dict[int, dict[str, Node]] = defaultdict(dict)
        for name, component in self._components.entries().items():
            for part in component["allOf"].elements() if isinstance(component.value, dict) else ():
                if isinstance(part.value, dict):
                    heirs[id(part.resolve().value)][name] = component
        return heirs

    def _opaque(self, node: Node) -> Iterator[Opaque]:
        groups: dict[str, list[tuple[str, list[Node]]]] = defaultdict(list)
        for keyword, part in sorted(node.fields().items()):
            if keyword == "items" and isinstance(part.value, list):
                keyword = "prefixItems"
            if keyword not in _JUDGED and keyword not in _IGNORED:
                text, parts = _take_apart(keyword, part)
                groups[_GROUPS.get(keyword, keyword)].append((f"{keyword}={text}", parts))
        for name, members in groups.items():
            schemas = tuple(self._schema(part) for _, parts in members for part in parts)
            yield Opaque(name, _ACTS_ON.get(name, _NOT_NULL), " ".join(text for text, _ in members), schemas)


def _take_apart(keyword: str, node: Node) -> tuple[str, list[Node]]:
    """A keyword's plain content and its subschemas, whose references still have to be followed."""
    if keyword in _HOLDS_SCHEMA:
        return "", [node]
    if keyword == "prefixItems":
        return "", node.elements()
    if keyword in ("patternProperties", "dependentSchemas"):
        entries = node.entries()
        return repr(sorted(entries)), [entries[key] for key in sorted(entries)]
    return node.literal(), []


def _types(node: Node) -> frozenset[str] | None:
    if not node.present:
        return None
    # YAML reads the unquoted name in `[string, null]` as a null.
    names = frozenset(part.text("null") for part in (node.elements() if isinstance(node.value, list) else [node]))
    if not names <= {*KINDS, "integer"}:
        raise node.invalid(f"must name JSON types: {', '.join(KINDS)} or integer")
    return names


def _bounds(node: Node) -> Iterator[tuple[str, Bound]]:
    for name, strict_name, sign in (("minimum", "exclusiveMinimum", 1), ("maximum", "exclusiveMaximum", -1)):
        strict = node[strict_name]
        found = [Bound(sign * node[name].number(), strict.value is True)] if node[name].present else []
        if strict.present and not isinstance(strict.value, bool):
            found.append(Bound(sign * strict.number(), True))
        if found:
            yield name, max(found)
    for name in _SIZES:
        if name in node and node[name].present:
            size = node[name].number()
            if name.startswith("max"):
                yield name, Bound(-size)
            elif size > 0:
                yield name, Bound(size)
