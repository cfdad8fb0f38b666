import re
from pathlib import Path
from typing import get_args

import pytest

from taikit.apidoc.changes import Code
from taikit.apidoc.diff import Change, diff
from taikit.apidoc.document import ApiDocument
from taikit.core.documents import parse_document

pytestmark = pytest.mark.databases()

REPO = Path(__file__).parents[2]
PETSTORE = REPO.parent / "shared/data/petstore-openapi.yaml"


def api(text, version="3.1.0"):
    return ApiDocument({"openapi": version} | parse_document(f"{{{text}}}", "test"), "test")


def post(text, rest=""):
    return api(f"paths: {{/a: {{post: {{{text}}}}}}}, {rest}")


def seen(old, new):
    return [f"{'!' if c.breaking else ''}{c.code} {c.location}".strip() for c in diff(old, new)]


def query(more=""):
    return f"parameters: [{{in: query, name: q, {more}}}]"


def content(schema="{}", media_type="application/json"):
    return f"content: {{'{media_type}': {{schema: {schema}}}}}"


def body(*args, more=""):
    return f"requestBody: {{{content(*args)}, {more}}}"


def reply(text="", status=200):
    return f"responses: {{{status}: {{{text}}}}}"


ARRAY, STRING, NUMBER, INTEGER = (f"{{type: {name}}}" for name in ("array", "string", "number", "integer"))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("summary: a", "description: b, tags: [c], x-own: 1", []),
        ("", "deprecated: true", ["deprecation-changed"]),
        ("operationId: a", "operationId: b", ["!operation-id-changed"]),
        ("", "operationId: b", ["operation-id-changed"]),
        (
            "servers: [{url: /v1}]",
            "servers: [{url: /v2}]",
            ["!server-removed servers", "server-added servers"],
        ),
        (query(), "", ["!parameter-removed query q"]),
        ("", query(), ["parameter-added query q"]),
        ("", query("required: true"), ["!parameter-added query q"]),
        (query(), query("required: true"), ["!became-required query q"]),
        (query("required: true"), query(), ["became-optional query q"]),
        (query(), query("style: form, explode: true"), []),
        (query(), query("style: pipeDelimited"), ["!style-changed query q"]),
        (query(f"schema: {ARRAY}"), query(f"schema: {ARRAY}, explode: false"), ["!style-changed query q"]),
        (query(f"schema: {STRING}"), query(f"schema: {STRING}, explode: false"), []),
        (query("allowReserved: true"), query(), ["!style-changed query q"]),
        (query(content(NUMBER)), query(content(INTEGER)), ["!type-changed query q"]),
        ("parameters: [{in: header, name: X-Id}]", "parameters: [{in: header, name: x-id}]", []),
        ("parameters: [{in: header, name: Accept}]", "", []),
        ("", body(), ["body-added request body"]),
        ("", body(more="required: true"), ["!body-added request body"]),
        (body(), "", ["!body-removed request body"]),
        (body(), body(more="required: true"), ["!became-required request body"]),
        (body(NUMBER), body(INTEGER), ["!type-changed request body"]),
        (body(), body("{}", "Application/JSON"), []),
        (
            body(),
            body("{}", "text/csv"),
            ["!media-type-removed request body", "media-type-added request body"],
        ),
        (body(), body("{}", "*/*"), ["media-type-added request body", "media-type-removed request body"]),
        (body("{}", "*/*"), body(), ["!media-type-removed request body", "media-type-added request body"]),
        (reply(content(NUMBER)), reply(content(INTEGER)), ["type-changed response 200"]),
        (reply(content()), reply(), ["!media-type-removed response 200"]),
        (reply(), reply(status=201), ["!response-removed response 200", "response-added response 201"]),
        (reply(), reply(status="2XX"), ["response-removed response 200", "response-added response 2XX"]),
        (reply(status=404), "", ["response-removed response 404"]),
        (reply(status="default"), "", ["!response-removed response default"]),
        (reply("headers: {ETag: {}}"), reply("headers: {etag: {}}"), []),
        (reply("headers: {ETag: {}}"), reply(), ["!header-removed response 200 header ETag"]),
        (reply(), reply("headers: {ETag: {required: true}}"), ["header-added response 200 header ETag"]),
        (
            reply("headers: {ETag: {required: true}}"),
            reply("headers: {ETag: {}}"),
            ["!became-optional response 200 header ETag"],
        ),
        (
            "requestBody: {content: {multipart/form-data: {encoding: {f: {contentType: image/png}}}}}",
            "requestBody: {content: {multipart/form-data: {encoding: {f: {contentType: image/gif}}}}}",
            ["!cannot-judge request body f"],
        ),
    ],
)
def test_a_change_to_an_operation_is_judged_as_its_client_feels_it(old, new, expected):
    assert seen(post(old), post(new)) == expected


