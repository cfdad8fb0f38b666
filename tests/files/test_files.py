import subprocess
from urllib.parse import quote

import pytest

from support.processes import TAIKIT, read_reply, taikit

MARK = {"x-taikit-upload": "1"}


def upload(server, key, name, data=b"x", **headers):
    return server.post(f"/api/files?name={quote(name, safe='')}", data, key, headers=MARK | headers)


def test_a_file_is_its_owners_on_every_server_and_is_never_a_page(serve, new_key, admin):
    first, second, key, data = serve(), serve(), new_key(role="editor"), b"<script>\0\xff"
    stored = upload(first, key, 'é "a"+b.html', data, **{"Content-Type": "text/html"})
    file = stored.json["data"]
    assert (stored.status, file["name"], file["size"], file["mediaType"]) == (201, 'é "a"+b.html', 10, "text/html")
    got = second.get(file["url"], key)
    assert (got.body, got.headers["Content-Type"]) == (data, "application/octet-stream")
    assert (got.headers["Content-Disposition"][:10], got.headers["X-Content-Type-Options"]) == ("attachment", "nosniff")
    assert [second.get(file["url"], admin).status, second.get("/api/files", admin).json["data"]] == [404, []]
    assert [second.request("DELETE", f"/api/files/{file['id']}", key=at).status for at in (admin, key, key)] == [
        404,
        200,
        404,
    ]


@pytest.mark.databases("sqlite")
def test_a_name_cannot_escape_and_the_header_is_required(server, admin):
    wrong = ["", ".", "..", "../a", "/etc/a", "a\\b", "a\0", "a\r\nb", "a\u202egnp.exe", "é" * 128]
    assert {upload(server, admin, name).status for name in wrong} == {422}
    assert server.post("/api/files?name=a", b"x", admin).status == 403
    assert server.get("/api/files", admin).json["data"] == []


@pytest.mark.databases("sqlite")
@pytest.mark.parametrize("expect", ["", "Expect: 100-continue\r\n"])
def test_a_declared_length_over_the_cap_is_refused_before_the_body(server, admin, expect):
    with server.connect() as connection:
        head = f"POST /api/files?name=a HTTP/1.1\r\nHost: a\r\nx-api-key: {admin}\r\nx-taikit-upload: 1\r\n{expect}"
        connection.sendall(f"{head}Content-Length: {25 * 2**20 + 1}\r\n\r\n".encode())
        assert connection.recv(12, 2) == b"HTTP/1.1 413"
        assert read_reply(connection).json["code"] == "too-large"
    assert upload(server, admin, "a", b"x" * 25 * 2**20).status == 201


def test_each_principal_has_a_quota(serve, new_key):
    server, key = serve(TAIKIT_FILE_QUOTA_BYTES="20000"), new_key(role="editor")
    assert [upload(server, key, "a", b"x" * size).status for size in (15_000, 6000, 0, 0)] == [201, 413, 201, 413]
    assert upload(server, new_key(role="editor"), "a", b"x" * 20_000).status == 201


@pytest.mark.parametrize("is_remote", [False, True])
def test_the_command_line_keeps_the_bytes_and_reads_text_in_parts(request, monkeypatch, write, is_remote):
    if is_remote:
        monkeypatch.setenv("TAIKIT_API_KEY", request.getfixturevalue("admin"))
        monkeypatch.setenv("TAIKIT_URL", request.getfixturevalue("server").url)
    data = bytes(range(256))
    assert taikit("files", "upload", write({"a b.bin": data}) / "a b.bin").status == 0
    assert subprocess.check_output([TAIKIT, "files", "download", "a b.bin"]) == data
    assert "is not text" in taikit("files", "read", "a b.bin").err
    for text in ("old", "café au lait"):
        taikit("files", "upload", "-", "--name", "menu", stdin=text.encode("utf-16"))
    part = taikit("files", "read", "menu", "--offset", "3", "--length", "4", "--json").json["data"]
    assert (part["text"], part["nextOffset"], len(taikit("files", "list").lines)) == ("é au", 7, 3)
