"""Compares two schemas for the one who writes the value, or the one who reads it."""

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any

from taikit.apidoc.changes import Direction, Finding, breaks, opposite, requirement, unjudged
from taikit.apidoc.keywords import compare_keywords, compare_notes, compare_types, listing, type_name
from taikit.apidoc.nodes import File
from taikit.apidoc.sameness import classify
from taikit.apidoc.schema import KINDS, Schema, Term, closure, notes_of
from taikit.apidoc.schema_reader import SchemaReader
from taikit.apidoc.shape import Shape
from taikit.apidoc.variants import Spreader, Variants
from taikit.apidoc.verdicts import Need, Option, Pair, report, settle
from taikit.core.errors import Invalid

# Trying every branch of a union against every other would compare unrelated schemas to their ends.
MAX_OPTIONS = 4
MAX_PAIRS = 200_000


def compare_schemas(old: Any, new: Any, direction: Direction = "request") -> list[Finding]:
    """Compare two JSON Schemas that stand alone, such as a tool's input before and after an import."""
    roots = []
    for data, name in ((old, "the old schema"), (new, "the new schema")):
        root = File(data, name).root
        try:
            roots.append(SchemaReader(File(None, name).root, legacy=False).read(root))
        except RecursionError:
            raise Invalid(f"{name} is nested too deeply") from None
    findings = SchemaComparison(roots).compare(roots[0], roots[1], direction)
    return sorted(findings, key=lambda item: (not item.breaking, item.location, item.code, item.message))


