import copy

import pytest

from taikit.apidoc.diff import diff
from taikit.apidoc.document import ApiDocument
from taikit.core.documents import parse_document
from taikit.core.errors import Invalid

pytestmark = pytest.mark.databases()

REFERRING = """
openapi: 3.1
servers: [{url: "/{v}", variables: {v: {default: v1}}}]
security: [{oauth: [read]}]
paths:
  /a/{id}: {$ref: "#/components/pathItems/A"}
components:
  securitySchemes: {oauth: {type: oauth2, flows: {password: {tokenUrl: /token}}}}
  pathItems:
    A:
      post:
        parameters: [{$ref: "#/components/parameters/a~1b~0c%20%7Bd%7D"}]
        requestBody: {$ref: "#/components/requestBodies/B"}
        responses: {200: {$ref: "#/components/responses/R"}}
  parameters: {"a/b~c {d}": {in: query, name: q, schema: {$ref: "#/components/schemas/S/anyOf/0"}}}
  requestBodies: {B: {content: {text/plain: {schema: {$ref: "#text"}}}}}
  responses: {R: {headers: {H: {$ref: "#/components/headers/H"}}, content: {a/b: {schema: {$ref: "#all"}}}}}
  headers: {H: {required: true}}
  schemas:
    S: {anyOf: [{$anchor: text, type: string}]}
    All:
      $anchor: all
      required: [a]
      properties: {a: {enum: [1], minimum: 0, multipleOf: 1}, b: {items: {pattern: a}, not: {maxLength: 1}}}
      oneOf: [{type: [object]}]
      discriminator: {propertyName: a, mapping: {s: S}}
"""
INLINE = """
openapi: 3.0
servers: [{url: /v1}]
security: [{oauth: [read]}]
paths:
  /a/{id}:
    post:
      parameters: [{in: query, name: q, schema: {type: string}}]
      requestBody: {content: {text/plain: {schema: {type: string}}}}
      responses: {200: {headers: {H: {required: true}}}}
components:
  securitySchemes: {oauth: {type: oauth2, flows: {password: {tokenUrl: /token}}}}
"""


def load(text):
    return ApiDocument(parse_document(text, "api"), "api")


def test_every_kind_of_reference_is_followed():
    assert [change.message for change in diff(load(INLINE), load(REFERRING))] == ["a/b was added"]


def test_a_reference_is_relative_to_the_file_that_holds_it(tmp_path):
    def write(folder, kind):
        (folder / "the parts").mkdir(parents=True)
        (folder / "api.yaml").write_text("openapi: 3.0.3\npaths: {/a: {$ref: 'the%20parts/a.yaml'}}")
        (folder / "the parts/a.yaml").write_text(
            "put: {requestBody: {content: {a/b: {schema: {$ref: 'node.json#/Node'}}}}}"
        )
        node = f'{{"Node": {{"properties": {{"next": {{"$ref": "#/Node"}}, "id": {{"type": "{kind}"}}}}}}}}'
        (folder / "the parts/node.json").write_text(node, encoding="utf-16")
        return ApiDocument.read(str(folder / "api.yaml"))

    changes = diff(write(tmp_path / "old", "string"), write(tmp_path / "new", "integer"))
    assert [(change.operation, change.location) for change in changes] == [("PUT /a", "request body id")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[1]", "does not hold an object"),
        ("swagger: '2.0'", "Swagger 2"),
        ("name: other", "no `openapi` field"),
        ("openapi: 4.0.0", "version such as"),
        ("{openapi: 3.1.0, paths: []}", "#/paths must be an object"),
        ("{openapi: 3.1.0, paths: {/a: {get: {parameters: [{in: body, name: b}]}}}}", "0/in must be query"),
        ("{openapi: 3.1.0, paths: {/a: {$ref: '#/gone'}}}", "#/gone, which does not exist"),
        ("{openapi: 3.1.0, paths: {/a: {$ref: '#/paths/~1a'}}}", "leads back to itself"),
        ("{openapi: 3.1.0, paths: {/a: {$ref: gone.yaml}}}", "gone.yaml, which is not a file"),
        ("{openapi: 3.1.0, components: {schemas: {A: {$ref: '#/components/schemas/A'}}}}", "back to itself"),
        ("{openapi: 3.1.0, components: {schemas: {A: {items: {$ref: '#/gone'}}}}}", "does not exist"),
        ("{openapi: 3.1.0, components: {schemas: {A: {type: text}}}}", "A/type must name JSON types"),
        ("{openapi: 3.1.0, components: {schemas: {A: {minimum: low}}}}", "must be a finite number"),
        ("{openapi: 3.1.0, components: {schemas: {A: {multipleOf: 0}}}}", "greater than 0"),
    ],
)
def test_a_bad_document_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "api.yaml").write_text(text)
    with pytest.raises(Invalid, match=cause):
        ApiDocument.read(str(tmp_path / "api.yaml"))


def test_parsed_data_cannot_reach_a_file():
    with pytest.raises(Invalid, match="read the document from a file"):
        load("{openapi: 3.1.0, paths: {/a: {$ref: other.yaml}}}")


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.parametrize("wrong", [None, True, -1.5, "", "a\0b", [], [[1]], {}, {"$ref": 1}, {1: {2: 3}}])
def test_a_wrong_value_anywhere_is_refused_or_compared_and_never_a_traceback(wrong):
    good, data = load(REFERRING), parse_document(REFERRING, "api")
    for parent, key in list(places(data)):
        original, parent[key] = parent[key], wrong
        try:
            document, twin = ApiDocument(data, "api"), ApiDocument(copy.deepcopy(data), "api")
        except Invalid:
            continue
        finally:
            parent[key] = original
        assert diff(document, twin) == []
        diff(good, document)
        diff(document, good)
