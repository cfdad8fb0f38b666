import time

import pytest

from taikit.apidoc.schema_diff import compare_schemas

pytestmark = pytest.mark.databases()

STRING, INTEGER, NUMBER, NULL = ({"type": name} for name in ("string", "integer", "number", "null"))


def obj(*required, **properties):
    return {"type": "object", "required": list(required), "properties": properties}


def array(items, **more):
    return {"type": "array", "items": items, **more}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def seen(old, new, direction="request"):
    return [(item.breaking, item.code, item.location) for item in compare_schemas(old, new, direction)]


CAT = obj("kind", kind={"const": "cat"}, lives=INTEGER)
DOG = obj("kind", kind={"const": "dog"}, tricks=array(STRING))

NARROWINGS = [
    (NUMBER, INTEGER, "type-changed", ""),
    ({}, STRING, "type-changed", ""),
    ({"anyOf": [STRING, NULL]}, STRING, "type-changed", ""),
    (array(NUMBER), array(INTEGER), "type-changed", "[]"),
    (obj(data=array(obj(name=NUMBER))), obj(data=array(obj(name=INTEGER))), "type-changed", "data[].name"),
    ({"additionalProperties": NUMBER}, {"additionalProperties": INTEGER}, "type-changed", "*"),
    ({"enum": ["a", "b"]}, {"const": "a"}, "enum-changed", ""),
    (STRING, STRING | {"enum": ["a"]}, "enum-changed", ""),
    (obj(a=STRING), obj("a", a=STRING), "became-required", "a"),
    (obj(), obj() | {"additionalProperties": False}, "additional-properties-changed", ""),
    ({"minimum": 1}, {"exclusiveMinimum": 1}, "bound-changed", ""),
    ({"maximum": 2}, {"maximum": 1.5}, "bound-changed", ""),
    (STRING, STRING | {"maxLength": 3}, "bound-changed", ""),
    ({"minItems": 1}, {"minItems": 2}, "bound-changed", ""),
    ({"multipleOf": 0.1}, {"multipleOf": 0.3}, "multiple-of-changed", ""),
    (array(STRING), array(STRING, uniqueItems=True), "unique-items-changed", ""),
    (STRING, STRING | {"pattern": "^a"}, "pattern-changed", ""),
    (INTEGER | {"format": "int64"}, INTEGER | {"format": "int32"}, "format-changed", ""),
    ({"oneOf": [CAT, DOG]}, {"oneOf": [DOG]}, "variant-removed", ""),
    ({"allOf": [obj(a=STRING)]}, {"allOf": [obj(a=STRING), {"required": ["a"]}]}, "became-required", "a"),
    (
        {"oneOf": [CAT, DOG]},
        {"oneOf": [DOG, obj("kind", kind={"const": "cat"}, lives=INTEGER | {"maximum": 9})]},
        "bound-changed",
        "lives",
    ),
]


@pytest.mark.parametrize(("wide", "narrow", "code", "location"), NARROWINGS)
def test_a_request_may_only_widen_and_a_response_only_narrow(wide, narrow, code, location):
    back = {"became-required": "became-optional", "variant-removed": "variant-added"}.get(code, code)
    assert seen(wide, narrow, "request") == [(True, code, location)]
    assert seen(wide, narrow, "response") == [(False, code, location)]
    assert seen(narrow, wide, "request") == [(False, back, location)]
    assert seen(narrow, wide, "response") == [(True, back, location)]


@pytest.mark.parametrize("direction", ["request", "response"])
@pytest.mark.parametrize(
    ("one", "other"),
    [
        (STRING, STRING | {"description": "d", "title": "t", "examples": ["e"], "x-own": 1}),
        ({"type": ["string", "null"], "maxLength": 3}, {"anyOf": [NULL, STRING | {"maxLength": 3}]}),
        ({"enum": ["a", "b"]}, {"oneOf": [{"const": "b"}, {"const": "a"}]}),
        ({"enum": [1, 2]}, INTEGER | {"enum": [2.0, 1]}),
        (INTEGER | {"exclusiveMinimum": 0}, INTEGER | {"minimum": 1}),
        (STRING, STRING | {"minLength": 0}),
        (obj(), obj() | {"additionalProperties": True}),
        (obj("a", a=STRING, b=NUMBER), {"allOf": [obj(b=NUMBER), obj("a", a=STRING)]}),
        ({"oneOf": [CAT, DOG]}, {"oneOf": [ref("D"), {"allOf": [CAT]}], "$defs": {"D": DOG}}),
        ({"oneOf": [CAT, DOG]}, {"anyOf": [DOG, CAT]}),
        ({"not": STRING}, {"not": ref("S"), "$defs": {"S": STRING | {"description": "d"}}}),
        (obj(next={"$ref": "#"}), obj(next=obj(next={"$ref": "#"}))),
    ],
)
def test_two_spellings_of_one_schema_are_no_change(one, other, direction):
    assert seen(one, other, direction) == seen(other, one, direction) == []


