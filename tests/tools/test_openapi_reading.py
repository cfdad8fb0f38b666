import copy
import json
import random

import msgspec
import pytest
from jsonschema import Draft202012Validator

from taikit import schemas
from taikit.core.documents import parse_document
from taikit.core.errors import Invalid, Upstream
from taikit.tools.arguments import checker
from taikit.tools.openapi.reading import Scheme, read_api

pytestmark = pytest.mark.databases()

TEXT = {"type": "string"}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def echo(schema, version="3.0.3", **components):
    content = {"content": {"application/json": {"schema": schema}}}
    operation = {"requestBody": content, "responses": {"200": content}}
    return {"openapi": version, "paths": {"/a": {"post": operation}}, "components": {"schemas": components}}


def read(document, **where):
    api = read_api(document, "api.json", **where)
    for draft in api.drafts:
        Draft202012Validator.check_schema(draft.input_schema)
        Draft202012Validator.check_schema(draft.output_schema or {})
    return api


def takes(draft, body):
    return Draft202012Validator(draft.input_schema).is_valid({"body": body})


def test_our_own_document_imports_whole_and_the_same_each_time():
    document = json.loads(schemas.read(schemas.OPENAPI))
    before = copy.deepcopy(document)
    api = read(document)
    assert len(api.drafts) == sum(len(item) for item in document["paths"].values())
    assert api.notices == []
    assert document == before
    assert msgspec.json.encode(api) == msgspec.json.encode(read_api(before, "api.json"))


@pytest.mark.parametrize(
    ("data", "cause"),
    [([], "object"), ({}, "no `openapi`"), ({"openapi": "4.0"}, "version"), ({"swagger": 2.0, "paths": []}, "paths")],
)
def test_what_is_no_api_document_is_refused_with_the_cause(data, cause):
    with pytest.raises(Invalid, match=cause):
        read(data)


def test_a_draft_has_a_key_a_name_a_description_and_a_risk():
    item = {"get": {"operationId": "one", "summary": "One.", "description": "More."}, "put": {}, "delete": {}}
    api = read({"openapi": "3.1.0", "paths": {"/p/{id}": item, "/p/{other}": {"get": {}}}})
    assert [(each.key, each.name, each.risk) for each in api.drafts] == [
        ("GET /p/{}", "one", "read"),
        ("PUT /p/{}", "put_p_id", "write"),
        ("DELETE /p/{}", "delete_p_id", "destructive"),
        ("GET /p/{}_2", "get_p_other", "read"),
    ]
    assert api.drafts[0].description == "One.\n\nMore."


def test_a_broken_operation_and_servers_of_its_own_are_notices():
    item = {"get": {"parameters": [{"in": "query"}]}, "put": {"servers": [{"url": "https://b.example"}]}, "post": 1}
    api = read({"openapi": "3.1.0", "paths": {"/a": item, "/../b": {"get": {}}}})
    assert [each.key for each in api.drafts] == ["PUT /a"]
    assert len(api.notices) == 4


def test_argument_names_are_safe_and_unique_in_any_order():
    names = ["id", "filter[id]", "filter_id", "body", "日本", "x" * 80, "x" * 81]
    parameters = [{"in": "path", "name": "id"}, *({"in": "query", "name": name} for name in names)]
    bound = [
        read({"openapi": "3.1.0", "paths": {"/{id}": {"get": {"parameters": each}}}}).drafts[0].binding["parameters"]
        for each in (parameters, parameters[::-1])
    ]
    assert bound[0] == bound[1]
    long = "x" * 50
    assert set(bound[0]) == {"id", "id_query", "filter_id", "filter_id_query", "body_query", "query", long} | {
        f"{long}_query"
    }


