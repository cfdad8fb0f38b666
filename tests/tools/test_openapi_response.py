import msgspec
import pytest

from taikit.tools.openapi.response import read_response

pytestmark = pytest.mark.databases()


@pytest.mark.parametrize(
    ("content_type", "body", "expected"),
    [
        ("application/json", b'{"n": 123456789012345678901234567890}', {"n": 123456789012345678901234567890}),
        ("Application/Problem+JSON; charset=UTF-8", b"\xef\xbb\xbf[1]", [1]),
        ("application/json", b"<html>", "<html>"),
        ("application/json", b'"\\ud800"', '"\\ud800"'),
        ("application/json", b"[1e999]", "[1e999]"),
        pytest.param("application/json", b"[" * 5000 + b"]" * 5000, "[" * 5000 + "]" * 5000, id="deep"),
        ("application/json", b"", None),
        ('text/plain; charset="latin-1"', b"caf\xe9", "café"),
        ("text/plain; charset=unheard-of", b"a\xff", "a\ufffd"),
        ("text/plain; charset=utf-7", b"+2AA-", "?"),
        ("application/xml", b"<a/>", "<a/>"),
        ("image/png", b"\x89P", {"mediaType": "image/png", "base64": "iVA="}),
        ("", b"\x89P", {"mediaType": "application/octet-stream", "base64": "iVA="}),
    ],
)
def test_any_reply_becomes_json_data(content_type, body, expected):
    assert msgspec.json.decode(msgspec.json.encode(read_response(content_type, body))) == expected
