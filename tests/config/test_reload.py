import itertools
import signal
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import taikit as library
from support.processes import TAIKIT, read_reply, taikit, wait_until
from taikit.docs.storing import BATCH_FILES
from taikit.store import gate
from taikit.table import table


def in_force(server, name):
    return server.get(f"/api/config/{name}", server.operator_key).json["data"]["value"]


def reload_over_http(server):
    return server.post("/api/config/reload", {}, server.operator_key)


@pytest.mark.parametrize("way", ["command", "http", "signal"])
def test_a_reload_reaches_every_process(serve, kit, write, admin, way):
    servers, big = [serve(), serve()], {"subject": "x" * 200}
    kit.call("keys.list")
    write({"config.toml": "max_body_bytes = 100"}, "home")
    assert [each.post("/api/impact", big, admin).status for each in servers] == [200, 200]
    if way == "signal":
        servers[0].process.send_signal(signal.SIGHUP)
        wait_until(lambda: all("reloaded" in each.log for each in servers))
    else:
        reply = taikit("config", "reload", "--json").json if way == "command" else reload_over_http(servers[0]).json
        assert [(at["url"], at["swapped"]) for at in reply["data"]["servers"]] == [(at.url, True) for at in servers]
    assert [each.post("/api/impact", big, admin).status for each in servers] == [413, 413]
    [event] = kit.call("activity", operation="config.reload")["data"]
    assert (event["door"], kit.settings.max_body_bytes) == (way.replace("command", "cli"), 100)


def test_a_bad_file_leaves_the_old_settings_serving(server, write, admin):
    write({"config.toml": 'max_body_bytes = 100\nport = "eighty"'}, "home")
    reply = reload_over_http(server)
    assert (reply.status, "port in" in reply.json["error"], taikit("config", "reload").status) == (422, True, 2)
    server.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "nothing was reloaded" in server.log)
    assert in_force(server, "max_body_bytes") == 1024 * 1024
    assert server.post("/api/auth/api-keys", {"name": "ci"}, admin).status == 201


def test_what_needs_a_restart_is_named_and_stays_as_it_is(server, write):
    write({"config.toml": 'threads = 2\njq_timeout = 2\nhost = "0.0.0.0"'}, "home")
    assert reload_over_http(server).json["data"]["servers"][0]["needsRestart"] == ["host", "threads"]
    assert [in_force(server, name) for name in ("threads", "jq_timeout", "port")] == [8, 2, server.port]


def test_keys_can_be_switched_on_but_not_off_beyond_loopback(serve, write):
    write({"config.toml": "no_auth = true"}, "home")
    server = serve()
    write({"config.toml": 'base_url = "https://taikit.example"'}, "home")
    assert (reload_over_http(server).status, server.get("/api/docs").status) == (200, 401)
    exposed = serve("--host", "0.0.0.0")
    write({"config.toml": "no_auth = true"}, "home")
    assert (reload_over_http(server).status, server.get("/api/docs").status) == (422, 401)
    assert exposed.get("/api/docs").status == 401


@pytest.mark.databases("postgresql")
def test_homes_on_one_database_share_what_is_not_their_own(serve, write, tmp_path):
    write({"config.toml": "jq_timeout = 3"}, "second")
    first, second = serve(), serve(TAIKIT_HOME=str(tmp_path / "second"))
    write({"config.toml": 'audit_retention = "1y"\njq_timeout = 2\nadmin_token = "the-first-homes-alone"'}, "home")
    reload_over_http(second)
    third = serve(TAIKIT_HOME=str(tmp_path / "third"))
    assert [in_force(each, "audit_retention") for each in (first, second, third)] == ["1y"] * 3
    assert [in_force(each, "jq_timeout") for each in (first, second)] == [2, 3]
    assert [each.get("/api/docs", "the-first-homes-alone").status for each in (first, second)] == [200, 401]
    assert taikit("config", "get", "audit_retention", TAIKIT_HOME=str(tmp_path / "fourth")).out == "1y\n"
    write({"config.toml": ""}, "home")
    assert taikit("config", "get", "audit_retention").out == "90d\n"
    reload_over_http(first)
    assert [in_force(each, "audit_retention") for each in (first, second, third)] == ["90d"] * 3