def test_changes_name_their_operation_and_breaking_ones_come_first():
    old, new = api("paths: {/z: {get: {}}}"), api("paths: {/a: {put: {}}}")
    assert diff(old, new) == [
        Change(
            breaking=True,
            code="operation-removed",
            operation="GET /z",
            location="",
            message="the operation was removed",
        ),
        Change(
            breaking=False,
            code="operation-added",
            operation="PUT /a",
            location="",
            message="the operation was added",
        ),
    ]


def test_renaming_a_path_parameter_or_moving_it_to_the_path_item_is_no_change():
    old = api("paths: {'/a/{id}': {get: {parameters: [{in: path, name: id, schema: {type: string}}]}}}")
    new = api("paths: {'/a/{key}': {parameters: [{in: path, name: key, schema: {type: string}}], get: {}}}")
    assert diff(old, new) == []


def test_an_operation_overrides_a_parameter_of_its_path():
    new = api(f"paths: {{/a: {{{query('required: true')}, post: {{{query()}}}}}}}")
    assert diff(post(query()), new) == []


@pytest.mark.parametrize(
    ("legacy", "modern"),
    [
        ("{type: string, nullable: true}", "{type: [string, 'null']}"),
        ("{type: string, nullable: true}", "{anyOf: [{type: string}, {type: 'null'}]}"),
        ("{allOf: [{type: object}], nullable: true}", "{oneOf: [{type: object}, {type: 'null'}]}"),
        ("{minimum: 1, exclusiveMinimum: true}", "{exclusiveMinimum: 1}"),
        ("{maximum: 1, exclusiveMaximum: false}", "{maximum: 1}"),
        ("{$ref: '#/x-text', maxLength: 1}", STRING),
    ],
)
def test_moving_from_3_0_to_3_1_is_no_change(legacy, modern):
    old, new = (
        f"paths: {{/a: {{post: {{{body(s)}, {reply(content(s))}}}}}}}, x-text: {STRING}" for s in (legacy, modern)
    )
    assert diff(api(old, "3.0.3"), api(new)) == []


def secured(own, top="[]", key="{type: apiKey, in: header, name: X-Key}", name="key", url="/token"):
    oauth = f"{{type: oauth2, flows: {{password: {{tokenUrl: {url}}}}}}}"
    schemes = f"components: {{securitySchemes: {{{name}: {key}, oauth: {oauth}}}}}"
    return post(f"security: {own}" if own else "", f"security: {top}, {schemes}")


