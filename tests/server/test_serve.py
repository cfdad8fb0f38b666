import signal
import stat

import pytest

import taikit as library
from support.processes import read_reply, taikit, wait_until
from taikit import schemas
from taikit.access import credentials
from taikit.core.errors import Forbidden


def test_it_needs_no_set_up_and_says_how_to_make_a_key(serve, new_key):
    first = serve()
    wait_until(lambda: "taikit keys create" in first.log)
    new_key(role="admin")
    second = serve()
    assert (second.get("/health").status, "keys create" in second.log) == (200, False)


def test_three_routes_are_public(serve):
    server = serve(TAIKIT_BASE_URL="https://taikit.example/")
    assert server.get("/health").json == {"data": {"status": "ok", "version": library.__version__}}
    assert server.get("/openapi.json").body == schemas.read(schemas.OPENAPI)
    guide = server.get("/llms.txt", headers={"Host": "other.example"}).body.decode()
    assert ("https://taikit.example/api/impact" in guide, "other.example" in guide) == (True, False)
    assert "`POST /api/auth/api-keys`" in guide


def test_the_admin_token_is_an_admin_but_not_the_operator(serve, write):
    server, bearer = serve(TAIKIT_ADMIN_TOKEN="shared"), {"Authorization": "Bearer shared"}
    assert server.post("/api/auth/api-keys", {"name": "ci"}, headers=bearer).status == 201
    assert server.post("/api/docs/ingest", {"paths": [str(write({}))]}, headers=bearer).status == 403
    assert server.get("/api/docs", "share").status == 401


def test_the_operators_token_is_for_loopback_only(server, kit, db, write):
    assert stat.S_IMODE((server.home / "operator.key").stat().st_mode) == 0o600
    assert server.post("/api/docs/ingest", {"paths": [str(write({"a": "x"}))]}, server.operator_key).status == 200
    with pytest.raises(Forbidden):
        credentials.identify(db, kit.settings, server.operator_key, "http", "192.0.2.7")


def test_no_auth_serves_this_machine_and_no_web_page(serve, new_key):
    server = serve("--no-auth")
    assert server.post("/api/auth/api-keys", {"name": "ci"}).status == 201
    assert server.post("/api/docs/ingest", {"paths": ["/"]}).status == 403
    assert (server.get("/api/docs", "wrong").status, server.get("/api/auth/api-keys", new_key()).status) == (401, 403)
    for headers in ({"Host": f"localhost:{server.port}"}, {"Host": "[::1]:1"}, {"Origin": server.url}):
        assert server.get("/api/docs", headers=headers).status == 200
    hosts = ["other.example", "127.0.0.1.other.example", "other.example@127.0.0.1", "[", ""]
    origins = ["https://other.example", "null", "http://127.0.0.1:1", ""]
    for headers in [{"Host": host} for host in hosts] + [{"Origin": origin} for origin in origins]:
        assert server.get("/api/docs", headers=headers).status == 403, headers


@pytest.mark.databases
def test_no_auth_is_refused_beyond_loopback():
    ran = taikit("serve", "--no-auth", "--host", "0.0.0.0")
    assert (ran.status, "loopback only" in ran.err) == (2, True)


def test_a_taken_port_is_a_clear_message(server):
    ran = taikit("serve", "--port", server.port)
    assert (ran.status, f"port {server.port} on 127.0.0.1 is already in use" in ran.err) == (3, True)


def test_the_access_log_holds_no_token(server, admin):
    for path in (f"/api/docs?key={admin}", f"/api/auth/api-keys/{admin}", f"/nothing/{admin}"):
        server.get(path, admin)
    assert admin not in server.log
    assert [line.split()[3:6] for line in server.log.splitlines()[-3:]] == [
        ["GET", "/api/docs", "422"],
        ["GET", "/api/auth/api-keys/{id}", "404"],
        ["GET", "/nothing/*", "404"],
    ]


def test_sigterm_lets_a_request_under_way_finish(server, admin, kit):
    head = (
        f"POST /api/auth/api-keys HTTP/1.1\r\nx-api-key: {admin}\r\nExpect: 100-continue\r\nContent-Length: 15\r\n\r\n"
    )

    def refuses_connections():
        try:
            server.connect().close()
        except ConnectionError:
            return True
        return False

    with server.connect() as connection, server.connect():
        connection.sendall(head.encode())
        assert b"100 Continue" in connection.recv(99)
        server.process.send_signal(signal.SIGTERM)
        wait_until(refuses_connections)
        connection.sendall(b'{"name":"late"}')
        assert read_reply(connection).status == 201
        assert server.process.wait(60) == 0
    assert kit.call("keys.show", id="late")