def test_credentials_and_transport_headers_are_no_arguments():
    headers = [{"in": "header", "name": name} for name in ("x-key", "Host", "Authorization", "TE", "a b", "X-Trace")]
    flows = {"authorizationCode": {"authorizationUrl": "/auth", "tokenUrl": "/token", "scopes": {"r": ""}}}
    declared = {
        "key": {"type": "apiKey", "in": "header", "name": "X-Key"},
        "jwt": {"type": "http", "scheme": "Bearer"},
        "login": {"type": "oauth2", "flows": flows},
        "tls": {"type": "mutualTLS"},
    }
    paths = {"/a": {"parameters": headers, "get": {}}}
    api = read({"openapi": "3.1.0", "paths": paths, "components": {"securitySchemes": declared}}, url="http://a.test/d")
    assert list(api.drafts[0].input_schema["properties"]) == ["X-Trace"]
    urls = {"authorize_url": "http://a.test/auth", "token_url": "http://a.test/token"}
    assert api.schemes == [
        Scheme(name="key", kind="header", parameter="X-Key"),
        Scheme(name="jwt", kind="bearer"),
        Scheme(name="login", kind="oauth2", scopes=["r"], **urls),
    ]


@pytest.mark.parametrize(
    ("document", "url", "expected"),
    [
        ({"servers": [{"url": "http://a.test:{p}/", "variables": {"p": {"default": 81}}}]}, None, "http://a.test:81"),
        ({"servers": [{"url": "/v3"}]}, None, None),
        ({"servers": [{"url": "/v3"}]}, "https://a.test/d/api.json?k=1", "https://a.test/v3"),
        ({}, "https://a.test/d/api.json", "https://a.test"),
        ({"swagger": "2.0", "host": "a.test", "basePath": "/v2", "schemes": ["http"]}, None, "http://a.test/v2"),
        ({"swagger": "2.0", "basePath": "/v2"}, "http://a.test:81/api.json", "http://a.test:81/v2"),
        ({"swagger": "2.0", "basePath": "/v2"}, None, None),
    ],
)
def test_the_base_url_is_absolute_or_absent(document, url, expected):
    assert read(document if "swagger" in document else {"openapi": "3.0.0", **document}, url=url).base_url == expected


def test_a_recursive_schema_stands_alone_with_only_what_it_reaches():
    tree = {"type": "object", "properties": {"kids": {"type": "array", "items": ref("Tree")}}}
    [draft] = read(echo(ref("Tree"), Tree=tree, Unused=TEXT)).drafts
    assert list(draft.input_schema["$defs"]) == list(draft.output_schema["$defs"]) == ["Tree"]
    assert takes(draft, {"kids": [{"kids": []}]})
    assert not takes(draft, {"kids": [{"kids": 1}]})


def test_a_chain_of_references_may_be_longer_than_the_stack():
    chain = {f"S{index}": {"properties": {"next": ref(f"S{index + 1}")}} for index in range(1500)}
    assert len(read_api(echo(ref("S0"), **chain), "api").drafts[0].input_schema["$defs"]) == 1500


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "string", "enum": ["a"], "nullable": True}, None, "b"),
        ({"allOf": [ref("Text")], "nullable": True}, None, 1),
        ({**ref("Text"), "x-nullable": True}, None, 1),
        ({**ref("Text"), "maxLength": 1}, "long", None),
        ({"minimum": 1, "exclusiveMinimum": True}, 2, 1),
        ({"maximum": 1, "exclusiveMaximum": False}, 1, 2),
        ({"type": "string", "pattern": r"\p{L}", "required": True, "minLength": "2"}, "1", 1),
    ],
)
def test_older_spellings_keep_their_meaning(schema, good, bad):
    [draft] = read(echo(schema, Text=TEXT)).drafts
    assert takes(draft, good)
    assert not takes(draft, bad)


