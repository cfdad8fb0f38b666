"""Judges the keywords that hold no subschema, between two shapes of one kind."""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction

from taikit.apidoc.changes import Code, Direction, Finding, breaks, deprecation
from taikit.apidoc.schema import KINDS, Bound, Notes
from taikit.apidoc.shape import Shape, common_multiple

_WIDER_FORMAT = {"int32": "int64", "float": "double"}
_MAX_LISTED = 8

# The code, the message, whether some old value is now refused, and whether some new value was refused before.
_Shift = tuple[Code, str, bool, bool]


def compare_keywords(old: Shape, new: Shape, direction: Direction) -> list[Finding]:
    shifts = (*_values(old, new), *_bounds(old, new), *_multiples(old, new), *_rules(old, new))
    return [
        Finding(breaks(direction, narrowed=narrowed, widened=widened), code, message)
        for code, message, narrowed, widened in shifts
    ]


def compare_types(old: list[Shape], new: list[Shape], direction: Direction) -> list[Finding]:
    before, after = _types(old), _types(new)
    if before == after:
        return []
    breaking = breaks(direction, narrowed=not before <= after, widened=not after <= before)
    return [Finding(breaking, "type-changed", f"type changed from {type_name(old)} to {type_name(new)}")]


def compare_notes(old: Notes, new: Notes, direction: Direction) -> list[Finding]:
    findings = deprecation(old.deprecated, new.deprecated)
    if old.default != new.default:
        # A client that leaves the value out relies on the default that it was promised.
        breaking = direction == "request" and old.default is not None
        findings.append(Finding(breaking, "default-changed", _from_to("default", old.default, new.default)))
    return findings


def type_name(shapes: list[Shape]) -> str:
    types = _types(shapes)
    if types >= set(KINDS):
        return "any"
    if "number" in types:
        types.remove("integer")
    return " or ".join(name for name in ("integer", *KINDS) if name in types) or "nothing"


def listing(values: Iterable[str]) -> str:
    ordered = sorted(values)
    more = f" and {len(ordered) - _MAX_LISTED} more" if len(ordered) > _MAX_LISTED else ""
    return ", ".join(ordered[:_MAX_LISTED]) + more


def _types(shapes: list[Shape]) -> set[str]:
    types = {"integer" if shape.integer else shape.kind for shape in shapes}
    return types | {"integer"} if "number" in types else types


def _values(old: Shape, new: Shape) -> Iterator[_Shift]:
    if old.values is not None and new.values is not None:
        if removed := old.values - new.values:
            yield "enum-changed", f"enum lost {listing(removed)}", True, False
        if added := new.values - old.values:
            yield "enum-changed", f"enum gained {listing(added)}", False, True
    elif new.values is not None:
        yield "enum-changed", f"is now limited to {listing(new.values)}", True, False
    elif old.values is not None:
        yield "enum-changed", f"is no longer limited to {listing(old.values)}", False, True


def _bounds(old: Shape, new: Shape) -> Iterator[_Shift]:
    for name in sorted(old.bounds.keys() | new.bounds.keys()):
        before, after = old.bounds.get(name), new.bounds.get(name)
        narrowed = not _implies(before, after, integer=old.integer)
        widened = not _implies(after, before, integer=new.integer)
        if narrowed or widened:
            message = _from_to(name, _bound_text(name, before), _bound_text(name, after))
            yield "bound-changed", message, narrowed, widened


def _implies(held: Bound | None, wanted: Bound | None, *, integer: bool) -> bool:
    if held is None or wanted is None:
        return wanted is None
    if integer:
        held = Bound(Fraction(math.floor(held.value) + 1 if held.exclusive else math.ceil(held.value)))
    return held >= wanted


def _multiples(old: Shape, new: Shape) -> Iterator[_Shift]:
    narrowed, widened = not _divides(new.multiple_of, old), not _divides(old.multiple_of, new)
    if narrowed or widened:
        before, after = (_number(step) if step else None for step in (old.multiple_of, new.multiple_of))
        yield "multiple-of-changed", _from_to("multipleOf", before, after), narrowed, widened


def _divides(wanted: Fraction | None, shape: Shape) -> bool:
    step = shape.multiple_of
    if shape.integer:
        step = common_multiple(step or Fraction(1), Fraction(1))
    return wanted is None or (step is not None and step % wanted == 0)


def _rules(old: Shape, new: Shape) -> Iterator[_Shift]:
    if old.unique != new.unique:
        message = "items must now be unique" if new.unique else "items may now repeat"
        yield "unique-items-changed", message, new.unique, old.unique
    if old.patterns != new.patterns:
        message = _from_to("pattern", listing(old.patterns), listing(new.patterns))
        narrowed, widened = bool(new.patterns - old.patterns), bool(old.patterns - new.patterns)
        if narrowed and widened:
            message += "; patterns cannot be compared, so it counts as breaking"
        yield "pattern-changed", message, narrowed, widened
    if old.formats != new.formats:
        message = _from_to("format", listing(old.formats), listing(new.formats))
        yield "format-changed", message, not new.formats <= _fits(old), not old.formats <= _fits(new)


def _fits(shape: Shape) -> frozenset[str]:
    return shape.formats | {_WIDER_FORMAT.get(name, name) for name in shape.formats}


def _from_to(name: str, old: str | None, new: str | None) -> str:
    if old and new:
        return f"{name} changed from {old} to {new}"
    return f"{name} {new} was added" if new else f"{name} {old} was removed"


def _bound_text(name: str, bound: Bound | None) -> str | None:
    if bound is None:
        return None
    text = _number(-bound.value if name.startswith("max") else bound.value)
    return f"{text} (exclusive)" if bound.exclusive else text


def _number(value: Fraction) -> str:
    return str(round(value)) if value.denominator == 1 or abs(value) > 2**53 else repr(float(value))