TIGHTENED, LOOSENED = ["!security-tightened security"], ["security-loosened security"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (secured(""), secured("", top="[{key: []}]"), TIGHTENED),
        (secured("[{key: []}]"), secured("", top="[{key: []}]"), []),
        (secured("", top="[{key: []}]"), secured("[]", top="[{key: []}]"), LOOSENED),
        (secured("[{key: []}, {}]"), secured("[{key: []}]"), TIGHTENED),
        (secured("[{key: []}]"), secured("[{oauth: []}, {key: []}]"), LOOSENED),
        (secured("[{key: []}]"), secured("[{key: [], oauth: []}]"), TIGHTENED),
        (secured("[{oauth: [read]}]"), secured("[{oauth: [read, write]}]"), TIGHTENED),
        (secured("[{oauth: [read, write]}]"), secured("[{oauth: [read]}]"), LOOSENED),
        (secured("[{key: []}]"), secured("[{token: []}]", name="token"), []),
        (secured("[{key: []}]"), secured("[{key: []}]", key="{type: apiKey, in: header, name: x-key}"), []),
        (
            secured("[{key: []}]"),
            secured("[{key: []}]", key="{type: http, scheme: bearer}"),
            ["!security-scheme-changed security key"],
        ),
        (
            secured("[{oauth: []}]"),
            secured("[{oauth: []}]", url="/moved"),
            ["!security-scheme-changed security oauth", "security-scheme-changed security oauth"],
        ),
    ],
)
def test_security_breaks_when_credentials_that_worked_no_longer_do(old, new, expected):
    assert seen(old, new) == expected


def test_a_client_reads_the_request_of_a_webhook_or_a_callback():
    old, new = (api(f"webhooks: {{ping: {{post: {{{body(s)}}}}}}}") for s in (INTEGER, NUMBER))
    assert seen(old, new) == ["!type-changed request body"]
    old, new = (post(f"callbacks: {{done: {{url: {{post: {{{body(s)}}}}}}}}}") for s in (INTEGER, NUMBER))
    assert seen(old, new) == ["!type-changed callback POST url request body"]


@pytest.mark.parametrize("union", ["", "oneOf: [{$ref: '#/components/schemas/NAME'}],"])
def test_the_subtypes_of_a_discriminator_are_compared_by_their_value(union):
    def pets(name, lives):
        pet = "{$ref: '#/components/schemas/Pet'}"
        branches = union.replace("NAME", name)
        schemas = f"""Pet: {{type: object, {branches} discriminator: {{propertyName: kind}}}},
            {name}: {{allOf: [{pet}, {{properties: {{lives: {lives}}}}}]}}"""
        return post(body(pet), f"components: {{schemas: {{{schemas}}}}}")

    assert seen(pets("Cat", NUMBER), pets("Cat", INTEGER)) == ["!type-changed request body lives"]
    assert "!discriminator-changed request body kind" in seen(pets("Cat", NUMBER), pets("Feline", NUMBER))


@pytest.mark.parametrize(
    "part",
    [
        "parameters: [REF]",
        "requestBody: REF",
        "responses: {200: REF}",
        body("REF"),
        reply("headers: {A: REF}"),
    ],
)
def test_a_remote_reference_is_compared_by_its_text(part):
    one, same, other = (post(part.replace("REF", f"{{$ref: 'urn:example:{name}'}}")) for name in "aab")
    assert diff(one, same) == []
    assert {(change.breaking, change.code) for change in diff(one, other)} == {(True, "cannot-judge")}


@pytest.mark.skipif(not PETSTORE.exists(), reason="the Petstore sample is not beside this checkout")
def test_a_property_removed_from_the_petstore_breaks_its_readers_and_writers():
    data = parse_document(PETSTORE.read_text(), "petstore")
    old = ApiDocument.read(str(PETSTORE))
    assert diff(old, ApiDocument(data, "same")) == []
    del data["components"]["schemas"]["Pet"]["properties"]["status"]
    changes = diff(old, ApiDocument(data, "new"))
    assert {(change.breaking, change.code) for change in changes} == {(True, "property-removed")}
    places = {(change.operation, change.location) for change in changes}
    assert {
        ("POST /pet", "request body status"),
        ("GET /pet/findByStatus", "response 200 [].status"),
    } <= places


def test_the_docs_explain_every_code():
    rows = re.findall(r"^\| (`.+?) \|", (REPO / "docs/openapi-diff.md").read_text(), re.MULTILINE)
    assert set(re.findall(r"`([a-z-]+)`", " ".join(rows))) == set(get_args(Code))
