"""What several schemas together demand of one kind of value: `allOf`, merged."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce

from taikit.apidoc.schema import Bound, Opaque, Term

_BOUNDS = {
    "number": ("minimum", "maximum"),
    "string": ("minLength", "maxLength"),
    "array": ("minItems", "maxItems"),
    "object": ("minProperties", "maxProperties"),
}
_KIND_BY_FIRST_CHARACTER = {"{": "object", "[": "array", '"': "string", "t": "boolean", "f": "boolean", "n": "null"}
_ALL_VALUES = {"null": frozenset({"null"}), "boolean": frozenset({"true", "false"})}


@dataclass(eq=False)
class Shape:
    """Holds only the keywords that act on its kind. A value must match none of its `rivals`."""

    kind: str
    integer: bool = False
    values: frozenset[str] | None = None
    bounds: dict[str, Bound] = field(default_factory=dict)
    multiple_of: Fraction | None = None
    unique: bool = False
    patterns: frozenset[str] = frozenset()
    formats: frozenset[str] = frozenset()
    required: frozenset[str] = frozenset()
    properties: dict[str, Term] = field(default_factory=dict)
    additional: Term = ()
    items: Term = ()
    opaque: tuple[Opaque, ...] = ()
    rivals: Term = ()


def merge(schemas: Term, kind: str) -> Shape | None:
    """None if the schemas allow no value of this kind."""
    shape = Shape(kind)
    for schema in schemas:
        types = schema.limits.types
        if types is not None and kind not in types:
            if kind != "number" or "integer" not in types:
                return None
            shape.integer = True
    if not _merge_values(shape, schemas):
        return None
    for schema in schemas:
        for name, bound in schema.limits.bounds:
            if name in _BOUNDS.get(kind, ()):
                shape.bounds[name] = max(bound, shape.bounds.get(name, bound))
    shape.opaque = tuple(opaque for schema in schemas for opaque in schema.opaque if kind in opaque.kinds)
    if kind == "object":
        _merge_object(shape, schemas)
    elif kind == "array":
        shape.unique = any(schema.limits.unique for schema in schemas)
        shape.items = tuple(schema.items for schema in schemas if schema.items)
    elif kind in ("string", "number"):
        _merge_scalar(shape, schemas)
    return shape


def _merge_values(shape: Shape, schemas: Term) -> bool:
    lists = [schema.limits.values for schema in schemas if schema.limits.values is not None]
    if not lists:
        return True
    values = frozenset(
        value
        for value in frozenset.intersection(*lists)
        if _KIND_BY_FIRST_CHARACTER.get(value[0], "number") == shape.kind
    )
    if shape.kind == "number":
        whole = frozenset(value for value in values if value.lstrip("-").isdigit())
        values = whole if shape.integer else values
        shape.integer = values == whole
    shape.values = listed(shape.kind, values)
    return bool(values)


def listed(kind: str, values: frozenset[str]) -> frozenset[str] | None:
    """A list of every value of a kind is no limit at all."""
    return None if values == _ALL_VALUES.get(kind) else values


def _merge_scalar(shape: Shape, schemas: Term) -> None:
    limits = [schema.limits for schema in schemas]
    # `password` only asks a form to hide the text.
    shape.formats = frozenset(limit.format for limit in limits if limit.format) - {"password"}
    if shape.kind == "string":
        shape.patterns = frozenset(limit.pattern for limit in limits if limit.pattern)
    elif steps := [limit.multiple_of for limit in limits if limit.multiple_of]:
        shape.multiple_of = reduce(common_multiple, steps)


def _merge_object(shape: Shape, schemas: Term) -> None:
    shape.required = frozenset(name for schema in schemas for name in schema.limits.required)
    shape.additional = tuple(schema.additional for schema in schemas if schema.additional)
    declared: dict[str, Term] = {}
    for schema in schemas:
        for name, part in schema.properties.items():
            declared[name] = (*declared.get(name, ()), part)
    for schema in schemas:
        # `additionalProperties` sees only its own schema's names, so it acts on those of the other parts.
        if schema.additional and all(opaque.name != "patternProperties" for opaque in schema.opaque):
            for name in declared.keys() - schema.properties.keys():
                declared[name] += (schema.additional,)
    shape.properties = declared
    if not shape.additional:
        unevaluated = [opaque for opaque in shape.opaque if opaque.name == "unevaluatedProperties"]
        shape.additional = tuple(opaque.schemas[0] for opaque in unevaluated)


def common_multiple(one: Fraction, other: Fraction) -> Fraction:
    return Fraction(math.lcm(one.numerator, other.numerator), math.gcd(one.denominator, other.denominator))
