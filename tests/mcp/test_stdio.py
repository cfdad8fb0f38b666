import json
import subprocess
import sys

import pytest

from support.door import META, request
from support.processes import TAIKIT, taikit


def exchange(*messages, options=(), **variables):
    lines = (each if isinstance(each, bytes) else json.dumps(each).encode() for each in messages)
    ran = taikit("mcp", "stdio", *options, stdin=b"\n".join(lines), **variables)
    assert (ran.status, ran.err) == (0, "")
    return [json.loads(line) for line in ran.lines]


def call(tool, request_id=1, /, **arguments):
    return request("tools/call", request_id, name=tool, arguments=arguments)


def test_the_agent_is_a_principal_of_its_own_whose_key_can_be_narrowed(kit, ingest):
    ingest({"notes": "5432"}, scope="private")
    replies = exchange(call("facts_add", fact="x"), call("impact", 2, subject="5432", scopes=["private"]))
    added, refused = (each["result"] for each in sorted(replies, key=lambda each: each["id"]))
    [key] = kit.call("keys.list")["data"]
    assert (added["structuredContent"]["data"]["author"], key["role"], refused["isError"]) == (
        "mcp-agent",
        "editor",
        True,
    )
    kit.call("keys.edit", id="mcp-agent", tools=["recall"])
    assert [each["name"] for each in exchange(request("tools/list"))[0]["result"]["tools"]] == ["recall"]
    kit.call("keys.revoke", id="mcp-agent")
    assert "has stopped working" in exchange(call("recall", query="x"))[0]["error"]["message"]
    assert "result" in exchange(call("recall", query="x"), options=["--as", "another"])[0]


def test_a_call_is_approved_at_the_terminal_and_the_page_is_named_only_with_a_server(box, serve):
    [parked] = exchange(call("box_remove", name="a"))
    where = parked["result"]["structuredContent"]
    assert (where["url"], taikit(*where["command"].split()[1:]).status) == (None, 0)
    assert (exchange(call("box_remove", name="a"))[0]["result"]["isError"], len(box.calls)) == (False, 1)
    url = serve().url
    assert exchange(call("box_remove", name="b"))[0]["result"]["structuredContent"]["url"].startswith(url)


@pytest.mark.databases("sqlite")
def test_a_bad_line_costs_only_itself_and_a_handshake_opens_nothing(home):
    ping = json.dumps(request("ping")).encode()
    replies = exchange(b"\xef\xbb\xbf" + ping + b"\r", b"", b"{", b"\xff", b"x" * 3_000_000, [request("ping", 2)], ping)
    codes = [each[0]["id"] if isinstance(each, list) else each.get("error", {}).get("code") for each in replies]
    assert (codes, home.exists()) == ([None, -32700, -32700, 413, 2, None], False)
    command = [sys.executable, "-X", "importtime", TAIKIT, "mcp", "stdio"]
    imported = subprocess.run(command, input=ping, capture_output=True).stderr.decode().split()
    assert not {"jsonschema", "bottle", "waitress", "rich", "sqlite3", "urllib3"} & set(imported)


@pytest.mark.databases("sqlite")
def test_a_message_that_is_refused_unread_is_answered_under_its_id():
    nested = json.loads("[" * 70 + "]" * 70)
    calls = [call("recall", at, id=9, query=query) for at, query in enumerate(["x" * 1_100_000, "\ud800", nested])]
    id_last = [{"method": "tools/call", "params": each["params"], "id": 'a"', "jsonrpc": "2.0"} for each in calls]
    with_none = {"jsonrpc": "2.0", "method": "a", "params": {"half": "\ud800", "id": 9}}
    assert [(each["id"], each["error"]["code"]) for each in exchange(*calls, *id_last, with_none)] == [
        *zip([0, 1, 2, *['a"'] * 3], [413, -32700, -32700] * 2, strict=True),
        (None, -32700),
    ]


@pytest.mark.databases("sqlite")
def test_a_slow_call_holds_up_nothing_and_a_cancelled_one_is_not_answered(kit, tmp_path):
    gate = tmp_path / "open"
    kit.call("tools.add", name="wait", command=["sh", "-c", f"until [ -e {gate} ]; do sleep 0.02; done"], risk="read")
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "b"}}
    with subprocess.Popen([TAIKIT, "mcp", "stdio"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as door:
        for message in (call("wait", "a"), call("wait", "b"), cancel, request("ping", "c")):
            print(json.dumps(message), file=door.stdin)
        door.stdin.close()
        first = door.stdout.readline()
        gate.touch()
        assert [json.loads(line)["id"] for line in (first, *door.stdout)] == ["c", "a"]


@pytest.mark.databases("sqlite")
def test_a_server_gets_the_headers_of_a_tool_that_the_client_has_not_listed(kit, server, admin):
    schema = {"type": "object", "properties": {"zone": {"type": "string", "x-mcp-header": "Zone"}}}
    kit.call("tools.add", name="routed", command=["true"], risk="read", input_schema=schema)
    message = request("tools/call", name="routed", arguments={"zone": " é"}, _meta=META)
    [reply] = exchange(message, TAIKIT_URL=server.url, TAIKIT_API_KEY=admin)
    assert reply["result"]["isError"] is False


@pytest.mark.databases("sqlite")
def test_a_sub_server_and_a_refusal_reach_a_client_both_here_and_through_a_server(kit, server, admin):
    kit.call("mcp.servers.add", slug="one", tools=["brief"])
    for variables in ({}, {"TAIKIT_URL": server.url, "TAIKIT_API_KEY": admin}):
        [listed] = exchange(request("tools/list"), options=["--server", "one"], **variables)
        assert [each["name"] for each in listed["result"]["tools"]] == ["brief"]
        [missing] = exchange(request("tools/list"), options=["--server", "two"], **variables)
        assert "no MCP server has that slug" in missing["error"]["message"]
    notification = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    assert [each["error"]["code"] for each in exchange(notification, request("ping"), TAIKIT_URL=server.url)] == [401]
    server.stop()
    assert "is the server running" in exchange(request("ping"), TAIKIT_URL=server.url)[0]["error"]["message"]


def test_the_agent_is_never_a_person_or_an_admin(kit, server, admin):
    kit.call("principals.create", name="codex", kind="human", role="admin")
    for name in ("codex", "admin"):
        assert "another --as" in exchange(call("brief"), options=["--as", name])[0]["error"]["message"]
    [added] = exchange(
        call("facts_add", fact="x"), options=["--as", "own"], TAIKIT_URL=server.url, TAIKIT_API_KEY=admin
    )
    assert added["result"]["structuredContent"]["data"]["author"] == "own"
