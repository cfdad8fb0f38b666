import base64
import email.policy
import json
import random
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest

from taikit.core.errors import Invalid
from taikit.tools.arguments import checker
from taikit.tools.openapi.reading import read_api
from taikit.tools.openapi.request import build_request

pytestmark = pytest.mark.databases()

VALUES = ("blue", ["blue", "black", "brown"], {"R": 100, "G": 200, "B": 150})
BYTES = bytes(range(256))
BASE64 = base64.b64encode(BYTES).decode()


def build(operation, args, path="/a", **document):
    [draft] = read_api({**(document or {"openapi": "3.1.0"}), "paths": {path: {"post": operation}}}, "api").drafts
    checker(draft.input_schema)(args)
    return build_request(json.loads(json.dumps(draft.binding)), args)


def color(place, value, **more):
    operation = {"parameters": [{"name": "color", "in": place, **more}]}
    return build(operation, {"color": value}, "/{color}" if place == "path" else "/a")


def post(content, body):
    return build({"requestBody": {"content": content}}, {"body": body})


def parts(request):
    head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
    return [
        (part.get_param("name", header="content-disposition"), part.get_content_type(), part.get_payload(decode=True))
        for part in email.message_from_bytes(head + request.body, policy=email.policy.HTTP).iter_parts()
    ]


@pytest.mark.parametrize(
    ("place", "style", "explode", "row"),
    [
        ("path", "matrix", False, ";color=blue ;color=blue,black,brown ;color=R,100,G,200,B,150"),
        ("path", "matrix", True, ";color=blue ;color=blue;color=black;color=brown ;R=100;G=200;B=150"),
        ("path", "label", False, ".blue .blue,black,brown .R,100,G,200,B,150"),
        ("path", "label", True, ".blue .blue.black.brown .R=100.G=200.B=150"),
        ("path", "simple", False, "blue blue,black,brown R,100,G,200,B,150"),
        ("path", "simple", True, "blue blue,black,brown R=100,G=200,B=150"),
        ("query", "form", False, "color=blue color=blue,black,brown color=R,100,G,200,B,150"),
        ("query", "form", True, "color=blue color=blue&color=black&color=brown R=100&G=200&B=150"),
        ("query", "spaceDelimited", False, "- color=blue%20black%20brown color=R%20100%20G%20200%20B%20150"),
        ("query", "pipeDelimited", False, "- color=blue%7Cblack%7Cbrown color=R%7C100%7CG%7C200%7CB%7C150"),
        ("query", "deepObject", True, "- - color%5BR%5D=100&color%5BG%5D=200&color%5BB%5D=150"),
    ],
)
def test_styles_follow_the_table_of_the_specification(place, style, explode, row):
    for value, expected in zip(VALUES, row.split(), strict=True):
        if expected != "-":
            target = color(place, value, style=style, explode=explode).target
            assert target == ("/" if place == "path" else "/a?") + expected


def test_headers_cookies_and_content_parameters_are_sent():
    assert color("header", VALUES[2], explode=True).headers == {"color": "R=100,G=200,B=150"}
    assert color("cookie", ["a; b=c", True]).headers == {"Cookie": "color=a%3B%20b%3Dc; color=true"}
    assert unquote(color("query", {"n": 2**70}, content={"application/json": {}}).target) == f'/a?color={{"n":{2**70}}}'
    assert color("query", [False, 2**70, 5.0]).target == f"/a?color=false&color={2**70}&color=5"
    assert color("query", "a/b&c", allowReserved=True).target == "/a?color=a/b%26c"
    assert color("query", None).target == "/a"


def test_a_renamed_argument_goes_upstream_as_it_was():
    parameters = [{"name": name, "in": "query"} for name in ("filter[id]", "id")]
    request = build({"parameters": parameters}, {"id": 1, "id_query": 2, "filter_id": 3}, "/é/{id}?v=1#x")
    assert request.target == "/%C3%A9/1?v=1&filter%5Bid%5D=3&id=2"


@pytest.mark.parametrize(
    "value", ["", ".", "..", "../x", "a/../b", "a\\..", "%2e%2E", "%252e.", "..;x", "/", [], [".."]]
)
def test_a_path_value_cannot_climb_or_vanish(value):
    with pytest.raises(Invalid) as refusal:
        color("path", value)
    assert refusal.value.details["fields"][0]["path"] == "args.color"


@pytest.mark.parametrize("value", ["", ".", ["", ""]])
def test_a_label_cannot_make_a_dot_segment(value):
    with pytest.raises(Invalid):
        color("path", value, style="label", explode=True)


@pytest.mark.parametrize(
    "value", ["secret\r\nX: 1", "secret\n", "secret\0", ["secret\x7f"], "secret日", "secret\ud800"]
)
def test_a_header_cannot_hold_what_a_header_line_cannot(value):
    with pytest.raises(Invalid, match=r"args\.color") as refusal:
        color("header", value)
    assert "secret" not in refusal.value.message


