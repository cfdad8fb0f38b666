import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support.machine import reserved_port, wait_for_end, wait_for_server
from support.processes import REPOSITORY, wait_until
from taikit.tools import mcp_pool
from taikit.tools.definition import Failure
from taikit.tools.mcp_client import McpClients, Target

pytestmark = pytest.mark.databases()

SERVER = (sys.executable, str(REPOSITORY / "tests/support/mcp_server.py"))

# It knows only the handshake, exits on anything else first, and does what no SDK would.
OLD_SERVER = """
import json, os, signal, subprocess, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
def send(**message): print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
def text(*texts): return {"content": [{"type": "text", "text": each} for each in texts]}
print("a banner", flush=True)
first = json.loads(input())
if first["method"] != "initialize": sys.exit(1)
info = {"name": "old", "version": "1"}
send(id=first["id"], result={"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info})
for line in sys.stdin:
    request = json.loads(line)
    params = request.get("params", {})
    if request["method"] == "tools/list":
        page = int(params.get("cursor", 0))
        tool = {"name": f"t{page}", "inputSchema": {"type": "object"}}
        tool["outputSchema"] = {"type": "object", "required": ["absent"]}
        more = {"nextCursor": str(page + 1)} if page < 2 or "ENDLESS" in os.environ else {}
        send(id=request["id"], result={"tools": [tool], **more})
    elif params.get("name") == "t0":
        send(id=request["id"], result={"content": [], "structuredContent": {"other": 1}})
    elif params.get("name") == "blocks":
        send(id=request["id"], result=text("a", "b"))
    elif params.get("name") == "pids":
        send(id=request["id"], result=text(f"{os.getpid()},{subprocess.Popen(['sleep', '60']).pid}"))
    elif params.get("name") == "touch_and_be_silent":
        open(params["arguments"]["path"], "w").close()
    elif params.get("name") == "ask":
        send(id="q", **params["arguments"])
        send(id=request["id"], result=text(input()))
time.sleep(60)
"""
OLD = Target(command=(sys.executable, "-c", OLD_SERVER))


@pytest.fixture
def clients():
    opened = McpClients()
    yield opened
    opened.close()


@pytest.fixture
def call(clients):
    def call_tool(target, name, args=None, **options):
        options = {"timeout": 60, "max_bytes": 100_000, "repeatable": False} | options
        return clients.call(target, name, args or {}, **options)

    return call_tool


@pytest.fixture
def listen():
    """Starts the server on HTTP, on the same port each time."""
    started = []

    def start(**variables):
        started.append(subprocess.Popen([*SERVER, str(port)], env=os.environ | variables))
        wait_for_server(port)
        return f"http://127.0.0.1:{port}/mcp", started[-1]

    with reserved_port() as port:
        yield start
    for process in started:
        process.kill()
        process.wait()


def failure(function, *arguments, **options):
    with pytest.raises(Failure) as raised:
        function(*arguments, **options)
    return raised.value


@pytest.mark.parametrize("way", ["stdio", "stateless", "handshake"])
def test_a_server_made_with_the_sdk_is_listed_and_called(way, clients, call, listen, monkeypatch):
    target = Target(command=SERVER)
    if way != "stdio":
        url, _ = listen(TOKEN="a-secret", HANDSHAKE="1" if way == "handshake" else "")
        monkeypatch.setenv("HTTP_PROXY", url.removesuffix("/mcp"))
        assert failure(call, Target(url=url), "pid").code == "unauthorized"
        target = Target(url=url, headers=(("Authorization", "Bearer a-secret"),))

    for trusted, risk in ((False, "write"), (True, "read")):
        risks = {draft.name: draft.risk for draft in clients.list_tools(target, timeout=60, trusted=trusted)}
        assert (risks["add"], risks["pid"], risks["wipe"]) == (risk, "write", "destructive")
    assert call(target, "add", {"a": 2**70, "b": 1}) == {"result": 2**70 + 1}
    assert call(target, "say", {"text": f"[{2**70 + 1}]"}) == [2**70 + 1]
    assert call(target, "say", {"text": "12"}) == "12"
    assert failure(call, target, "fail").code == "upstream"
    with ThreadPoolExecutor(8) as threads:
        assert len(set(threads.map(lambda _: call(target, "pid")["result"], range(16)))) == 1
        slow = threads.submit(call, target, "sleep", {"seconds": 0.6})
        assert failure(call, target, "say", {"text": "x", "times": 101}, max_bytes=100).code == "too-large"
        assert slow.result() == {"result": "awake"}
    assert "response cap" in failure(call, target, "say", {"text": "x", "times": 2_000_000}).message


