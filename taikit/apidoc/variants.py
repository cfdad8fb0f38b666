"""Spreads `anyOf`, `oneOf` and lists of types into a flat list of shapes."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

from taikit.apidoc.schema import KINDS, Bound, Choice, Schema, Term, closure
from taikit.apidoc.shape import Shape, listed, merge

# An `allOf` of several unions has as many variants as the product of their sizes.
MAX_COMBINATIONS = 2000


@dataclass
class Variants:
    """`tags` holds, for each discriminator, the schema that each of its values selects."""

    shapes: list[Shape]
    tags: dict[str, dict[str, Schema]]
    complete: bool = True

    def of_kind(self, kind: str) -> list[Shape]:
        return [shape for shape in self.shapes if shape.kind == kind]


class _Path(NamedTuple):
    """The branches taken so far through the unions of a schema."""

    schemas: Term
    undecided: tuple[Choice, ...]
    rivals: Term

    def take(self, branch: Schema) -> "_Path":
        choice, *rest = self.undecided
        known = set(self.schemas)
        added = tuple(schema for schema in closure([branch]) if schema not in known)
        others = list(choice.branches)
        others.remove(branch)
        return _Path(
            self.schemas + added,
            (*rest, *(inner for schema in added for inner in schema.choices)),
            self.rivals + tuple(others) if choice.exclusive else self.rivals,
        )

    def meaning(self) -> Hashable:
        limiting = frozenset(schema for schema in self.schemas if schema.constrains)
        return limiting, frozenset(self.undecided), frozenset(self.rivals)


class Spreader:
    """Remembers each answer, so a shared schema is spread once and its shapes keep their identity."""

    def __init__(self) -> None:
        self._rough: dict[Term, Variants] = {}
        self._tidy: dict[Term, Variants] = {}

    def variants(self, term: Term) -> Variants:
        if term not in self._tidy:
            rough = self._spread(term)
            shapes = [
                replace(shape, rivals=tuple(rival for rival in shape.rivals if self.meeting(shape, rival)))
                for shape in rough.shapes
            ]
            self._tidy[term] = replace(rough, shapes=_join_enums(shapes))
        return self._tidy[term]

    def is_empty(self, term: Term) -> bool:
        variants = self._spread(term)
        return variants.complete and not variants.shapes

    def meeting(self, shape: Shape, schema: Schema) -> list[Shape]:
        """The shapes of `schema` that may share a value with `shape`."""
        variants = self._spread((schema,))
        others = variants.shapes if variants.complete else [Shape(shape.kind)]
        return [other for other in others if not self.disjoint(shape, other)]

    def disjoint(self, one: Shape, other: Shape) -> bool:
        """True only when no value can match both: by kind, by value, by range or by a required property."""
        if _plainly_disjoint(one, other):
            return True
        for name in one.required | other.required:
            ours = self._spread(one.properties.get(name, one.additional))
            theirs = self._spread(other.properties.get(name, other.additional))
            pairs = ((a, b) for a in ours.shapes for b in theirs.shapes)
            if ours.complete and theirs.complete and all(_plainly_disjoint(*pair) for pair in pairs):
                return True
        return False

    def _spread(self, term: Term) -> Variants:
        if term not in self._rough:
            self._rough[term] = _spread(term)
        return self._rough[term]


def _spread(term: Term) -> Variants:
    start = closure(term)
    paths = [_Path(start, tuple(choice for schema in start for choice in schema.choices), ())]
    seen: set[Hashable] = set()
    variants = Variants([], {})
    for path in paths:
        if not path.undecided:
            merged = (merge(path.schemas, kind) for kind in KINDS)
            variants.shapes += [replace(shape, rivals=path.rivals) for shape in merged if shape]
            continue
        # A subtype that extends its own union, as Cat does Pet, has made that choice already.
        branches, known = path.undecided[0].branches, set(path.schemas)
        for branch in [branch for branch in branches if branch in known][:1] or branches:
            following = path.take(branch)
            if (meaning := following.meaning()) not in seen:
                seen.add(meaning)
                paths.append(following)
            if len(paths) > MAX_COMBINATIONS:
                return Variants([], {}, complete=False)
    for schema in dict.fromkeys(schema for path in paths for schema in path.schemas):
        if schema.discriminator is not None and set(start).isdisjoint(schema.mapping.values()):
            variants.tags.setdefault(schema.discriminator, {}).update(schema.mapping)
    return variants


def _plainly_disjoint(one: Shape, other: Shape) -> bool:
    if one.kind != other.kind:
        return True
    if one.values is not None and other.values is not None and one.values.isdisjoint(other.values):
        return True
    for lower, upper in ((one, other), (other, one)):
        for name, low in lower.bounds.items():
            high = upper.bounds.get(name.replace("min", "max")) if name.startswith("min") else None
            if high and Bound(low.value, low.exclusive or high.exclusive) > Bound(-high.value):
                return True
    return False


def _join_enums(shapes: list[Shape]) -> list[Shape]:
    """A union of constants is an enum, when nothing else sets them apart."""
    joined: dict[Hashable, Shape] = {}
    for shape in shapes:
        if shape.kind in ("object", "array"):
            joined[shape] = shape
            continue
        key = (
            *(shape.kind, shape.values is None, shape.integer and shape.values is None, shape.multiple_of),
            *(frozenset(shape.bounds.items()), shape.patterns, shape.formats, shape.opaque, shape.rivals),
        )
        first = joined.setdefault(key, shape)
        if first.values is not None and shape.values is not None:
            first.values = listed(shape.kind, first.values | shape.values)
            first.integer &= shape.integer
    return list(joined.values())
