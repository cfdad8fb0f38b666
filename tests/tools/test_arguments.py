import pytest

from taikit.core.errors import Invalid
from taikit.tools.arguments import check_schema, checker

pytestmark = pytest.mark.databases()

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
LETTERS = {"pattern": r"\p{L}"}


def faults(schema, args):
    with pytest.raises(Invalid) as refusal:
        checker(schema)(args)
    assert "secret" not in refusal.value.message
    return sorted((each["path"], each["type"]) for each in refusal.value.details["fields"])


def test_each_fault_has_its_path_and_keyword_and_no_value():
    properties = {"a": {"items": {"type": "integer"}}, "b": {"enum": [1, None]}, "c": False}
    schema = {"properties": properties, "required": ["d"], "additionalProperties": False}
    assert faults(schema, {"a": ["secret"], "b": "secret", "c": "secret", "e": "secret"}) == [
        ("args.a.0", "type"),
        ("args.b", "enum"),
        ("args.c", "not"),
        ("args.d", "required"),
        ("args.e", "additionalProperties"),
    ]


def test_there_are_at_most_twenty_faults():
    assert len(faults({"properties": {"a": {"items": {"type": "null"}}}}, {"a": [1] * 100})) == 20


def test_the_choice_that_was_meant_is_explained():
    schema = {"properties": {"a": {"anyOf": [{"type": "null"}, {"type": "object", "required": ["b"]}]}}}
    assert faults(schema, {"a": {}}) == [("args.a.b", "required")]
    with pytest.raises(Invalid, match=r"args\.a: must be of type null or object"):
        checker(schema)({"a": 1})


def test_draft_7_keeps_its_meaning():
    pair = {"items": [{"type": "string"}], "additionalItems": False}
    schema = {"$schema": DRAFT_7, "definitions": {"p": pair}, "properties": {"a": {"$ref": "#/definitions/p"}}}
    assert faults(schema, {"a": [1, 2]}) == [("args.a", "items"), ("args.a.0", "type")]
    assert faults({"dependencies": {"a": ["b"]}}, {"a": 1}) == [("args", "dependentRequired")]


@pytest.mark.parametrize(
    ("rule", "value"),
    [
        (LETTERS, "é"),
        ({"pattern": "^[[:alpha:]]+$"}, "abc"),
        ({"patternProperties": {r"\p{L}": {}}, "additionalProperties": False}, {"é": 1}),
        ({"patternProperties": {"a": {}, "(?i)b": {}}, "additionalProperties": False}, {"B": 1}),
        ({"not": LETTERS}, "1"),
        ({"oneOf": [{"$ref": "#/$defs/letters"}, {"pattern": "[0-9]"}]}, "1"),
        ({"if": LETTERS, "then": False}, "1"),
        ({"$ref": "https://schemas.invalid/a.json"}, 1),
        ({"$ref": "#/nowhere"}, 1),
        ({"$ref": "#/properties/a"}, 1),
        ({"$schema": "x", "$id": 1, "type": "int", "minimum": "2", "enum": 1, "anyOf": [], "multipleOf": 0}, 1),
        ({"required": True, "properties": [], "allOf": {}}, {}),
        ({"format": "email"}, "no"),
        ({"multipleOf": 0.01}, 19.99),
        ({"multipleOf": 0.5}, 10**400),
    ],
)
def test_a_rule_that_cannot_be_checked_never_breaks_a_call_or_hides_another(rule, value):
    schema = {"properties": {"a": rule, "b": {"type": "null"}}, "$defs": {"letters": LETTERS}}
    checker(schema)({"a": value})
    assert faults(schema, {"a": value, "b": 1}) == [("args.b", "type")]


def test_deep_arguments_get_a_clear_refusal():
    schema, args = {"properties": {"a": {"anyOf": [{"$ref": "#"}]}}}, {}
    for depth in range(2000):
        args = {"a": args}
        if depth == 50:
            checker(schema)(args)
    assert faults(schema, args) == [("args", "depth")]


def test_a_schema_too_deep_to_read_lets_nothing_through():
    schema = {}
    for _ in range(2000):
        schema = {"allOf": [schema]}
    assert faults(schema, {}) == [("args", "depth")]


@pytest.mark.parametrize("schema", [True, {}, {"type": "string"}, {"type": "object", "required": "a"}])
def test_a_users_schema_must_be_valid_and_for_an_object(schema):
    with pytest.raises(Invalid, match=r"^inputSchema: must be"):
        check_schema(schema, "inputSchema")


def test_a_users_schema_may_be_draft_7_or_hold_any_pattern():
    check_schema({"type": "object", "properties": {"a": LETTERS}}, "inputSchema")
    check_schema({"$schema": DRAFT_7, "type": "object", "properties": {"a": {"items": [{}]}}}, "inputSchema")
