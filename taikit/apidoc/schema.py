"""A schema as a graph with no references left in it, the same for OpenAPI 3.0 and 3.1."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

KINDS = ("object", "array", "string", "number", "boolean", "null")
ONLY_NULL = frozenset({"null"})


class Bound(NamedTuple):
    """An upper bound is stored negated, so that the greater of two bounds is always the tighter."""

    value: Fraction
    exclusive: bool = False


@dataclass(frozen=True)
class Limits:
    """What a schema says without the help of another schema. Values are canonical JSON text."""

    types: frozenset[str] | None = None
    values: frozenset[str] | None = None
    bounds: frozenset[tuple[str, Bound]] = frozenset()
    multiple_of: Fraction | None = None
    unique: bool = False
    pattern: str | None = None
    format: str | None = None
    required: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Notes:
    """Annotations that clients act on."""

    default: str | None = None
    read_only: bool = False
    write_only: bool = False
    deprecated: bool = False


class Opaque(NamedTuple):
    """Keywords that are only compared for equality, and the kinds of value that they act on."""

    name: str
    kinds: tuple[str, ...]
    text: str
    schemas: tuple[Schema, ...] = ()


@dataclass(eq=False)
class Choice:
    branches: list[Schema]
    exclusive: bool = False


@dataclass(eq=False, repr=False)
class Schema:
    limits: Limits = Limits()
    notes: Notes = Notes()
    properties: dict[str, Schema] = field(default_factory=dict)
    additional: Schema | None = None
    items: Schema | None = None
    all_of: list[Schema] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    opaque: list[Opaque] = field(default_factory=list)
    discriminator: str | None = None
    mapping: dict[str, Schema] = field(default_factory=dict)

    @cached_property
    def constrains(self) -> bool:
        """Whether it limits a value by itself, apart from the schemas that it combines."""
        return bool(self.properties or self.additional or self.items or self.opaque or self.limits != Limits())

    def edges(self) -> Iterator[tuple[Hashable, Schema]]:
        """Each subschema with its role. Those whose order means nothing share a role."""
        yield from ((("property", name), schema) for name, schema in self.properties.items())
        yield from ((("mapping", value), schema) for value, schema in self.mapping.items())
        yield from (("allOf", schema) for schema in self.all_of)
        for index, choice in enumerate(self.choices):
            yield from ((("choice", index, choice.exclusive), schema) for schema in choice.branches)
        for opaque in self.opaque:
            yield from (((opaque.name, index), schema) for index, schema in enumerate(opaque.schemas))
        if self.additional:
            yield "additional", self.additional
        if self.items:
            yield "items", self.items


# Schemas that all apply to one value. With none, any value will do.
Term = tuple[Schema, ...]


def closure(schemas: Iterable[Schema]) -> Term:
    """The schemas, and all that they bring in through `allOf`."""
    found = list(dict.fromkeys(schemas))
    seen = set(found)
    for schema in found:
        for part in schema.all_of:
            if part not in seen:
                seen.add(part)
                found.append(part)
    return tuple(found)


def notes_of(term: Term) -> Notes:
    """The annotations of a value, looking through `allOf` and through "this or null"."""
    found = list(closure(term))
    for schema in found:
        for choice in schema.choices:
            real = [branch for branch in choice.branches if branch.limits.types != ONLY_NULL]
            if len(real) == 1:
                found += [part for part in closure(real) if part not in found]
    notes = [schema.notes for schema in found]
    return Notes(
        default=next((note.default for note in notes if note.default is not None), None),
        read_only=any(note.read_only for note in notes),
        write_only=any(note.write_only for note in notes),
        deprecated=any(note.deprecated for note in notes),
    )
