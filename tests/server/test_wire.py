import json

import pytest

from support.processes import read_reply

MIB = 1024 * 1024


def refusal(reply):
    assert "data" not in reply.json
    assert reply.json["error"]
    return reply.status, reply.json["code"]


def nested(levels):
    return b'{"subject": ' + b"[" * (levels - 1) + b"]" * (levels - 1) + b"}"


def test_bad_bodies(server, admin):
    for body in (b"{", b"\xff", b'{"subject": "\\ud800"}', b'{"limit": NaN}', b"{} x", nested(65), nested(200_000)):
        reply = server.post("/api/impact", body, admin)
        assert (reply.status, reply.json) == (400, {"error": "malformed request body", "code": "validation"})
    for body in (b"[]", b"null", b'"x"', b"", nested(64)):
        reply = server.post("/api/impact", body, admin)
        assert (refusal(reply), set(reply.json["fields"][0])) == ((422, "validation"), {"path", "type"})


def test_a_rejected_value_is_neither_echoed_nor_logged(server, admin):
    body = {"name": ["hunter2"], "role": "hunter2!", "lanes": ["hunter2!"], "expires": "hunter2", "extra": "hunter2"}
    replies = [server.post("/api/auth/api-keys", body, admin), server.get("/api/docs?limit=hunter2", admin)]
    replies += [server.post("/api/auth/api-keys", {"name": "x", "condition": '"hunter2" +'}, admin)]
    assert sorted(field["path"] for field in replies[0].json["fields"]) == [
        "expires",
        "extra",
        "lanes.0",
        "name",
        "role",
    ]
    assert {reply.status for reply in replies} == {422}
    assert "hunter2" not in repr([reply.body for reply in replies]) + server.log


def test_a_body_is_json_whatever_its_content_type(server, admin):
    for kind in ("application/x-www-form-urlencoded", "text/plain", "multipart/form-data"):
        assert server.post("/api/impact", {"subject": "é"}, admin, headers={"Content-Type": kind}).status == 200


def test_queries_are_typed_utf8_and_strict(server, admin, ingest):
    ingest({"a": "x", "b": "x"}, source="café 数")
    assert server.get("/api/docs?source=caf%C3%A9+%E6%95%B0&limit=1", admin).json["meta"]["available"] == 2
    for query in ("limit=x", "limit=1&limit=2", "limt=1", "limit=1.0"):
        assert refusal(server.get(f"/api/docs?{query}", admin)) == (422, "validation")
    assert refusal(server.get("/api/docs?source=%FF", admin)) == (400, "validation")
    assert refusal(server.post("/api/impact?limit=1", {"subject": "x"}, admin)) == (422, "validation")


def test_routing(server, admin):
    for path in ("/studio/nothing", "/api", "/api/nothing", "/api/auth/api-keys/a/b", "/%0A", "/%FF"):
        assert refusal(server.get(path, admin)) == (404, "not-found")
    assert server.get("HTTP://a.example/health").status == 200
    reply = server.get("/api/impact", admin)
    assert (refusal(reply), reply.headers["Allow"]) == ((405, "method-not-allowed"), "POST")
    assert server.request("DELETE", "/api/docs/roots", key=admin).status == 405
    assert (server.request("HEAD", "/health").status, server.request("HEAD", "/health").body) == (200, b"")
    assert server.request("PATCH", "/api/auth/api-keys/admin", {"id": "other"}, admin).status == 422


def test_a_body_may_be_as_large_as_its_routes_limit_and_no_larger(server, admin):
    question = b'{"subject": "x"}'
    assert server.post("/api/impact", question.ljust(MIB), admin).status == 200
    for size in (MIB + 1, 30 * MIB):
        assert refusal(server.post("/api/impact", question.ljust(size), admin)) == (413, "too-large")
    upload = json.dumps({"machine": "a", "path": "/a"}).encode()
    assert server.post("/api/docs/upload", upload.ljust(25 * MIB), admin).status == 200
    assert refusal(server.post("/api/docs/upload", upload.ljust(25 * MIB + 1), admin)) == (413, "too-large")


@pytest.mark.parametrize("expect", ["", "Expect: 100-continue\r\n"])
def test_a_declared_length_over_the_limit_is_refused_before_the_body(server, expect):
    with server.connect() as connection:
        connection.sendall(
            f"POST /api/impact HTTP/1.1\r\nHost: x\r\n{expect}Content-Length: {2 * MIB}\r\n\r\n".encode()
        )
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_waitress_own_refusals_are_json(server):
    chunked = b"POST /api/impact HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
    requests = {
        b"nonsense hunter2\r\n\r\n": (400, "validation"),
        b"POST /api/impact HTTP/1.1\r\nContent-Length: hunter2\r\n\r\n": (400, "validation"),
        b"POST /api/impact HTTP/1.1\r\nContent-Length: " + b"1" * 5000 + b"\r\n\r\n": (400, "validation"),
        b"GET http://[hunter2/ HTTP/1.1\r\n\r\n": (400, "validation"),
        chunked + b"hunter2\r\n": (400, "validation"),
        chunked + b"200000\r\n" + bytes(2 * MIB): (413, "too-large"),
        b"GET /health HTTP/1.1\r\nX: " + b"x" * 70_000 + b"\r\n\r\n": (431, "too-large"),
        b"POST /api/impact HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n": (501, "not-implemented"),
    }
    for request, expected in requests.items():
        with server.connect() as connection:
            connection.sendall(request)
            reply = read_reply(connection)
        assert (refusal(reply), b"hunter2" in reply.body) == (expected, False)


@pytest.mark.databases("sqlite")
def test_a_cache_is_told_all_that_a_reply_varies_by(serve):
    reply = serve(TAIKIT_CORS_ORIGINS="https://app.example").get("/openapi.json", headers={"Accept-Encoding": "gzip"})
    assert sorted(reply.headers.get_all("Vary")) == ["Accept-Encoding", "Origin"]