class SchemaComparison:
    """Compares schemas reachable from `roots`, and each pair of them only once."""

    def __init__(self, roots: Iterable[Schema]) -> None:
        self._classes = classify(roots)
        self._spreader = Spreader()
        self._pairs: dict[Hashable, Pair] = {}
        self._unfilled: list[tuple[Pair, Callable[[Pair], None]]] = []

    def compare(self, old: Schema, new: Schema, direction: Direction) -> list[Finding]:
        root = self._terms((old,), (new,), direction)
        for count, (pair, fill) in enumerate(self._unfilled):
            if count < MAX_PAIRS:
                fill(pair)
            else:
                pair.findings.append(unjudged("the schema changed, and is too intricate to compare"))
        settle([pair for pair, _ in self._unfilled])
        self._unfilled.clear()
        return report(root)

    def is_compound(self, schema: Schema) -> bool:
        """Whether a value can be an array or an object."""
        variants = self._spreader.variants((schema,))
        return not variants.complete or any(shape.kind in ("array", "object") for shape in variants.shapes)

    def _class(self, term: Term) -> frozenset[int]:
        return frozenset(self._classes[schema] for schema in term)

    def _pair(self, key: Hashable, fill: Callable[[Pair], None] | None) -> Pair:
        if key not in self._pairs:
            self._pairs[key] = Pair()
            if fill:
                self._unfilled.append((self._pairs[key], fill))
        return self._pairs[key]

    def _terms(self, old: Term, new: Term, direction: Direction) -> Pair:
        if self._class(old) == self._class(new):
            return self._pair("same", None)
        old, new = tuple(dict.fromkeys(old)), tuple(dict.fromkeys(new))
        key = (frozenset(old), frozenset(new), direction)
        return self._pair(key, partial(self._fill_terms, old, new, direction))

    def _shapes(self, old: Shape, new: Shape, direction: Direction) -> Pair:
        return self._pair((old, new, direction), partial(self._fill_shapes, old, new, direction))

    def _fill_terms(self, old: Term, new: Term, direction: Direction, pair: Pair) -> None:
        before, after = self._spreader.variants(old), self._spreader.variants(new)
        if not (before.complete and after.complete):
            pair.findings.append(unjudged("the schema changed, and its unions have too many combinations"))
            return
        pair.findings += compare_notes(notes_of(old), notes_of(new), direction)
        pair.findings += compare_types(before.shapes, after.shapes, direction)
        for kind in KINDS:
            olds, news = before.of_kind(kind), after.of_kind(kind)
            if len(olds) == len(news) == 1:
                pair.children.append(("", self._shapes(olds[0], news[0], direction)))
            elif olds and news:
                self._match_variants(olds, news, direction, pair)
        self._compare_tags(before, after, direction, pair)

    def _match_variants(self, olds: list[Shape], news: list[Shape], direction: Direction, pair: Pair) -> None:
        """Each variant that can be sent needs one that the receiver accepts."""
        writing = direction == "request"
        sent, accepted = (olds, news) if writing else (news, olds)
        for shape in sent:
            others = [
                other
                for other in accepted
                if (shape.integer or not other.integer) and not self._spreader.disjoint(shape, other)
            ]
            others.sort(key=partial(self._likeness, shape), reverse=True)
            options = [
                Option(other, self._shapes(*((shape, other) if writing else (other, shape)), direction))
                for other in others[:MAX_OPTIONS]
            ]
            pair.needs.append(Need(options, self._variant(shape, added=not writing, breaking=True)))
        pair.spare.update({shape: self._variant(shape, added=writing, breaking=False) for shape in accepted})

    def _likeness(self, one: Shape, other: Shape) -> tuple[int, ...]:
        shared = one.properties.keys() & other.properties.keys()
        terms = [(one.properties[name], other.properties[name]) for name in shared]
        terms += [(one.items, other.items), (one.additional, other.additional)]
        return (
            -len(one.properties.keys() ^ other.properties.keys()),
            sum(self._class(ours) == self._class(theirs) for ours, theirs in terms),
            -len(one.required ^ other.required) - len(compare_keywords(one, other, "request")),
            self._opaque(one) == self._opaque(other),
            sum(self._outline(ours) == self._outline(theirs) for ours, theirs in terms),
            one.integer == other.integer,
        )

    def _outline(self, term: Term) -> Hashable:
        shapes = self._spreader.variants(term).shapes
        return frozenset((shape.kind, shape.integer, shape.values, frozenset(shape.properties)) for shape in shapes)

    def _variant(self, shape: Shape, *, added: bool, breaking: bool) -> Finding:
        constants = [
            f"{name}={min(schema.limits.values)}"
            for name, term in shape.properties.items()
            for schema in closure(term)
            if schema.limits.values and len(schema.limits.values) == 1
        ]
        detail = listing(constants or shape.values or shape.properties or shape.formats or shape.patterns)
        name = f"the {type_name([shape])} variant" + (f" ({detail})" if detail else "")
        if added:
            return Finding(breaking, "variant-added", f"{name} was added")
        return Finding(breaking, "variant-removed", f"{name} was removed")

    def _compare_tags(self, old: Variants, new: Variants, direction: Direction, pair: Pair) -> None:
        if old.tags.keys() != new.tags.keys() and old.of_kind("object") and new.of_kind("object"):
            names = [listing(variants.tags) or "none" for variants in (old, new)]
            message = f"the discriminator changed from {names[0]} to {names[1]}"
            pair.findings.append(Finding(True, "discriminator-changed", message))
        for name in sorted(old.tags.keys() & new.tags.keys()):
            before, after = old.tags[name], new.tags[name]
            for verb, values in (("lost", before.keys() - after), ("gained", after.keys() - before)):
                if values:
                    breaking = breaks(direction, narrowed=verb == "lost", widened=verb == "gained")
                    message = f"the discriminator {verb} {listing(values)}"
                    pair.findings.append(Finding(breaking, "discriminator-changed", message, name))
            for value in sorted(before.keys() & after.keys()):
                pair.children.append(("", self._terms((before[value],), (after[value],), direction)))

    def _fill_shapes(self, old: Shape, new: Shape, direction: Direction, pair: Pair) -> None:
        pair.findings += compare_keywords(old, new, direction)
        changed = {name for name, _, _ in self._opaque(old) ^ self._opaque(new)}
        pair.findings += [unjudged(f"{name} changed") for name in sorted(changed)]
        pair.children.append(("[]", self._terms(old.items, new.items, direction)))
        if old.kind == "object":
            self._compare_properties(old, new, direction, pair)
            self._compare_additional(old, new, direction, pair)
        self._compare_rivals(old, new, direction, pair)

    def _opaque(self, shape: Shape) -> set[tuple[str, str, tuple[int, ...]]]:
        return {
            (opaque.name, opaque.text, tuple(self._classes[schema] for schema in opaque.schemas))
            for opaque in shape.opaque
        }

    def _compare_properties(self, old: Shape, new: Shape, direction: Direction, pair: Pair) -> None:
        hidden_before, hidden_after = _hidden(old, direction), _hidden(new, direction)
        before, after = old.properties.keys() - hidden_before, new.properties.keys() - hidden_after
        was_required, is_required = old.required - hidden_before, new.required - hidden_after
        for name in sorted(before | after | was_required | is_required):
            if name in before and name not in after:
                hiding = "is now read-only" if direction == "request" else "is now write-only"
                message = hiding if name in hidden_after else "the property was removed"
                pair.findings.append(Finding(True, "property-removed", message, name))
            elif name in after and name not in before and name not in was_required:
                self._add_property(name, old, new, direction, pair)
            else:
                pair.findings += requirement(name in was_required, name in is_required, direction, name)
                if name in after:
                    earlier = old.properties.get(name, old.additional)
                    pair.children.append((name, self._terms(earlier, new.properties[name], direction)))

    def _add_property(self, name: str, old: Shape, new: Shape, direction: Direction, pair: Pair) -> None:
        required, closed = name in new.required, self._spreader.is_empty(old.additional)
        message = f"{'a required' if required else 'an optional'} property was added"
        if closed and direction == "response":
            message += " to an object that allowed no others"
        breaking = breaks(direction, narrowed=required, widened=closed)
        pair.findings.append(Finding(breaking, "property-added", message, name))
        # In a map the name was in use already. In an open object, clients are taken not to use it.
        if not closed and any(part.constrains or part.choices for part in closure(old.additional)):
            pair.children.append((name, self._terms(old.additional, new.properties[name], direction)))

    def _compare_additional(self, old: Shape, new: Shape, direction: Direction, pair: Pair) -> None:
        was_closed, is_closed = (self._spreader.is_empty(shape.additional) for shape in (old, new))
        if was_closed == is_closed:
            pair.children.append(("*", self._terms(old.additional, new.additional, direction)))
            return
        breaking = breaks(direction, narrowed=is_closed, widened=was_closed)
        message = f"other properties are {'no longer' if is_closed else 'now'} allowed"
        pair.findings.append(Finding(breaking, "additional-properties-changed", message))

    def _compare_rivals(self, old: Shape, new: Shape, direction: Direction, pair: Pair) -> None:
        """`oneOf` refuses a value that matches two branches, so a wider rival narrows this one."""
        writing = direction == "request"
        sent, accepted = (old, new) if writing else (new, old)
        avoided, refused = self._class(sent.rivals), self._class(accepted.rivals)
        formers = [rival for rival in sent.rivals if self._classes[rival] not in refused]
        for rival in accepted.rivals:
            if self._classes[rival] in avoided or not self._may_match(sent, rival):
                continue
            outline = self._outline((rival,))
            formers.sort(key=lambda former: self._outline((former,)) != outline)
            sides = [(former, rival) if writing else (rival, former) for former in formers[:MAX_OPTIONS]]
            options = [Option(None, self._terms((a,), (b,), opposite(direction))) for a, b in sides]
            overlap = unjudged("oneOf changed, and a value may match more than one of its branches")
            pair.needs.append(Need(options, overlap, silent=True))

    def _may_match(self, shape: Shape, rival: Schema) -> bool:
        # An object that lists its properties is taken to be sent with no others.
        declared = shape.properties.keys() | shape.required
        others = self._spreader.meeting(shape, rival)
        return any(not shape.properties or shape.additional or other.required <= declared for other in others)


def _hidden(shape: Shape, direction: Direction) -> set[str]:
    """The properties that do not travel in this direction."""
    notes = {name: notes_of(term) for name, term in shape.properties.items()}
    return {name for name, note in notes.items() if (note.read_only if direction == "request" else note.write_only)}
