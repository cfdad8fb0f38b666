from concurrent.futures import ThreadPoolExecutor

import pytest

from support.processes import taikit
from taikit.store import gate

JSON = {"Content-Type": "application/json"}


def race(call, count=8):
    with ThreadPoolExecutor(count) as threads:
        return sorted(threads.map(lambda number: call(number).status, range(count)))


def signed_in(server, key):
    return {
        "Cookie": "other=[odd value]; "
        + server.post("/api/login", {"key": key}, headers=JSON).headers["Set-Cookie"].partition(";")[0]
    }


def test_setup_makes_the_first_admin_once(serve):
    servers = [serve(), serve()]
    assert servers[0].post("/api/setup", {"token": "tks_guess"}).status == 401
    statuses = race(lambda n: servers[n % 2].post("/api/setup", {"token": servers[n % 2].setup_token, "name": f"a{n}"}))
    assert statuses == [201] + [409] * 7
    [key] = taikit("keys", "list", "--json").json["data"]
    assert (key["role"], key["principal"]["kind"]) == ("admin", "human")
    taikit("keys", "revoke", key["id"])
    assert (servers[0].post("/api/setup", {"token": servers[0].setup_token}).status, "tks_" in serve().log) == (
        409,
        False,
    )


def test_an_admin_made_beside_the_server_ends_its_setup_token(kit, server, new_key):
    token = server.setup_token
    new_key(name="ci", role="admin")
    kit.call("keys.edit", id="ci", role="viewer")
    assert server.post("/api/setup", {"token": token}).status == 409


def test_a_link_mints_its_key_when_claimed_and_only_once(kit, server):
    link = kit.call("keys.invite", name="guest", role="editor", lanes=["ops"], expires="1d")["data"]
    assert kit.call("keys.list")["data"] == []
    assert race(lambda _: server.post("/api/login/claim", {"token": link["token"]})) == [201] + [401] * 7
    [key] = kit.call("keys.list")["data"]
    assert (key["role"], key["lanes"], key["principal"]["id"]) == ("editor", ["ops"], link["principal"]["id"])
    assert kit.call("activity", operation="keys.claim", outcome="ok")["data"][0]["principal"] == "guest"


def test_used_expired_unknown_and_withdrawn_links_look_alike(kit, db, server, new_key):
    def invite(key):
        return server.post("/api/auth/invitations", {"name": "guest", "role": "editor"}, key).json["data"]["token"]

    expired = invite(new_key(role="admin"))
    db.run("UPDATE tokens SET expires_at = 1 WHERE kind = 'claim'")
    used, revoked, demoted = (invite(new_key(name=name, role="admin")) for name in ("used", "revoked", "demoted"))
    server.post("/api/login/claim", {"token": used})
    kit.call("keys.revoke", id="revoked"), kit.call("keys.edit", id="demoted", role="editor")
    tokens = (used, expired, revoked, demoted, "tkc_unknown", new_key())
    assert len({(at.status, at.body) for at in (server.post("/api/login/claim", {"token": t}) for t in tokens)}) == 1
    assert server.get("/api/docs", invite(new_key(role="admin"))).status == 401


def test_a_link_is_short_lived():
    assert "from 1s to 7d" in taikit("keys", "invite", "guest", "--ttl", "8d").err


@pytest.mark.parametrize(
    ("base_url", "name", "more"),
    [("", "taikit_login", ""), ("https://taikit.example", "__Host-taikit_login", "; Secure")],
)
def test_a_login_is_a_guarded_cookie_that_ends_with_logout_or_its_key(kit, serve, admin, base_url, name, more):
    server = serve(TAIKIT_BASE_URL=base_url)
    reply = server.post("/api/login", {"key": admin}, headers=JSON)
    pair, _, attributes = reply.headers["Set-Cookie"].partition("; ")
    assert (pair.partition("=")[0], attributes) == (name, f"Max-Age=43200; Path=/; HttpOnly; SameSite=Lax{more}")
    assert pair.partition("=")[2].encode() not in reply.body
    assert server.get("/api/docs", pair.partition("=")[2]).status == 401
    first, second = {"Cookie": pair}, signed_in(server, admin)
    assert "Max-Age=0" in server.post("/api/logout", {}, headers=first | JSON).headers["Set-Cookie"]
    assert [server.get("/api/docs", headers=each).status for each in (first, second)] == [401, 200]
    kit.call("keys.rotate", id="admin")
    assert server.get("/api/docs", headers=second).status == 401


