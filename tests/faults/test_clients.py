"""Clients that are slow, or vanish."""

import contextlib
import json
import socket
import struct

import pytest

from support.processes import read_reply, wait_until

pytestmark = pytest.mark.databases("sqlite")


def posting(path, body, key):
    data = json.dumps(body).encode()
    return f"POST {path} HTTP/1.1\r\nx-api-key: {key}\r\nContent-Length: {len(data)}\r\n\r\n".encode() + data


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


def test_slow_senders_hold_nobody_up_and_are_answered_in_the_end(serve, admin, kit):
    """There are more of them than the shell lets the server have open files."""
    server = serve("--workers", "1", under=["sh", "-c", 'ulimit -S -n 128; exec "$@"', "-"], TAIKIT_THREADS="1")
    with contextlib.ExitStack() as stack:
        requests = [posting("/api/facts", {"fact": f"Fact {number}"}, admin) for number in range(150)]
        slow = [(stack.enter_context(server.connect()), request, cut) for cut, request in enumerate(requests)]
        for connection, request, cut in slow:
            connection.sendall(request[: cut % len(request)])
        assert server.get("/api/facts", admin).json["data"] == []
        for connection, request, cut in slow:
            connection.sendall(request[cut % len(request) :])
        assert {read_reply(connection).status for connection, _, _ in slow} == {201}
    assert kit.call("facts.list")["meta"]["available"] == 150


def test_a_request_that_is_cut_off_anywhere_changes_nothing(server, admin, kit):
    request = posting("/api/facts", {"fact": "Half"}, admin)
    chunked = (
        request.partition(b"Content-Length")[0] + b'Transfer-Encoding: chunked\r\n\r\nf\r\n{"fact":"Half"}\r\n0\r\n'
    )
    for cut, part in enumerate([*(request[:end] for end in range(len(request))), chunked, chunked]):
        connection = server.connect()
        connection.sendall(part)
        reset(connection) if cut % 2 else connection.close()
    assert server.post("/api/facts", {"fact": "Whole"}, admin).status == 201
    server.stop()
    assert ([each["fact"] for each in kit.call("facts.list")["data"]], "Traceback" in server.log) == (["Whole"], False)


def test_clients_that_never_read_their_replies_hold_nobody_up(serve, admin, kit):
    kit.upload("large", bytes(9_000_000))
    server = serve("--workers", "1", TAIKIT_THREADS="1")
    request = f"GET /api/files/large/content HTTP/1.1\r\nx-api-key: {server.operator_key}\r\n\r\n".encode()
    with server.connect() as first, server.connect() as second:
        for connection in (first, second):
            connection.sendall(request * 5)
            assert connection.recv(12) == b"HTTP/1.1 200"
        assert [server.get("/api/facts", admin).status for _ in range(3)] == [200] * 3
        reset(first), reset(second)
    assert (server.get("/api/facts", admin).status, "Traceback" in server.log) == (200, False)


def test_a_stream_whose_client_vanishes_gives_its_place_up_and_its_turn_is_kept(model, serve, admin):
    server = serve(TAIKIT_MAX_STREAMS="2")
    model.will(["Half ", model.gate, "and half."])
    with server.connect() as connection:
        connection.sendall(posting("/api/threads", {"message": "Hello"}, admin))
        next(line for line in read_lines(connection) if b"Half" in line)
        [thread] = server.get("/api/threads", admin).json["data"]
        path = f"/api/threads/{thread['id']}"
        reset(connection)

    def is_followed():
        with server.connect() as follower:
            follower.sendall(f"GET {path}/stream HTTP/1.1\r\nx-api-key: {admin}\r\n\r\n".encode())
            return follower.recv(12) == b"HTTP/1.1 200"

    for _ in range(3):
        wait_until(is_followed, pause=0.1)
    model.gate.set()
    wait_until(lambda: b"Half and half." in server.get(path, admin).body)
    assert "Traceback" not in server.log


def read_lines(connection):
    return iter(lambda: connection.recv(65_536), b"")
