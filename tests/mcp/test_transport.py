import time

import pytest

from support.door import META, VERSION, Door, request

LEGACY = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
NOTIFICATION = {"jsonrpc": "2.0", "method": "notifications/initialized"}


@pytest.fixture
def door(server, new_key):
    return Door(server, new_key(role="editor"))


@pytest.mark.databases("sqlite")
def test_each_era_has_its_own_methods_and_fields(door):
    for asked, agreed in (
        ("2025-03-26",) * 2,
        ("2025-06-18",) * 2,
        ("2024-11-05", "2025-11-25"),
        (VERSION, "2025-11-25"),
    ):
        reply = door.post(request("initialize", **LEGACY | {"protocolVersion": asked}))
        assert (reply.json["result"]["protocolVersion"], reply.headers["Mcp-Session-Id"]) == (agreed, None)
    accepted = door.post(NOTIFICATION)
    assert (accepted.status, accepted.body, door.post(request("ping")).json["result"]) == (202, b"", {})
    assert set(door.post(request("tools/list")).json["result"]) == {"tools"}
    listed = door.send("tools/list").json["result"]
    assert (listed["resultType"], listed["cacheScope"], listed["ttlMs"]) == ("complete", "private", 30_000)
    assert door.send("server/discover").json["result"]["supportedVersions"][::3] == [VERSION, "2025-03-26"]
    unknown = door.send("ping"), door.post(request("prompts/list"))
    assert [(each.status, each.json["error"]["code"]) for each in unknown] == [(404, -32601), (200, -32601)]
    for method in ("GET", "DELETE"):
        declined = door.server.request(method, "/api/mcp/", headers=door.headers)
        assert (declined.status, declined.headers["Allow"], declined.json["jsonrpc"]) == (405, "POST", "2.0")


@pytest.mark.databases("sqlite")
def test_a_bad_message_gets_the_error_that_names_its_fault(door):
    call = request("tools/call", "x", name="brief", _meta=META)
    whole = {"MCP_Protocol_Version": VERSION, "Mcp_Method": "tools/call", "Mcp_Name": "brief"}
    future = request("tools/list", "x", _meta=META | {"io.modelcontextprotocol/protocolVersion": "2099-01-01"})
    for body, headers, expected in [
        (b"{", {}, (400, -32700, None)),
        (b"[" * 5000 + b"]" * 5000, {}, (400, -32700, None)),
        (b" " * 1_100_000, {}, (413, 413, None)),
        ([], {}, (400, -32600, None)),
        (7, {}, (400, -32600, None)),
        (request("ping", None), {}, (400, -32600, None)),
        (request("ping", True), {}, (400, -32600, None)),
        ({"id": "x", "method": "ping"}, {}, (400, -32600, "x")),
        (request("ping", "x") | {"params": []}, {}, (400, -32602, "x")),
        (request("ping", "x"), {"MCP_Protocol_Version": "1999-01-01"}, (400, -32022, "x")),
        (NOTIFICATION, {"MCP_Protocol_Version": "1999-01-01"}, (400, -32022, None)),
        (request("ping", "x", half="\ud800"), {}, (400, -32700, "x")),
        (future, {"MCP_Protocol_Version": "2099-01-01"}, (400, -32022, "x")),
        (request("tools/list", "x"), whole, (400, -32602, "x")),
        (call, {}, (400, -32020, "x")),
        (call, whole | {"Mcp_Name": "impact"}, (400, -32020, "x")),
        (call, whole | {"Mcp_Method": "Tools/Call"}, (400, -32020, "x")),
        (call, whole | {"Mcp_Method": "=?base64?dG9vbHMvY2FsbA==?="}, (400, -32020, "x")),
        (request("tools/call", "x", name="keys_create"), {}, (200, -32602, "x")),
        (request("tools/call", "x", name="a\0é"), {}, (200, -32602, "x")),
        (request("tools/call", "x", name="brief", arguments=[]), {}, (200, -32602, "x")),
        (request("tools/list", "x", cursor="9"), {}, (200, -32602, "x")),
    ]:
        reply = door.post(body, **headers)
        assert (reply.status, reply.json["error"]["code"], reply.json["id"]) == expected, str(body)[:200]
    assert door.post(call, **whole | {"Mcp_Name": "=?base64?YnJpZWY=?="}).json["result"]["isError"] is False
    assert [each.get("error", {}).get("code") for each in door.post([7, [call], request("ping")]).json] == [
        -32600,
        -32600,
        None,
    ]
    assert "Traceback" not in door.server.log


