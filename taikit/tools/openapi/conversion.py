"""Schemas of any dialect as valid JSON Schema 2020-12 that stands alone.

What cannot be carried over is left out, so the result may accept more than its source and never less.
"""

import re
from collections.abc import Iterator
from typing import Any, Literal

from taikit.apidoc.nodes import File, Node
from taikit.tools.definition import Schema
from taikit.tools.openapi import dialects
from taikit.tools.openapi.dialects import ANNOTATIONS, ASSERTIONS, DATED, STRICT
from taikit.tools.openapi.references import Located, References, mapping, sequence

DEFS = "#/$defs/"

Names = frozenset[str]
Uses = set[str]
"""The definitions that a schema refers to, and `_LOSS` if part of it was left out."""

_LOSS = ""
_NONE: Names = frozenset()
_BRANCHES = ("allOf", "anyOf", "oneOf")
_REMAINDERS = ("additionalProperties", "unevaluatedProperties", "unevaluatedItems", "items")
_ONE = frozenset({*_REMAINDERS, "contains", "propertyNames", "not", "if", "then", "else"})
_LISTS = frozenset({*_BRANCHES, "prefixItems"})
_MAPS = frozenset({"properties", "patternProperties", "dependentSchemas"})
_APPLICATORS = _ONE | _LISTS | _MAPS | {"$ref"}
_SAME_VALUE = frozenset({*_BRANCHES, "then", "else", "$ref", "properties"})
_BESIDE_REF = frozenset({*ANNOTATIONS, "$ref", "nullable", "x-nullable"})


