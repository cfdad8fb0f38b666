"""Upstreams that say nothing, or next to nothing, for ever."""

import contextlib
import json
import os
import socketserver
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import taikit as library
from support.automations import add, run
from support.model import kinds, talk
from support.processes import taikit, wait_until
from support.upstream import DOCUMENT

pytestmark = pytest.mark.databases("sqlite")

OK = b"HTTP/1.1 200 OK\r\n"
# What it sends at once, and what it then sends again and again.
HABITS = {
    "silent": (b"", b""),
    "endless header": (OK + b"X-Slow: ", b"x"),
    "endless interim replies": (b"", b"HTTP/1.1 100 Continue\r\n\r\n"),
    "endless body": (OK + b"Content-Length: 99999\r\n\r\n", b" "),
    "endless chunk size": (OK + b"Transfer-Encoding: chunked\r\n\r\n", b"0"),
}


class Hanging(socketserver.ThreadingTCPServer):
    request_queue_size, daemon_threads = 64, True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), None)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.habit, self.callers, self.over = "silent", [], threading.Event()
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()

    def finish_request(self, connection, address):
        self.callers.append(connection.recv(65_536))
        first, again = HABITS[self.habit]
        with contextlib.suppress(OSError):
            connection.sendall(first)
            while not self.over.wait(0.05):
                connection.sendall(again)


@pytest.fixture
def hanging():
    with Hanging() as running:
        yield running
        running.over.set()
        running.shutdown()


@pytest.fixture
def import_box(kit, write, hanging):
    file = write({"api.json": json.dumps(DOCUMENT)}) / "api.json"
    return lambda timeout: kit.call("tools.import", source=str(file), base_url=hanging.url, timeout=timeout)


@pytest.mark.parametrize("habit", HABITS)
def test_a_tool_is_given_up_at_its_timeout_however_its_upstream_stalls(hanging, import_box, habit):
    import_box(0.3)
    hanging.habit = habit
    ran = taikit("tools", "call", "box_list", "--json")
    assert (ran.status, ran.json["data"]["error"]["code"], hanging.url in ran.out) == (3, "timeout", True)


def test_more_hanging_calls_than_threads_leave_the_server_answering(hanging, import_box, serve, admin):
    import_box(600)
    server = serve("--workers", "1", TAIKIT_THREADS="2")
    with ThreadPoolExecutor(5) as threads:
        calls = [threads.submit(server.post, "/api/tools/box_list/call", {}, admin) for _ in range(5)]
        try:
            wait_until(lambda: len(hanging.callers) >= 2)
            assert server.post("/api/facts", {"fact": "Saved meanwhile"}, admin).status == 201
            assert not any(call.done() for call in calls)
        finally:
            hanging.over.set()
    assert {call.result().json["data"]["error"]["code"] for call in calls} == {"broken"}


def test_the_threads_of_a_crowd_of_turns_end_with_it(model, serve, admin):
    server, model.otherwise = serve("--workers", "1"), ["Half", model.gate]
    remote, threads = library.connect(server.url, admin), f"/proc/{server.workers[0]}/task"
    assert server.get("/health").status == 200
    before = len(os.listdir(threads))
    with ThreadPoolExecutor(20) as clients:
        turns = [clients.submit(talk, remote) for _ in range(20)]
        wait_until(lambda: len(model.requests) == 20)
        assert len(os.listdir(threads)) > before + 40
        model.gate.set()
    assert {kinds(turn.result())[-1] for turn in turns} == {"finish"}
    wait_until(lambda: len(os.listdir(threads)) <= before + 14)


def test_a_run_ends_with_the_cause(hanging, import_box, kit):
    import_box(0.3)
    ended = run(kit, add(kit, {"id": "a", "tool": "box_list"}))
    assert (ended["status"], "timed out" in ended["error"]) == ("error", True)


def test_a_command_gives_up_on_a_server(hanging):
    hanging.habit = "endless header"
    ran = taikit("facts", "list", TAIKIT_URL=hanging.url, TAIKIT_REQUEST_TIMEOUT="0.3")
    assert (ran.status, "timed out" in ran.err) == (3, True)


def test_an_mcp_server_is_given_up(hanging):
    ran = taikit("tools", "import", "--mcp", f"{hanging.url}/mcp", "--name", "slow", "--timeout", "0.3")
    assert (ran.status, "internal" in ran.err) == (3, False), ran


def test_without_its_embedder_a_fact_is_saved_and_found_by_its_words(hanging, monkeypatch):
    hanging.habit = "endless header"
    monkeypatch.setenv("TAIKIT_EMBED_PROVIDER", f"{hanging.url}/v1")
    monkeypatch.setenv("TAIKIT_EMBED_TIMEOUT", "0.3")
    assert taikit("facts", "add", "Backups read /srv/data").status == 0
    ran = taikit("recall", "backups")
    assert (ran.status, "timed out" in ran.err) == (3, True)
    assert "Backups read" in taikit("recall", "backups", "--lexical-only").out


def test_a_turn_ends_when_its_model_hangs_and_the_next_one_works(model, kit):
    def turn(seconds, answer):
        kit.call("config.set", name="turn_timeout", value=seconds)
        kit.call("config.reload")
        model.otherwise = answer
        return kinds(talk(kit))

    assert "error" not in turn("60", "Warm.")
    assert "error" in turn("1", ["Half", model.gate])
    assert "error" not in turn("60", "Whole.")