@pytest.mark.databases("sqlite")
def test_only_sound_annotations_ask_for_headers(kit, door):
    def marked(header, kind="string"):
        return {"type": kind, "x-mcp-header": header}

    tools = {
        "sound": {"a": marked("Zone")},
        "underscore": {"a": marked("Zone_Id")},
        "twice": {"a": marked("Zone"), "b": marked("ZONE")},
        "number": {"a": marked("Zone"), "b": marked("Size", "number")},
        "unreachable": {"a": marked("Zone"), "b": {"type": "array", "items": marked("Item")}},
    }
    for name, properties in tools.items():
        schema = {"type": "object", "properties": properties}
        kit.call("tools.add", name=name, command=["true"], risk="read", input_schema=schema)
    assert [name for name, tool in door.tools.items() if "x-mcp-header" in str(tool)] == ["sound"]
    statuses = [door.send("tools/call", name=name, arguments={"a": "b"}).status for name in tools]
    assert statuses == [400, 200, 200, 200, 200]


def test_a_batch_is_of_one_revision_and_pays_for_each_call(server, new_key):
    door, call = Door(server, new_key(rate_limit="4/m")), request("tools/call", name="facts_list")
    assert door.post([call], MCP_Protocol_Version="2025-06-18").status == 400
    replies = door.post([call | {"id": number} for number in range(5)] + [NOTIFICATION]).json
    assert [(each["id"], "result" in each) for each in replies] == [(at, at < 3) for at in range(5)]
    limited = door.post(call)
    assert (limited.status, limited.json["id"], "Retry-After" in limited.headers) == (429, 1, True)


@pytest.mark.databases("sqlite")
def test_only_our_own_and_listed_origins_are_served_and_never_by_the_cookie(serve, admin):
    server = serve(TAIKIT_CORS_ORIGINS="https://app.example")
    door, ping = Door(server, admin), request("ping")
    origins = [server.url, "https://app.example", "https://evil.example", "null", "http://localhost:1"]
    assert [door.post(ping, Origin=origin).status for origin in origins] == [200, 200, 403, 403, 403]
    assert door.post(ping, Origin="http://evil.example", Host="evil.example").json["error"]["code"] == 403
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "mcp-name,mcp-param-a"}
    preflight = server.request("OPTIONS", "/api/mcp", headers=asking | {"Origin": "https://app.example"})
    assert preflight.headers["Access-Control-Allow-Headers"].endswith("mcp-name, mcp-param-a")
    signed_in = server.post("/api/login", {"key": admin}, headers={"Content-Type": "application/json"})
    assert Door(server, None).post(ping, Cookie=signed_in.headers["Set-Cookie"].partition(";")[0]).status == 401


def test_a_setting_unmounts_the_door(kit, server, admin):
    paths = ["/.well-known/oauth-protected-resource", "/.well-known/mcp-server-card", "/api/mcp/connect"]

    def seen():
        statuses = {Door(server, admin).status, *(server.get(path).status for path in paths)}
        return statuses, server.get("/api/status", admin).json["data"]["blocks"]["mcp"]

    assert seen() == ({200}, "local")
    kit.call("config.set", name="mcp", value="false")
    kit.call("config.reload")
    assert seen() == ({404}, False)


def test_during_a_reload_a_write_is_503_and_a_read_goes_on(db, door):
    db.run("UPDATE reloads SET shut_until = ?", time.time() + 50)
    write = door.send("tools/call", name="facts_add", arguments={"fact": "x"})
    assert (write.status, write.headers["Retry-After"], write.json["error"]["data"]["reloading"]) == (503, "1", True)
    assert door.call("facts_list")["structuredContent"]["data"] == []
