import contextlib
import http.client
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.processes import hung, read_reply, taikit, wait_until

on_sqlite = pytest.mark.databases("sqlite")


def ask(connection, path, key):
    connection.sendall(f"GET {path} HTTP/1.1\r\nHost: x\r\nx-api-key: {key}\r\n\r\n".encode())
    return read_reply(connection)


def replace(server, worker):
    count = len(server.workers)
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: worker not in server.workers and len(server.workers) == count)


@on_sqlite
def test_any_worker_answers_while_the_others_hang_and_all_count_as_one_server(kit, db, serve, admin):
    server = serve("--workers", "3")
    assert server.get("/api/auth/me", admin).status == 200
    with contextlib.ExitStack() as kept:
        for worker in server.workers:
            with hung(set(server.workers) - {worker}, db):
                for _ in range(2):
                    assert ask(kept.enter_context(server.connect()), "/api/auth/me", admin).status == 200
    text = server.get("/api/metrics", admin).body.decode()
    assert 'taikit_calls_total{operation="whoami",outcome="ok"} 7.0' in text
    assert (len(re.findall(r"process_resident_memory_bytes\{worker", text)), "taikit_servers 1.0" in text) == (3, True)
    assert [each["swapped"] for each in kit.call("config.reload")["data"]["servers"]] == [True]
    assert server.log.count("listening") == 1


def test_a_killed_worker_is_replaced_and_nothing_acknowledged_is_lost(kit, serve, admin):
    server, acknowledged = serve("--workers", "2"), []

    def write(number):
        with contextlib.suppress(OSError, http.client.HTTPException):
            if server.post("/api/sessions", {"summary": str(number)}, admin).status == 201:
                acknowledged.append(str(number))

    with ThreadPoolExecutor(4) as pool:
        writes = pool.map(write, range(200))
        wait_until(lambda: len(acknowledged) > 20)
        doomed = server.workers[0]
        replace(server, doomed)
        list(writes)
    stored = {each["summary"] for each in kit.call("sessions.list", limit=1000)["data"]}
    assert (set(acknowledged) <= stored, len(acknowledged) >= 196) == (True, True)
    assert f"error: the worker {doomed} was ended by signal 9: another is started" in server.log
    counted = re.search(r'"sessions.add",outcome="ok"\} (\d+)', server.get("/api/metrics", admin).body.decode())
    assert int(counted[1]) >= len(acknowledged)


@on_sqlite
def test_a_new_worker_has_the_settings_in_force_and_not_those_of_the_start_or_the_file(kit, serve, write, admin):
    write({"config.toml": "no_auth = true"}, "home")
    server = serve("--workers", "1")
    write({"config.toml": "jq_timeout = 2"}, "home")
    server.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "reloaded" in server.log)
    write({"config.toml": "jq_timeout = 3"}, "home")
    replace(server, server.workers[0])
    assert (server.get("/api/auth/me").status, server.get("/api/config/jq_timeout", admin).json["data"]["value"]) == (
        401,
        2,
    )


@on_sqlite
def test_a_signal_to_every_process_drains_them_once(serve, admin):
    server = serve("--workers", "2", under=["setsid"])
    with server.connect() as connection:
        headers = f"Host: x\r\nx-api-key: {admin}\r\nContent-Length: 13\r\nExpect: 100-continue"
        connection.sendall(f"POST /api/facts HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        os.killpg(server.process.pid, signal.SIGINT)
        wait_until(lambda: len(server.workers) == 1)
        connection.sendall(b'{"fact": "x"}')
        assert read_reply(connection).status == 201
    assert (server.process.wait(30), "error" in server.log) == (0, False)


@on_sqlite
def test_a_server_whose_workers_cannot_start_says_why_once(write):
    write({"taikit.db": "not a database" * 100}, "home")
    done = taikit("serve", "--port", "0", "--workers", "2")
    assert (done.status, done.err.count("error:"), "damaged" in done.err) == (3, 1, True)