@pytest.mark.databases("postgresql")
def test_one_servers_bad_file_stops_the_swap_everywhere(serve, write, tmp_path):
    first, second = serve(), serve(TAIKIT_HOME=str(tmp_path / "second"))
    write({"config.toml": "jq_timeout = 2"}, "home"), write({"config.toml": "port ="}, "second")
    reply = reload_over_http(first)
    assert (reply.status, second.url in reply.json["error"]) == (422, True)
    assert [in_force(each, "jq_timeout") for each in (first, second)] == [0.5, 0.5]


def test_a_shut_gate_holds_every_mutation_back_and_lets_reads_through(db, server, admin):
    proposal = gate.shut(db, lease=60)
    headers = {"Content-Type": "application/json"}
    plausible = {"name": "x", "id": "x", "token": "x", "key": "x", "value": "x", "action": "x", "version": 1}
    plausible |= {"paths": ["x"], "machine": "x", "path": "x", "to": "sqlite:///x", "subject": "x", "subjects": []}
    plausible |= {"id": "1", "typedId": "x", "fact": "x", "summary": "x", "text": "x", "query": "x"}
    plausible |= {"toolkit": "x", "command": ["x"], "ids": ["x"], "decision": {"approve": True}, "action": "ask"}
    plausible |= {"slug": "x", "tools": ["x"], "folder": "x", "automations": [], "topic": "x", "tool": "x"}
    plausible |= {"when": {"topic": "x"}, "task": {"steps": [{"id": "x", "tool": "brief"}]}, "question": "x"}
    plausible |= {"message": "x", "kind": "ntfy", "address": "x", "source": "x", "ticket": "x", "mode": "agent"}
    plausible |= {"eventId": "x", "from": "x", "provider": "x", "component": "x", "slot": "x", "slots": []}
    plausible |= {"view": {"type": "text", "text": "x"}, "instruction": "x", "ref": "x", "hash": "x", "props": {}}
    plausible |= {"note": "x", "versionHash": "x", "appId": "x", "principal": "x", "level": "owner", "expression": "x"}
    for entry in (entry for entry in table().entries.values() if not entry.development):
        route, mutates = entry.route, table().load(entry.name).mutates
        body = {
            at.name: plausible.get(at.name) for at in entry.fields if at.required and at.name not in route.parameters
        }
        body |= {"query": {}} if entry.name == "login.finish" else {}
        path = route.path(plausible) + "?state=x" * (entry.name == "connections.callback")
        protocol = table().load(entry.name).protocol
        sent = {"Content-Type": "application/x-www-form-urlencoded"} if protocol else headers
        reply = server.request(route.method, path, body if route.has_body else None, server.operator_key, sent)
        # The link page is a GET that issues a code.
        assert (reply.status == 503) == {"mcp.vouch": False, "text.link-page": True}.get(entry.name, mutates), (
            entry.name
        )
        if reply.status == 503:
            assert reply.headers["Retry-After"] == "1"
            assert protocol in ("oauth", "page") or reply.json["reloading"] is True
    gate.release(db, proposal)
    assert server.post("/api/auth/api-keys", {"name": "ci"}, admin).status == 201


def test_the_cli_and_python_wait_for_the_gate(kit, db, server, admin):
    proposal = gate.shut(db, lease=60)
    with ThreadPoolExecutor(4) as threads:
        calls = [
            threads.submit(lambda: taikit("keys", "create", "a").status == 0),
            threads.submit(
                lambda: taikit("keys", "create", "b", "--url", server.url, TAIKIT_API_KEY=admin).status == 0
            ),
            threads.submit(kit.call, "keys.create", name="c"),
            threads.submit(library.connect(server.url, admin).call, "keys.create", name="d"),
        ]
        wait_until(lambda: server.log.count(" 503 ") > 12)
        assert not any(call.done() for call in calls)
        gate.release(db, proposal)
    assert all(call.result() for call in calls)
    assert sorted(row[0] for row in db.rows("SELECT name FROM keys")) == ["a", "admin", "b", "c", "d"]