CLOSED = {"additionalProperties": False}


@pytest.mark.parametrize(
    ("old", "new", "code", "breaks_request", "breaks_response"),
    [
        (STRING, INTEGER, "type-changed", True, True),
        (obj(), obj(a=STRING), "property-added", False, False),
        (obj(), obj("a", a=STRING), "property-added", True, False),
        (obj() | CLOSED, obj(a=STRING) | CLOSED, "property-added", False, True),
        (obj(a=STRING), obj(), "property-removed", True, True),
        (obj(description=STRING), obj(description=NUMBER), "type-changed", True, True),
        (obj(**{"x-id": STRING}), obj(), "property-removed", True, True),
        (STRING | {"pattern": "a"}, STRING | {"pattern": "b"}, "pattern-changed", True, True),
        (STRING | {"format": "date"}, STRING | {"format": "uuid"}, "format-changed", True, True),
        ({"default": 1}, {"default": True}, "default-changed", True, False),
        ({}, {"default": 1}, "default-changed", False, False),
        ({}, {"deprecated": True}, "deprecation-changed", False, False),
        ({"not": STRING}, {"not": NUMBER}, "cannot-judge", True, True),
        (
            {"if": STRING, "then": {"minLength": 1}},
            {"if": STRING, "else": {"minLength": 1}},
            "cannot-judge",
            True,
            True,
        ),
        ({"prefixItems": [STRING, NUMBER]}, {"prefixItems": [NUMBER, STRING]}, "cannot-judge", True, True),
        (
            {"not": ref("A"), "$defs": {"A": STRING}},
            {"not": ref("A"), "$defs": {"A": NULL}},
            "cannot-judge",
            True,
            True,
        ),
        ({}, {"inventedKeyword": 1}, "cannot-judge", True, True),
    ],
)
def test_each_change_is_judged_for_both_directions(old, new, code, breaks_request, breaks_response):
    for direction, breaking in (("request", breaks_request), ("response", breaks_response)):
        assert [found[:2] for found in seen(old, new, direction)] == [(breaking, code)]


def test_a_property_counts_only_in_the_direction_that_it_travels():
    plain, read_only, write_only = (obj("a", a=STRING | more) for more in ({}, {"readOnly": True}, {"writeOnly": True}))
    assert seen(obj(), read_only, "request") == seen(plain, write_only, "request") == []
    assert seen(write_only, obj(), "response") == seen(plain, read_only, "response") == []
    assert seen(plain, read_only, "request") == seen(plain, write_only, "response") == [(True, "property-removed", "a")]
    assert seen(read_only, plain, "request") == [(True, "property-added", "a")]


def test_a_name_added_to_a_map_is_compared_with_the_values_of_the_map():
    old = {"type": "object", "additionalProperties": STRING}
    assert (True, "type-changed", "a") in seen(old, old | {"properties": {"a": INTEGER}})


def test_a_new_branch_that_overlaps_breaks_one_of_but_not_any_of():
    assert (True, "cannot-judge", "") in seen({"oneOf": [INTEGER]}, {"oneOf": [INTEGER, NUMBER]})
    assert not any(found[0] for found in seen({"anyOf": [INTEGER]}, {"anyOf": [INTEGER, NUMBER]}))


@pytest.mark.parametrize("direction", ["request", "response"])
def test_an_untagged_branch_may_gain_an_optional_property(direction):
    old = {"oneOf": [obj(a=STRING), obj(b=STRING)]}
    new = {"oneOf": [obj(b=STRING), obj(a=STRING, c=STRING)]}
    assert seen(old, new, direction) == [(False, "property-added", "c")]


def test_a_change_in_a_recursive_schema_is_reported_once():
    old, new = (obj(name=leaf, children=array({"$ref": "#"})) for leaf in (STRING, NUMBER))
    assert seen(old, new) == [(True, "type-changed", "name")]


@pytest.mark.parametrize(
    "level",
    [
        lambda below: obj(left=below, right=below),
        lambda below: {"allOf": [below, below]},
        lambda below: {"anyOf": [below, below]},
        lambda below: {"oneOf": [obj("k", k={"const": 1}, v=below), obj("k", k={"const": 2}, v=below)]},
    ],
)
def test_a_long_chain_of_shared_references_is_compared_quickly(level):
    def chain(leaf):
        return ref(1200) | {"$defs": {"0": leaf} | {str(n + 1): level(ref(n)) for n in range(1200)}}

    started = time.process_time()
    assert [found[:2] for found in seen(chain(STRING), chain(NUMBER))] == [(True, "type-changed")]
    assert time.process_time() - started < 20


def test_too_many_combinations_are_never_called_safe():
    def product(limit):
        return {"allOf": [{"anyOf": [obj(f"a{n}"), obj(f"b{n}")]} for n in range(30)], "maxProperties": limit}

    assert seen(product(50), product(50)) == []
    assert seen(product(50), product(60)) == [(True, "cannot-judge", "")]