def test_a_login_by_the_admin_token_ends_when_that_changes(serve, write):
    write({"config.toml": 'admin_token = "the-old-one"'}, "home")
    server = serve()
    cookie = signed_in(server, "the-old-one")
    assert server.get("/api/db", headers=cookie).status == 200
    assert server.post("/api/login", {"key": server.operator_key}, headers=JSON).status == 403
    write({"config.toml": 'admin_token = "the-new-one"'}, "home")
    taikit("config", "reload")
    assert server.get("/api/db", headers=cookie).status == 401


@pytest.mark.parametrize("media_type", [None, "text/plain", "text/plain; application/json", "multipart/form-data"])
def test_a_cookie_changes_nothing_without_the_json_type(kit, server, admin, media_type):
    cookie = signed_in(server, admin)
    headers = cookie | ({"Content-Type": media_type} if media_type else {})
    for method, path, body in [
        ("POST", "/api/auth/api-keys", {"name": "ci"}),
        ("DELETE", "/api/auth/api-keys/admin", None),
        ("POST", "/api/logout", {}),
        ("POST", "/api/login", {"key": admin}),
    ]:
        assert server.request(method, path, body, headers=headers).status == 403
    assert kit.call("keys.list")["meta"]["available"] == 1
    proper = cookie | {"Content-Type": "Application/JSON; charset=utf-8"}
    assert server.post("/api/auth/api-keys", {"name": "ci"}, headers=proper).status == 201


def test_a_hosts_user_is_created_on_first_sight_and_is_that_hosts_alone(kit, db, server, new_key):
    first, second = new_key(name="shop", role="admin"), new_key(name="blog", role="admin")

    def user(key, **fields):
        minted = server.post("/api/auth/tokens", fields, key).json["data"]
        assert server.get("/api/auth/me", minted["token"]).json["data"]["principal"] == minted["principal"]
        return minted["principal"]["id"]

    local = kit.call("principals.create", name="shop/7", role="admin")["data"]["id"]
    users = [user(first, subject="7"), user(second, subject="7"), user(first, subject="operator"), local]
    users += [user(first, ephemeral=True), user(first, subject="7", ephemeral=True), "prn_operator"]
    assert (len(set(users)), user(first, subject="7")) == (7, users[0])
    assert not any(each["ephemeral"] for each in kit.call("principals.list")["data"])
    kit.call("principals.disable", id=users[0])
    assert server.post("/api/auth/tokens", {"subject": "7"}, first).status == 409


def test_a_token_does_no_more_than_its_key_and_lives_no_longer(kit, db, server, new_key):
    host = new_key(name="shop", role="admin")
    token = server.post("/api/auth/tokens", {"subject": "7", "role": "admin"}, host).json["data"]["token"]
    for path, body in [("auth/tokens", {"subject": "7"}), ("auth/api-keys", {"name": "x"}), ("login", {"key": token})]:
        assert server.post(f"/api/{path}", body, token, headers=JSON).status == 403
    assert server.post("/api/auth/tokens", {"subject": "7", "ttl": "2h"}, host).status == 422
    kit.call("keys.edit", id="shop", role="viewer")
    assert (server.get("/api/db", token).status, server.get("/api/docs", token).status) == (403, 200)
    db.run("UPDATE tokens SET expires_at = expires_at - 15 * 60 WHERE kind = 'token'")
    assert server.get("/api/docs", token).status == 401