def test_a_request_under_way_finishes(serve, db, write, hold_at):
    files = {f"f{number:04}": f"word{number}" for number in range(2 * BATCH_FILES)}
    root = write(files)
    hold, server, body = hold_at(root / max(files)), serve(), f'{{"paths": ["{root}"]}}'
    with server.connect() as connection:
        head = f"POST /api/docs/ingest HTTP/1.1\r\nx-api-key: {server.operator_key}\r\nContent-Length: {len(body)}"
        connection.sendall(f"{head}\r\n\r\n{body}".encode())
        hold.wait_for(1)
        gate.shut(db, lease=60)
        assert db.value("SELECT count(*) FROM docs") == BATCH_FILES
        hold.release()
        assert read_reply(connection).json["data"]["added"] == len(files)


def test_a_reload_that_is_killed_leaves_no_gate_shut(serve, db, admin):
    server, silent = serve(), serve()
    silent.kill()
    with subprocess.Popen([TAIKIT, "config", "reload"]) as reloading:
        wait_until(lambda: gate.state(db).is_shut)
        reloading.kill()
    assert gate.state(db).shut_until - time.time() <= gate.LEASE
    assert library.connect(server.url, admin).call("keys.create", name="ci")["data"]["name"] == "ci"
    assert [each["swapped"] for each in reload_over_http(server).json["data"]["servers"]] in ([True, False], [True])


def test_twenty_reloads_under_load_fail_no_read_and_lose_no_write(serve, db, admin, ingest, write):
    ingest({"a": "5432"})
    servers, done = [serve(), serve()], threading.Event()
    reads, writes, acknowledged, numbers = Counter(), Counter(), [], itertools.count()

    def read(server):
        while not done.is_set():
            reads[server.post("/api/impact", {"subject": "5432"}, admin).status] += 1
            reads[server.get("/api/auth/api-keys", admin).status] += 1

    def create(server):
        while not done.is_set():
            reply = server.post("/api/auth/api-keys", {"name": f"k{next(numbers)}"}, admin)
            writes[reply.status, reply.json.get("reloading")] += 1
            acknowledged.extend([reply.json["data"]["id"]] if reply.status == 201 else [])

    with ThreadPoolExecutor(4) as threads:
        load = [threads.submit(work, server) for work in (read, create) for server in servers]
        try:
            for number in range(1, 21):
                before = len(acknowledged)
                wait_until(lambda before=before: len(acknowledged) > before)
                write({"config.toml": f"drain_timeout = {number}"}, "home")
                assert reload_over_http(servers[number % 2]).status == 200
                assert [in_force(each, "drain_timeout") for each in servers] == [number] * 2
        finally:
            done.set()
    [each.result() for each in load]
    assert (set(reads), set(writes)) == ({200}, {(201, None), (503, True)})
    assert {row[0] for row in db.rows("SELECT id FROM keys WHERE name <> 'admin'")} == set(acknowledged)


@pytest.mark.databases("sqlite")
def test_a_home_that_is_moved_keeps_nothing_of_its_old_file(serve, write, home, tmp_path):
    write({"config.toml": 'cors_origins = "*"'}, "home")
    taikit("config", "reload")
    home.rename(tmp_path / "moved").joinpath("config.toml").unlink()
    assert in_force(serve(TAIKIT_HOME=str(tmp_path / "moved")), "cors_origins") == []


@pytest.mark.databases("postgresql")
def test_a_starting_server_shares_its_settings_until_they_are_withdrawn(serve, tmp_path):
    running, retired = serve(), serve(TAIKIT_HOME=str(tmp_path / "retired"), TAIKIT_AUDIT_RETENTION="5y")
    retired.stop()
    taikit("config", "reload")
    assert (taikit("config", "get", "audit_retention").out, in_force(running, "audit_retention")) == ("5y\n", "5y")
    taikit("config", "reload", "--afresh")
    assert in_force(running, "audit_retention") == "90d"
