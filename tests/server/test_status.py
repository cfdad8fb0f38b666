import pytest

import taikit as library
from support.processes import taikit


def test_status_follows_the_real_state(serve, new_key, database):
    server, viewer = serve(), new_key()
    assert server.get("/api/status", viewer).json["data"]["posture"] == "unconfigured"
    new_key(role="admin")
    status = server.get("/api/status", viewer).json["data"]
    assert (status["posture"], status["version"], status["database"]) == ("keys", library.__version__, database)
    assert [block for block, mounted in status["blocks"].items() if mounted] == [
        "store",
        "agent",
        "actions",
        "guard",
        "apps",
        "automations",
        "mcp",
        "connections",
    ]
    assert serve("--no-auth").get("/api/status").json["data"]["posture"] == "open"


def test_organisations_answer_402_before_any_credential(server):
    for method, path, body in [
        ("GET", "/api/orgs", None),
        ("DELETE", "/api/orgs/7/members", None),
        ("GET", "/api/grants?org=7", None),
        ("POST", "/api/approvals/decide", {"org": "7", "ids": []}),
    ]:
        reply = server.request(method, path, body)
        assert (reply.status, reply.json["code"]) == (402, "cloud-required")
    assert {server.get(path).status for path in ("/api/orgsx", "/api/grants?organ=7")} == {404, 401}


@pytest.mark.parametrize(
    ("host", "base_url", "status"),
    [("127.0.0.1", "", 200), ("0.0.0.0", "", 409), ("0.0.0.0", "https://a.example", 200)],
)
def test_a_server_beyond_loopback_has_to_know_its_address(serve, host, base_url, status):
    reply = serve("--host", host, TAIKIT_BASE_URL=base_url).get("/api/doctor/base-url")
    assert reply.status == status
    assert reply.json.get("data") == {"ok": True} or reply.json["code"] == "base-url-not-set-in-production"


def test_development_routes_exist_only_under_dev_on_loopback(serve, admin):
    plain, development, path = serve(), serve("--dev"), "/api/doctor/machines"
    assert development.get(path).json == {"data": {"scheduleCallerConfigured": True}}
    assert {plain.request(method, path, key=admin).body for method in ("GET", "POST")} == {plain.get("/api/none").body}
    assert development.get(path, headers={"Host": "rebound.example"}).status == 404
    assert taikit("serve", "--dev", "--port", "0", "--host", "0.0.0.0").status == 2
    assert taikit("serve", "--dev", "--port", "0", TAIKIT_BASE_URL="https://a.example").status == 2