def test_read_only_leaves_inputs_and_write_only_leaves_outputs():
    base = {
        "properties": {"id": ref("Id"), "made": TEXT, "secret": {"writeOnly": True}},
        "required": ["made", "secret"],
    }
    pet = {"allOf": [ref("Base"), {"required": ["id"], "properties": {"made": {"readOnly": True}}}]}
    body = {"properties": {"pet": ref("Pet"), "base": ref("Base")}}
    [draft] = read(echo(body, Pet=pet, Base=base, Id={"readOnly": True})).drafts
    assert takes(draft, {"pet": {"secret": 1}})
    assert not takes(draft, {"pet": {}})
    assert not takes(draft, {"base": {"secret": 1}})
    assert '"id"' not in json.dumps(draft.input_schema)
    assert "secret" not in json.dumps(draft.output_schema)


def test_names_and_values_that_look_like_keywords_are_data():
    data = {"$ref": "#/nowhere", "nullable": True, "pattern": "("}
    properties = dict.fromkeys(("nullable", "$ref", "pattern", "example", "readOnly"), TEXT)
    schema = {"properties": properties, "default": data, "enum": [data], "const": data, "examples": [data]}
    api = read(echo(schema))
    assert api.drafts[0].input_schema["properties"]["body"] == schema
    assert api.notices == []


def test_a_parent_that_lists_its_subtypes_can_be_called():
    pet = {"oneOf": [ref("Cat"), ref("Dog")], "discriminator": {"propertyName": "kind"}, "required": ["kind"]}
    [draft] = read(echo(ref("Pet"), Pet=pet, Cat={"allOf": [ref("Pet")]}, Dog={"allOf": [ref("Pet")]})).drafts
    checker(draft.input_schema)({"body": {"kind": "Cat"}})
    with pytest.raises(Invalid):
        checker(draft.input_schema)({"body": {}})


def test_sibling_files_are_read_only_with_a_path(tmp_path, monkeypatch):
    (tmp_path / "parts.yaml").write_text("Day: {$ref: '#/Days'}\nDays: {enum: [2027-01-04, on]}")
    monkeypatch.chdir(tmp_path)
    document = echo({"$ref": "parts.yaml#/Day"})
    [draft] = read(document, path=str(tmp_path / "api.json")).drafts
    assert takes(draft, "2027-01-04")
    assert not takes(draft, True)
    api = read(document)
    assert takes(api.drafts[0], True)
    assert "parts.yaml#/Day" in api.notices[0]


def test_siblings_are_fetched_once_and_from_the_same_origin_only():
    asked = []

    def fetch(url):
        asked.append(url)
        if url.endswith("gone.json"):
            raise Upstream("404")
        return parse_document("A: {$ref: '../api.json#/components/schemas/Text'}", url)

    others = ["gone.json#/A", "gone.json#/B", "//b.test/a", "http://a.test/a", "https://a.test:81/a", "file:///a"]
    document = echo({"allOf": [{"$ref": each} for each in ("p/a.yaml#/A", *others)]}, Text=TEXT)
    api = read(document, url="https://a.test/api.json", fetch=fetch)
    assert asked == ["https://a.test/p/a.yaml", "https://a.test/gone.json"]
    assert len(api.notices) == len(others)
    assert takes(api.drafts[0], "a")
    assert not takes(api.drafts[0], 1)


def test_no_damage_to_a_document_is_an_unexpected_error():
    whole = json.loads(schemas.read(schemas.OPENAPI))
    junk = [None, True, -1, "", "(", [], [[]], {}, {"$ref": "#"}, {"$ref": 1}, {"$ref": "#/paths"}, [{"in": []}]]
    chance = random.Random(1)
    for _ in range(40):
        document = json.loads(json.dumps(whole | {"paths": dict(chance.sample(list(whole["paths"].items()), 2))}))
        for _ in range(60):
            parent = document[chance.choice(["paths", "components"])]
            while parent:
                key = chance.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
                if not isinstance(parent[key], dict | list) or (chance.random() < 0.05 and len(parent) > 2):
                    parent[key] = copy.deepcopy(chance.choice(junk))
                    break
                parent = parent[key]
        read(document)