def test_wrong_credentials_are_slowed_and_valid_ones_never(serve, db, admin):
    first, second = serve(TAIKIT_FAILURE_RATE="4/m"), serve(TAIKIT_FAILURE_RATE="4/m")
    assert {first.get("/api/docs").status for _ in range(10)} == {401}
    guesses = [
        lambda server: server.get("/api/docs", "tk_guess"),
        lambda server: server.post("/api/login", {"key": "guess"}, headers=JSON),
        lambda server: server.post("/api/login/claim", {"token": "guess"}),
        lambda server: server.get("/api/docs", headers={"Authorization": "Bearer guess"}),
    ]
    assert [guess(server).status for server in (first, second) for guess in guesses] == [401] * 4 + [429] * 4
    assert 0 < int(guesses[0](first).headers["Retry-After"]) <= 60
    assert (first.get("/api/docs", admin).status, first.get("/api/docs", headers=signed_in(first, admin)).status) == (
        200,
        200,
    )
    db.run("UPDATE rates SET ends_at = 1")
    assert guesses[0](first).status == 401


def test_a_rate_limit_is_exact_across_servers_and_cannot_be_shed(kit, db, serve, admin, new_key):
    servers, key = [serve(), serve()], new_key(name="slow", role="admin", rateLimit="6/h")
    cookie, proposal = signed_in(servers[0], key), gate.shut(db, lease=60)
    assert {servers[0].post("/api/auth/roles", {"name": "x"}, key).status for _ in range(9)} == {503}
    gate.release(db, proposal)
    assert race(lambda n: servers[n % 2].get("/api/docs", key), 12) == [200] * 5 + [429] * 7
    assert servers[0].post("/api/login", {"key": key}, headers=JSON).status == 429
    reply = servers[0].get("/api/docs", headers=cookie)
    assert (reply.json["code"], 3500 < int(reply.headers["Retry-After"]) <= 3600) == ("rate-limited", True)
    assert kit.call("activity", outcome="rate-limited")["data"][0]["principal"] == "slow"
    assert taikit("docs", "list", "--url", servers[0].url, TAIKIT_API_KEY=key).status == 3
    db.run("UPDATE rates SET ends_at = 1")
    assert servers[0].post("/api/auth/api-keys", {"name": "child"}, key).json["data"]["rateLimit"] == "6/h"
    assert servers[0].request("PATCH", "/api/auth/api-keys/slow", {"rateLimit": None}, key).status == 403
    assert servers[0].post("/api/auth/api-keys", {"name": "child", "rateLimit": "1/m"}, key).status == 403


def test_what_an_old_secret_issues_during_an_overlap_ends_with_it(kit, db, server, admin):
    new = kit.call("keys.rotate", id="admin", overlap="10m")["data"]["key"]
    old_login, new_login = signed_in(server, admin), signed_in(server, new)
    asked = [({}, admin), (old_login, None), ({}, new), (new_login, None)]
    links = [server.post("/api/auth/invitations", {"name": "guest"}, key, headers=by | JSON) for by, key in asked]
    db.run("UPDATE tokens SET expires_at = expires_at - 601")
    assert [server.get("/api/docs", headers=each).status for each in (old_login, new_login)] == [401, 200]
    claims = [server.post("/api/login/claim", {"token": link.json["data"]["token"]}).status for link in links]
    assert claims == [401, 401, 201, 201]


def test_a_read_does_not_wait_for_a_writer(db, server, admin):
    with db.transaction():
        assert server.get("/api/docs", admin).status == 200
        assert db.value("SELECT last_used_at FROM keys") is None


def test_a_command_gives_addresses_on_the_port_that_the_server_was_started_on(kit, server):
    here = f"http://127.0.0.1:{server.port}"

    assert kit.call("keys.invite", name="ana")["data"]["url"].startswith(f"{here}/login#")
    assert kit.call("mcp.servers.add", slug="memory", tools=["recall"])["data"]["url"] == f"{here}/api/mcp/memory"