class Converter:
    """Converts each definition once, and shares it among the results, which are therefore not to be changed.

    Properties marked with `omit` are left out. In a `legacy` dialect, rules beside a `$ref` have no effect.
    """

    def __init__(self, references: References, omit: Literal["readOnly", "writeOnly"] | None, *, legacy: bool) -> None:
        self._references = references
        self._omit = omit
        self._legacy = legacy
        self._names: dict[tuple[int, Names], str] = {}
        self._definitions: dict[str, Schema] = {}
        self._uses: dict[str, Uses] = {_LOSS: set()}
        self._waiting: list[tuple[str, Node, Names]] = []
        self._strict: list[tuple[Schema, str, Uses]] = []
        self._omitted: dict[int, tuple[Schema, Names]] = {}
        self._reached: dict[Names, tuple[dict[str, Schema], bool]] = {}

    def convert(self, value: Any, file: File, uses: Uses, omitted: Names = _NONE) -> Schema:
        """`omitted` names the properties that another schema for the same value leaves out."""
        if not isinstance(value, dict):
            if not isinstance(value, bool):
                uses.add(_LOSS)
            return {"not": {}} if value is False else {}
        if self._omit and ("properties" in value or "allOf" in value or ("$ref" in value and len(value) > 1)):
            omitted |= self._omitted_by(value, file)
        if self._legacy and "$ref" in value and len(value) > 1:
            value = {key: item for key, item in value.items() if key in _BESIDE_REF}
        if not DATED.isdisjoint(value):
            value = dialects.modernized(value)
        schema = self._keywords(value, file, uses, omitted)
        if omitted and not omitted.isdisjoint(schema.get("required", ())):
            schema["required"] = [name for name in schema["required"] if name not in omitted]
            uses.add(_LOSS)
        if self._omit == "readOnly" and dialects.holds_bytes(value):
            schema = dialects.as_base64(schema)
        if value.get("nullable") is True or value.get("x-nullable") is True:
            return dialects.or_null(schema)
        return schema

    def standalone(self, schema: Schema, uses: Uses) -> Schema:
        """The schema, with the definitions that it reaches."""
        self._finish()
        definitions = self._reach(uses)[0] if uses else None
        return {**schema, "$defs": definitions} if definitions else schema

    def parts(self, schema: Schema) -> Iterator[Schema]:
        """A converted schema, and all those that it applies to the same value."""
        self._finish()
        waiting, seen = [schema], set()
        for part in waiting:
            if id(part) not in seen:
                seen.add(id(part))
                yield part
                waiting += [branch for keyword in _BRANCHES for branch in part.get(keyword, ())]
                if "$ref" in part:
                    waiting.append(self._definitions[part["$ref"].removeprefix(DEFS)])

    def _keywords(self, value: Schema, file: File, uses: Uses, omitted: Names) -> Schema:
        schema: Schema = {}
        strict = not STRICT.isdisjoint(value)
        own: Uses = set() if strict else uses
        for key, item in value.items():
            if key in ANNOTATIONS:
                if isinstance(item, ANNOTATIONS[key]):
                    schema[key] = item
            elif key in ASSERTIONS and ASSERTIONS[key](item):
                schema[key] = item
            elif key in _APPLICATORS:
                applied = self._applied(key, item, file, own, omitted if key in _SAME_VALUE else _NONE)
                if applied is None:
                    own.add(_LOSS)
                else:
                    schema[key] = applied
            elif key in ASSERTIONS:
                own.add(_LOSS)
        if "pattern" in value or "patternProperties" in value:
            _excuse_patterns(value, schema, own)
        if strict:
            uses |= own
            # A discriminator picks among choices that may overlap.
            picked = {_LOSS} if "discriminator" in value else own
            self._strict += [(schema, key, picked) for key in sorted(STRICT.intersection(schema))]
        return schema

    def _applied(self, key: str, item: Any, file: File, uses: Uses, omitted: Names) -> Any:
        if key == "$ref":
            target = self._references.target(item, file) if isinstance(item, str) else None
            return target and self._refer(target, uses, omitted)
        if key in _ONE:
            return item if key in _REMAINDERS and isinstance(item, bool) else self.convert(item, file, uses, omitted)
        if key in _LISTS:
            return [self.convert(each, file, uses, omitted) for each in sequence(item)] or None
        if not isinstance(item, dict):
            return None
        if omitted and not omitted.isdisjoint(item):
            uses.add(_LOSS)
        return {name: self.convert(each, file, uses) for name, each in item.items() if name not in omitted}

    def _refer(self, target: Node, uses: Uses, omitted: Names) -> str:
        if omitted and isinstance(target.value, dict):
            # A definition gets a variant only if it mentions a property that is left out from outside it.
            named: set[str] = set()
            for part, _ in self._merged(target.value, target.file, _BRANCHES):
                named.update(mapping(part.get("properties")), map(str, sequence(part.get("required"))))
            omitted = (omitted & named) - self._omitted_by(target.value, target.file)
        key = id(target.value), omitted
        name = self._names.get(key)
        if name is None:
            last = (target.pointer or target.file.name.partition("?")[0]).rpartition("/")[2]
            is_root = not target.pointer and target.file is self._references.root
            stem = "root" if is_root else re.sub(r"[^A-Za-z0-9_.-]", "_", last) or "schema"
            name = self._names[key] = unique("_without_".join([stem, *sorted(map(_plain, omitted))]), self._uses)
            self._uses[name], self._definitions[name] = set(), {}
            self._waiting.append((name, target, omitted))
        uses.add(name)
        return DEFS + name

    def _finish(self) -> None:
        # Definitions wait their turn, since a chain of references can be longer than the stack allows.
        while self._waiting:
            name, target, omitted = self._waiting.pop()
            self._definitions[name] = self.convert(target.value, target.file, self._uses[name], omitted)
        while self._strict:
            schema, keyword, uses = self._strict.pop()
            if self._reach(uses)[1]:
                dialects.loosen(schema, keyword)

    def _reach(self, uses: Uses) -> tuple[dict[str, Schema], bool]:
        """The definitions reached, and whether anything was lost on the way."""
        key = frozenset(uses)
        if key not in self._reached:
            found, fresh = set(uses), uses
            while fresh:
                fresh = {name for used in fresh for name in self._uses[used]} - found
                found |= fresh
            self._reached[key] = {name: self._definitions[name] for name in sorted(found - {_LOSS})}, _LOSS in found
        return self._reached[key]

    def _omitted_by(self, value: Schema, file: File) -> Names:
        if id(value) not in self._omitted:
            names = frozenset(
                name
                for part, origin in self._merged(value, file)
                for name, each in mapping(part.get("properties")).items()
                if isinstance(each, dict) and self._is_marked(each, origin)
            )
            # The value is kept, so that its id is not used again.
            self._omitted[id(value)] = value, names
        return self._omitted[id(value)][1]

    def _is_marked(self, value: Schema, file: File) -> bool:
        parts = self._merged(value, file) if "$ref" in value or "allOf" in value else ((value, file),)
        for part, _ in parts:
            if self._omit in part:
                return part[self._omit] is True
        return False

    def _merged(self, value: Schema, file: File, keywords: tuple[str, ...] = ("allOf",)) -> Iterator[Located]:
        waiting: list[tuple[Any, File]] = [(value, file)]
        seen = set()
        for part, origin in waiting:
            if isinstance(part, dict) and id(part) not in seen:
                seen.add(id(part))
                yield part, origin
                for keyword in keywords:
                    if keyword in part:
                        waiting += [(each, origin) for each in sequence(part[keyword])]
                if isinstance(part.get("$ref"), str) and (target := self._references.target(part["$ref"], origin)):
                    waiting.append((target.value, target.file))


def unique(name: str, taken: dict[str, Any]) -> str:
    candidate, count = name, 1
    while candidate in taken:
        count += 1
        candidate = f"{name}_{count}"
    return candidate


def _plain(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def _excuse_patterns(value: Schema, schema: Schema, uses: Uses) -> None:
    if isinstance(value.get("pattern"), str) and "pattern" not in schema:
        dialects.noted(schema, f"Matches the pattern {value['pattern']}")
    patterns = schema.get("patternProperties", {})
    # jsonschema also compiles them as one, to tell which properties are additional.
    if not all(map(dialects.compiles, [*patterns, "|".join(patterns)])):
        schema["patternProperties"] = {key: each for key, each in patterns.items() if dialects.compiles(key)}
        schema.pop("additionalProperties", None)
        uses.add(_LOSS)