@pytest.mark.parametrize("handshake", ["", "1"])
def test_a_restarted_http_server_is_reconnected(handshake, call, listen, tmp_path):
    url, first = listen(HANDSHAKE=handshake)
    target = Target(url=url)
    assert failure(call, target, "sleep", {"seconds": 60}, timeout=0.5).code == "timeout"
    assert call(target, "pid") == {"result": first.pid}
    first.kill()
    first.wait()
    _, second = listen(HANDSHAKE=handshake)
    assert call(target, "pid") == {"result": second.pid}
    assert failure(call, target, "crash_once", {"path": str(tmp_path / "calls")}, repeatable=True).code == "broken"
    second.wait()
    assert failure(call, target, "pid").code == "unreachable"


def test_a_call_that_may_have_run_is_sent_again_only_if_it_is_repeatable(call, tmp_path):
    target = Target(command=SERVER, env=(("GIVEN", "yes"),))
    assert failure(call, target, "crash_once", {"path": str(tmp_path / "write")}).code == "broken"
    assert (tmp_path / "write").read_text() == "called\n"
    assert call(target, "crash_once", {"path": str(tmp_path / "read")}, repeatable=True) == {"result": "survived"}
    assert call(target, "variable", {"name": "GIVEN"}) == {"result": "yes"}
    assert call(target, "variable", {"name": "TAIKIT_HOME"}) == {"result": None}


def test_a_child_that_died_between_calls_is_started_again(call):
    pids = call(OLD, "pids")
    child = int(pids.split(",")[0])
    os.kill(child, 9)
    wait_for_end(child)
    assert call(OLD, "pids") != pids
    wait_for_end(pids)


def test_pages_are_followed_but_not_for_ever(clients):
    assert [draft.key for draft in clients.list_tools(OLD, timeout=60, trusted=False)] == ["t0", "t1", "t2"]
    endless = Target(command=OLD.command, env=(("ENDLESS", "1"),))
    assert failure(clients.list_tools, endless, timeout=60, trusted=False).code == "too-large"


def test_any_result_reaches_the_caller_and_no_question_does(clients, call):
    clients.list_tools(OLD, timeout=60, trusted=False)
    assert call(OLD, "t0") == {"other": 1}
    assert call(OLD, "blocks") == [{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]
    sampling = {"method": "sampling/createMessage", "params": {"messages": [], "maxTokens": 1}}
    form = {"message": "?", "requestedSchema": {"type": "object", "properties": {}}}
    for question in (sampling, {"method": "elicitation/create", "params": form}):
        assert "not supported" in call(OLD, "ask", question)["error"]["message"]


def test_a_server_that_cannot_start_is_quoted_without_its_credentials(call, capfd, tmp_path):
    script = 'echo first >&2; echo "bad key $KEY" >&2; exit 1'
    target = Target(command=("sh", "-c", script), env=(("KEY", "a-secret"),))
    failed = failure(call, target, "any")
    assert (failed.code, failed.message) == ("unreachable", "cannot connect to the MCP server sh: bad key [hidden]")
    assert "a-secret" not in repr(target)
    assert failure(call, Target(command=(str(tmp_path / "missing"),)), "any").code == "unreachable"
    assert capfd.readouterr().err == ""


def test_a_redirect_to_another_origin_is_not_followed(call):
    class Redirect(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(307)
            self.send_header("Location", f"http://127.0.0.1:{other.getsockname()[1]}/mcp")
            self.end_headers()

    with socket.create_server(("127.0.0.1", 0)) as other, HTTPServer(("127.0.0.1", 0), Redirect) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        failed = failure(call, Target(url=f"http://127.0.0.1:{server.server_port}/mcp"), "any")
        server.shutdown()
    assert failed.code == "unreachable"
    assert "not followed" in failed.message


@pytest.mark.parametrize("ending", ["close", "forget", "timeout", "idle"])
def test_a_stubborn_child_and_its_own_end_with_the_session(ending, clients, call, monkeypatch):
    if ending == "idle":
        monkeypatch.setattr(mcp_pool, "IDLE_SECONDS", 0.01)
    pids = call(OLD, "pids")
    if ending == "close":
        clients.close()
    elif ending == "forget":
        clients.forget(OLD)
    elif ending == "timeout":
        assert failure(call, OLD, "silence", timeout=0.1, repeatable=True).code == "timeout"
    wait_for_end(pids)


def test_closing_fails_the_calls_under_way(clients, call, tmp_path):
    arrived = tmp_path / "arrived"
    with ThreadPoolExecutor(1) as threads:
        waiting = threads.submit(failure, call, OLD, "touch_and_be_silent", {"path": str(arrived)}, repeatable=True)
        wait_until(arrived.exists)
        call(OLD, "t0")
        clients.close()
        assert waiting.result().code == "broken"


def test_nothing_outlives_a_parent_that_leaves_without_closing():
    script = f"""
import os
from taikit.tools.mcp_client import McpClients, Target
print(McpClients().call(Target(command={OLD.command}), "pids", dict(), timeout=60, max_bytes=99, repeatable=False))
os._exit(0)
"""
    pids = subprocess.run([sys.executable, "-uc", script], capture_output=True, text=True, check=True).stdout.strip()
    wait_for_end(pids)