def test_an_exploded_object_cannot_stand_in_for_another_parameter():
    with pytest.raises(Invalid, match=r"args\.filter"):
        build({"parameters": [{"name": name, "in": "query"} for name in ("filter", "force")]}, {"filter": {"force": 1}})


def test_any_text_arrives_as_it_was_and_in_its_own_place_or_is_refused():
    parameters = [{"name": place, "in": place} for place in ("path", "query", "cookie")]
    operation = {"parameters": parameters, "requestBody": {"content": {"application/x-www-form-urlencoded": {}}}}
    [draft] = read_api({"openapi": "3.1.0", "paths": {"/a/{path}/z": {"post": operation}}}, "api").drafts
    chance, sent = random.Random(1), 0
    for _ in range(1000):
        text = "".join(chance.choices([*"ab./\\?#&=;%+ @:{}é日\r\n\0", "..", "%2f"], k=chance.randint(1, 6)))
        try:
            request = build_request(draft.binding, {"path": text, "query": text, "cookie": text, "body": {text: text}})
        except Invalid:
            assert "." in text or not unquote(text).strip("/\\")
            continue
        sent += 1
        url = urlsplit(f"http://a.test{request.target}")
        assert (url.netloc, url.fragment) == ("a.test", "")
        assert [unquote(each) for each in url.path.split("/")] == ["", "a", text, "z"]
        assert ".." not in unquote(url.path).split("/")
        assert parse_qsl(url.query) == [("query", text)]
        assert [unquote(each) for each in request.headers["Cookie"].split(";")] == [f"cookie={text}"]
        assert parse_qsl(request.body.decode()) == [(text, text)]
    assert sent > 900


def test_json_is_preferred_and_keeps_large_integers():
    request = post({"application/xml": {}, "multipart/form-data": {}, "application/json": {}}, {"n": 2**70})
    assert (request.headers["Content-Type"], json.loads(request.body)) == ("application/json", {"n": 2**70})


def test_a_form_honours_its_encodings():
    media = {"encoding": {"deep": {"style": "deepObject"}, "csv": {"explode": False}}}
    body = {"deep": {"a": {"b": 1}}, "csv": [1, 2], "many": [True, "x"], "json": {"a": 1}, "none": None}
    request = post({"application/x-www-form-urlencoded": media}, body)
    assert unquote(request.body) == 'deep[a][b]=1&csv=1,2&many=true&many=x&json={"a":1}'


def test_multipart_carries_files_fields_and_objects():
    schema = {"allOf": [{"properties": {"files": {"type": "array", "items": {"type": "string", "format": "binary"}}}}]}
    content = {"multipart/form-data": {"schema": schema, "encoding": {"files": {"contentType": "image/png, image/*"}}}}
    assert parts(post(content, {"files": [BASE64], 'a"\r\n': 1, "meta": {"a": 1}})) == [
        ("files", "image/png", BYTES),
        ("a%22%0D%0A", "text/plain", b"1"),
        ("meta", "application/json", b'{"a":1}'),
    ]


def test_text_and_bytes_go_as_they_are():
    assert post({"application/xml": {"schema": {"type": "object"}}}, "<é/>").body == "<é/>".encode()
    assert post({"image/png": {}}, BASE64).body == BYTES
    assert post({"*/*": {"schema": {"format": "binary"}}}, BASE64).body == BYTES
    with pytest.raises(Invalid, match=r"args\.body: must be base64"):
        post({"image/png": {}}, "not base64!")


@pytest.mark.parametrize(
    ("collection", "expected"),
    [(None, "1,2"), ("ssv", "1%202"), ("tsv", "1%092"), ("pipes", "1%7C2"), ("multi", "1&n=2")],
)
def test_swagger_collection_formats_hold_in_queries_and_forms(collection, expected):
    declared = {"name": "n", "type": "array", "items": {"type": "integer"}, "collectionFormat": collection}
    parameters = [declared | {"in": "query"}, declared | {"in": "formData"}]
    request = build({"parameters": parameters}, {"n": [1, 2], "body": {"n": [1, 2]}}, swagger="2.0")
    assert (request.target, request.body.decode()) == (f"/a?n={expected}", f"n={expected}")


def test_swagger_files_and_bodies_are_sent_as_the_operation_consumes_them():
    upload = {"parameters": [{"name": "f", "in": "formData", "type": "file", "required": True}]}
    assert parts(build(upload, {"body": {"f": BASE64}}, swagger="2.0")) == [("f", "application/octet-stream", BYTES)]
    with pytest.raises(Invalid, match=r"args\.body: is required"):
        build(upload, {}, swagger="2.0")
    note = {"parameters": [{"name": "note", "in": "body", "schema": {"type": "string"}}]}
    assert build(note, {"body": "a"}, swagger="2.0").body == b'"a"'
    assert build(note, {"body": "a"}, swagger="2.0", consumes=["text/plain"]).body == b"a"
