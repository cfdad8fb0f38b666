"""Sorts schemas into classes that say the same thing, whatever their names, order or recursion."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable

from taikit.apidoc.schema import Schema


def classify(roots: Iterable[Schema]) -> dict[Schema, int]:
    """A number for each reachable schema. Two get the same one only if nothing tells them apart.

    Classes start from what each schema says by itself, and split until the members of each agree on
    the classes of their subschemas. Only the parents of a schema that moved are looked at again.
    """
    schemas = list(dict.fromkeys(roots))
    parents: dict[Schema, list[Schema]] = {schema: [] for schema in schemas}
    for schema in schemas:
        for _, child in schema.edges():
            if child not in parents:
                schemas.append(child)
            parents.setdefault(child, []).append(schema)

    labels: dict[Hashable, int] = {}
    classes = {schema: labels.setdefault(_label(schema), len(labels)) for schema in schemas}
    sizes = Counter(classes.values())
    stale = schemas
    while stale:
        moved = []
        for number, groups in _regroup(stale, classes).items():
            # Members that are not stale keep the number. Without any, the largest group does.
            if sum(map(len, groups)) == sizes[number]:
                groups.remove(max(groups, key=len))
            for group in groups:
                fresh = len(sizes)
                sizes[fresh] = len(group)
                sizes[number] -= len(group)
                classes.update(dict.fromkeys(group, fresh))
                moved += group
        stale = list(dict.fromkeys(parent for schema in moved for parent in parents[schema]))
    return classes


def _label(schema: Schema) -> Hashable:
    opaque = frozenset((opaque.name, opaque.text) for opaque in schema.opaque)
    return schema.limits, schema.notes, schema.discriminator, opaque


def _regroup(schemas: list[Schema], classes: dict[Schema, int]) -> dict[int, list[list[Schema]]]:
    groups: dict[int, dict[Hashable, list[Schema]]] = defaultdict(lambda: defaultdict(list))
    for schema in schemas:
        children = Counter((role, classes[child]) for role, child in schema.edges())
        groups[classes[schema]][frozenset(children.items())].append(schema)
    return {number: list(by_children.values()) for number, by_children in groups.items()}
