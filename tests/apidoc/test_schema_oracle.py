"""Random schemas against jsonschema: a value that stops passing must show as a breaking change."""

import copy
import random
from collections import Counter

import pytest
from jsonschema import Draft202012Validator

from taikit.apidoc.schema_diff import compare_schemas

pytestmark = pytest.mark.databases()

ROUNDS = 400
TYPES = ["object", "array", "string", "number", "integer", "boolean", "null"]
SCALARS = [None, True, False, -1, 0, 1, 2, 3, 4, 6, 0.5, 1.5, "", "a", "b", "ab", "bab"]
PLAIN = {
    "type": [*TYPES, ["string", "null"], ["integer", "string"], ["object", "array"]],
    "enum": [["a"], ["a", "b"], [1, 2], [1, 1.5, "a"], [None, True], [True, False]],
    "const": ["a", 1, None, True],
    **dict.fromkeys(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], (0, 0.5, 1, 3)),
    **dict.fromkeys(["minLength", "maxLength", "minItems", "maxItems"], (0, 1, 2)),
    **dict.fromkeys(["minProperties", "maxProperties"], (0, 1, 2)),
    "multipleOf": [0.5, 1, 2, 3],
    "uniqueItems": [True, False],
    "pattern": ["^a", "b$"],
    # One name only: oneOf branches that require different names are taken not to overlap.
    "required": [[], ["a"]],
}
NESTED = ["properties", "properties", "additionalProperties", "items", "allOf", "anyOf", "oneOf", "not"]


def set_keyword(rng, schema, depth):
    keyword = rng.choice(NESTED if depth and rng.random() < 0.5 else ["type"] * 4 + list(PLAIN))
    if keyword in PLAIN:
        schema[keyword] = copy.deepcopy(rng.choice(PLAIN[keyword]))
    elif keyword == "properties":
        schema[keyword] = {name: random_schema(rng, depth - 1) for name in rng.sample("ab", rng.randint(1, 2))}
    elif keyword.endswith("Of"):
        schema[keyword] = [
            *schema.get(keyword, [random_schema(rng, depth - 1)]),
            random_schema(rng, depth - 1),
        ]
    elif keyword != "not" and rng.random() < 0.3:
        schema[keyword] = rng.choice([False, {"$ref": "#"}])
    else:
        schema[keyword] = random_schema(rng, depth - 1)


def random_schema(rng, depth):
    schema = {}
    for _ in range(rng.randint(1, 3)):
        set_keyword(rng, schema, depth)
    return schema


def subschemas(schema):
    if isinstance(schema, dict) and "$ref" not in schema:
        yield schema
        parts = [schema.get(keyword) for keyword in ("additionalProperties", "items", "not")]
        parts += [part for keyword in ("allOf", "anyOf", "oneOf") for part in schema.get(keyword, ())]
        for part in [*parts, *schema.get("properties", {}).values()]:
            yield from subschemas(part)


def mutated(rng, schema):
    schema = copy.deepcopy(schema)
    part = rng.choice(list(subschemas(schema)))
    if rng.random() < 0.4:
        del part[rng.choice(list(part))]
    else:
        set_keyword(rng, part, 1)
    return schema


def random_value(rng, depth):
    roll = rng.random() if depth else 0
    if roll < 0.3:
        return rng.choice(SCALARS)
    if roll < 0.55:
        return [random_value(rng, depth - 1) for _ in range(rng.randint(0, 3))]
    return {name: random_value(rng, depth - 1) for name in rng.sample("abz", rng.randint(0, 3))}


def names_in(value):
    if isinstance(value, dict):
        return set(value) | names_in(list(value.values()))
    return set().union(*map(names_in, value)) if isinstance(value, list) else set()


def newly_declared(old, new):
    before, after = (
        Counter(name for part in subschemas(schema) for name in part.get("properties", ())) for schema in (old, new)
    )
    return set(after - before)


@pytest.mark.parametrize("direction", ["request", "response"])
def test_a_change_called_safe_never_refuses_a_value_that_passed(direction):
    rng = random.Random(direction)
    called_safe = 0
    for _ in range(ROUNDS):
        old = random_schema(rng, 2)
        new = mutated(rng, old)
        findings = compare_schemas(old, new, direction)
        if any(finding.breaking for finding in findings):
            continue
        called_safe += 1
        # The documented exception: a name is taken to be unused until it is declared.
        added = newly_declared(old, new)
        added |= {item.location[-1] for item in findings if item.code == "property-added"}
        sender, receiver = map(Draft202012Validator, (old, new) if direction == "request" else (new, old))
        for value in [*SCALARS, *(random_value(rng, 2) for _ in range(30))]:
            if sender.is_valid(value) and not receiver.is_valid(value):
                assert names_in(value) & added, (old, new, value)
    assert called_safe > ROUNDS // 3, "calling everything breaking must not pass"


def test_reordering_a_random_schema_is_no_change():
    rng = random.Random(0)
    for _ in range(ROUNDS):
        old = random_schema(rng, 2)
        new = copy.deepcopy(old)
        for part in subschemas(new):
            for keyword in ("allOf", "anyOf", "oneOf"):
                rng.shuffle(part.get(keyword, []))
        assert compare_schemas(old, new) == [], (old, new)
