import gzip
import re

import pytest

from support.processes import REPOSITORY

pytestmark = pytest.mark.databases("sqlite")

STATIC = REPOSITORY / "server/static"


def assets_of(server):
    return "/" + re.search(r'src="(studio/assets/\w+)/main.js"', server.get("/").body.decode())[1]


def test_the_page_and_its_files_are_served_and_nothing_else_is(server, kit):
    page, assets = server.get("/studio/memory/facts/7"), assets_of(server)
    assert (page.status, page.headers["Cache-Control"]) == (200, "no-store")
    assert f'src="../../..{assets}/main.js"' in page.body.decode()
    policy = page.headers["Content-Security-Policy"]
    assert all(rule in policy for rule in ("default-src 'none'", "frame-ancestors 'none'", "require-trusted-types-for"))
    assert "unsafe" not in policy

    for path in (*STATIC.rglob("*.js"), STATIC / "studio.css"):
        plain = server.get(f"{assets}/{path.relative_to(STATIC)}", headers={"Accept-Encoding": "gzip;q=0"})
        assert (plain.body, "immutable" in plain.headers["Cache-Control"]) == (path.read_bytes(), True)
    packed = server.get(f"{assets}/studio.css", headers={"Accept-Encoding": "br, gzip"})
    assert (gzip.decompress(packed.body), packed.headers["Vary"]) == (plain.body, "Accept-Encoding")

    offered = server.get(f"{assets}/operations.js").body.decode()
    assert ('"facts.add":["POST","/api/facts","memory:write",0]' in offered, "docs.ingest" in offered) == (True, False)
    for section in re.findall(r'^ +(?:single\(|id: )"(\w+)"', (STATIC / "core/sections.js").read_text(), re.MULTILINE):
        assert server.get(f"/studio/{section}").status == 200
    for path in (
        "/studio/nothing",
        "/studios",
        f"{assets}/index.html",
        f"{assets}/../app.py",
        "/studio/assets/0/main.js",
    ):
        assert server.get(path).json["code"] == "not-found", path
    assert server.post("/", {}).json["code"] == "not-found"

    kit.call("config.set", name="studio", value="false")
    kit.call("config.reload")
    assert [server.get(path).json["code"] for path in ("/", "/studio/inbox", f"{assets}/main.js")] == ["not-found"] * 3
