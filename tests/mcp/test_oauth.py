import base64
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

import taikit as library
from support.door import CALLBACK, FORM, VERIFIER, Browser, Client, Door, query_of, register, ticket_in
from support.processes import taikit
from taikit.mcp.oauth import redirects

PKCE = "PKCE with code_challenge_method=S256 is required"
BAD_CODE = ("invalid_grant", "Authorization code is invalid or expired")
EXCHANGE = {
    "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
    "subject_token_type": "urn:taikit:params:oauth:token-type:user-id",
    "client_id": "taikit-service",
}


def said(reply):
    assert reply.status == 400, reply.body
    return reply.json["error"], reply.json["error_description"]


def basic(name, secret=""):
    return {"Authorization": "Basic " + base64.b64encode(f"{quote(name, safe='')}:{secret}".encode()).decode()}


@pytest.fixture
def client(server):
    return Client(server)


@pytest.fixture
def key(kit):
    """A person's, claimed from a link."""
    link = kit.call("keys.invite", name="person", role="editor", lanes=["ops", "private"])["data"]["url"]
    return kit.call("keys.claim", token=link)["data"]["key"]


@pytest.fixture
def person(server, key):
    return Browser(server, key)


@pytest.mark.databases("sqlite")
def test_discovery_answers_anyone_at_exact_paths_and_never_by_the_host_header(kit, serve):
    kit.call("mcp.servers.add", slug="ops", tools=["*"])
    server, door = serve(TAIKIT_BASE_URL="https://kit.example/tai"), "https://kit.example/tai/api/mcp"
    for document, field in (("oauth-protected-resource", "resource"), ("oauth-authorization-server", "issuer")):
        for path in ("", "/api/mcp", "/tai/api/mcp"):
            reply = server.get(
                f"/.well-known/{document}{path}", headers={"Host": "evil.example", "Origin": "https://a.b"}
            )
            assert (reply.json[field], reply.headers["Access-Control-Allow-Origin"]) == (door, "*")
        for path in ("x", "/other", "/api/mcp/none", "/api/mcp/ops/more"):
            assert server.get(f"/.well-known/{document}{path}").status == 404
    assert (reply.json["code_challenge_methods_supported"], reply.json["token_endpoint"]) == (["S256"], f"{door}/token")
    assert server.get("/.well-known/oauth-protected-resource/api/mcp/ops").json["resource"] == f"{door}/ops"
    for path in ("/.well-known/mcp/server-card.json", "/.well-known/mcp-server-card", "/api/mcp/server-card"):
        assert server.get(path).json["remotes"][0]["url"] == door
    assert door.encode() in server.get("/api/mcp/connect").body
    asking = {"Origin": "https://a.b", "Access-Control-Request-Method": "POST"}
    assert [server.request("OPTIONS", f"/api/mcp/{at}", headers=asking).status for at in ("token", "authorize")] == [
        204,
        403,
    ]
    metadata = 'resource_metadata="https://kit.example/tai/.well-known/oauth-protected-resource/api/mcp'
    doors = Door(server, None), Door(server, "wrong", "/api/mcp/ops"), Door(server, None, "/api/mcp/a%22%0Ab")
    assert [each.send("tools/list").headers["WWW-Authenticate"] for each in doors] == [
        f'Bearer {metadata}", scope="read write"',
        f'Bearer error="invalid_token", {metadata}/ops", scope="read write"',
        f'Bearer {metadata}", scope="read write"',
    ]


@pytest.mark.databases("sqlite")
def test_only_safe_redirects_register(server):
    for uri in (
        "https://a.example/b?c=d",
        "http://localhost:3/x",
        "http://[::1]/",
        "cursor://a/b",
        "com.example.app:/cb",
    ):
        assert register(server, redirect_uris=[uri]).status == 201, uri
    unsafe = ["javascript:alert(1)", "JavaScript://a/%0A", " javascript:a", "java\tscript:a", "data:text/html,a", "/a"]
    unsafe += ["file:///etc", "http://a.example/", "http://localhost@a.example/", "http://127.0.0.1.a.example/", ""]
    unsafe += [
        "https://a.example/#b",
        "https://a@b.example/",
        "https://a.example\\@b/",
        "https:a",
        "x-safari-http://a.example/",
        "microsoft-edge:http://a.example",
        "a://b\r\nc: d",
    ]
    for uris in ([], "https://a.example", *([CALLBACK, uri] for uri in unsafe)):
        assert said(register(server, redirect_uris=uris))[0] == "invalid_redirect_uri", uris
    for wrong in ({"grant_types": ["password"]}, {"token_endpoint_auth_method": "private_key_jwt"}, {"client_name": 1}):
        assert said(register(server, **wrong))[0] == "invalid_client_metadata"
    assert said(server.post("/api/mcp/register", b"{"))[0] == "invalid_client_metadata"


@pytest.mark.databases
def test_a_redirect_matches_only_itself_or_on_loopback_another_port():
    chance = random.Random(5)
    schemes, hosts = ["http", "https", "app"], ["localhost", "127.0.0.1", "[::1]", "localhost.a.b", "a.b"]

    def parts():
        return [chance.choice(at) for at in (schemes, hosts, ["", ":1", ":80"], ["/a", "/a/", "/a?b", "/A", "/a/../b"])]

    for _ in range(3000):
        ours = parts()
        theirs = [chance.choice([own, own, own, other]) for own, other in zip(ours, parts(), strict=True)]
        any_port = ours[0] != "app" and ours[1] in hosts[:3]
        expected = ours == theirs or (any_port and ours[:2] + ours[3:] == theirs[:2] + theirs[3:])
        assert redirects.matches(*("{}://{}{}{}".format(*at) for at in (ours, theirs))) == expected


@pytest.mark.databases("sqlite")
def test_a_bad_client_or_redirect_is_never_redirected_to_and_other_faults_are(server, client, person):
    for changes in ({"client_id": "cli_0"}, {"client_id": None}, {"redirect_uri": "https://evil.example/callback"}):
        for reply in (
            server.get(client.address(**changes, code_challenge=None)),
            person.get(client.address(**changes)),
        ):
            assert (reply.status, reply.headers["Location"]) == (400, None)
    assert server.get(client.address(redirect_uri=[CALLBACK, "https://evil.example"])).status == 400
    for changes, error in [
        ({"code_challenge": None}, "invalid_request"),
        ({"code_challenge": "short"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": "s256"}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"resource": "https://other.example/api/mcp"}, "invalid_target"),
        ({"resource": f"{server.url}/api/keys"}, "invalid_target"),
    ]:
        back = query_of(server.get(client.address(**changes)).headers["Location"])
        assert (back["error"], back["state"], back["iss"]) == (error, "a b&c", f"{server.url}/api/mcp")
        assert (back["error_description"] == PKCE) == (error == "invalid_request")
    assert query_of(person.submit(client.address(), decision="deny"))["error"] == "access_denied"
    elsewhere = "http://127.0.0.1:2/callback"
    assert client.redeem(client.code(person, redirect_uri=elsewhere), redirect_uri=elsewhere).status == 200
    for resource in (server.url, f"{server.url}/", f"{server.url}/api/mcp/", server.url.upper() + "/api/mcp"):
        assert client.redeem(client.code(person, resource=resource), resource=resource).status == 200


@pytest.mark.databases("sqlite")
def test_a_fault_takes_a_browser_to_a_site_only_once_someone_has_allowed_its_client(server, person):
    site = "https://app.example/callback"
    client = Client(server, redirect_uris=[site, CALLBACK])
    faulty = client.address(redirect_uri=site, code_challenge=None)
    replies = person.get(faulty), server.get(faulty), person.get(client.address(code_challenge=None))
    assert ([each.status for each in replies], PKCE.encode() in replies[0].body) == ([400, 302, 302], True)
    client.code(person)
    assert person.get(faulty).headers["Location"].startswith(site)


def test_consent_needs_this_sign_ins_own_ticket_once(server, client, person, key, admin):
    address = client.address()
    page = person.get(address)
    assert (page.headers["X-Frame-Options"], "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]) == (
        "DENY",
        True,
    )
    ticket = ticket_in(page.body.decode())
    for other in (Browser(server, admin), Browser(server, key)):
        assert other.post(address, ticket=ticket, decision="approve").status == 403
    assert server.post(address, f"ticket={ticket}&decision=approve".encode(), headers=FORM).status == 403
    assert [person.post(address, ticket=each, decision="approve").status for each in ("", ticket, ticket)] == [
        403,
        303,
        403,
    ]
    embedded = server.post("/api/auth/tokens", {"subject": "7"}, admin).json["data"]["token"]
    assert [server.get(address, each).status for each in (embedded, "wrong")] == [403, 401]


def test_a_code_is_claimed_when_it_is_presented_and_lasts_a_minute(db, server, client, person):
    before, code, after = time.time(), client.code(person), time.time()
    assert before <= db.value("SELECT expires_at - 60 FROM tokens WHERE kind = 'code'") <= after
    assert said(client.redeem(code, code_verifier="w" * 43)) == ("invalid_grant", "PKCE verification failed")
    assert said(client.redeem(code)) == BAD_CODE
    for wrong, error in [
        ({"client_id": Client(server).id}, "invalid_grant"),
        ({"redirect_uri": f"{CALLBACK}2"}, "invalid_grant"),
        ({"resource": "https://other.example"}, "invalid_target"),
        ({"code_verifier": None}, "invalid_request"),
    ]:
        code = client.code(person)
        assert (said(client.redeem(code, **wrong))[0], said(client.redeem(code))) == (error, BAD_CODE)
    code = client.code(person)
    db.run("UPDATE tokens SET expires_at = expires_at - 60 WHERE kind = 'code'")
    assert said(client.redeem(code)) == BAD_CODE
    code = client.code(person)
    door = Door(server, client.redeem(code).json["access_token"])
    assert (said(client.redeem(code, code_verifier="w" * 43)), door.status) == (BAD_CODE, 200)
    assert (said(client.redeem(code)), door.status) == (BAD_CODE, 401)
    code = client.code(person)
    with ThreadPoolExecutor(8) as racing:
        assert sum(reply.status == 200 for reply in racing.map(client.redeem, [code] * 8)) <= 1


def test_a_token_lasts_an_hour_is_stored_hashed_and_opens_only_its_resource(kit, db, server, client, person):
    for slug in ("one", "two"):
        kit.call("mcp.servers.add", slug=slug, tools=["brief"])
    whole, bound = client.tokens(person), client.tokens(person, resource=f"{server.url}/api/mcp/one")
    assert (whole["expires_in"], whole["scope"], whole["token_type"]) == (3600, "read write", "Bearer")
    stored = repr(db.rows("SELECT * FROM tokens")) + repr(db.rows("SELECT * FROM audit")) + server.log
    assert not any(whole[name] in stored for name in ("access_token", "refresh_token"))

    def reach(token):
        return [Door(server, token, f"/api/mcp{path}").status for path in ("", "/one", "/two")]

    assert (reach(whole["access_token"]), reach(bound["access_token"])) == ([200] * 3, [401, 200, 401])
    assert reach(client.refresh(bound["refresh_token"], resource=server.url).json["access_token"]) == [401, 200, 401]
    assert (server.get("/api/facts", whole["access_token"]).status, reach(whole["refresh_token"])) == (401, [401] * 3)
    kit.call("mcp.servers.remove", slug="one")
    kit.call("mcp.servers.add", slug="one", tools=["*"])
    db.run('UPDATE tokens SET expires_at = expires_at - 3600 WHERE details LIKE \'%"server":""%\'')
    assert reach(whole["access_token"]) == reach(bound["access_token"]) == [401] * 3


def test_scopes_are_enforced_and_an_admins_client_is_no_admin(server, client, person, admin, ingest):
    for lane in ("ops", "private", "other"):
        ingest({"a": "5432"}, folder=lane, scope=lane)

    def lanes_of(token):
        door = Door(server, token["access_token"])
        return [
            at for at in ("ops", "private", "other") if not door.call("impact", subject="1", scopes=[at])["isError"]
        ]

    def ticking(browser, *scope, asked=None):
        return client.redeem(query_of(browser.submit(client.address(scope=asked), scope=scope))["code"]).json

    assert lanes_of(client.tokens(Browser(server, admin))) == []
    assert lanes_of(client.tokens(person, scope="openid lane:ops lane:private lane:other")) == ["ops"]
    assert lanes_of(ticking(person, "lane:private", "lane:other")) == ["private"]
    for token in (ticking(person), ticking(person, "write", asked="read")):
        door = Door(server, token["access_token"])
        refused = door.send("tools/call", name="facts_add", arguments={"fact": "x"})
        assert (token["scope"], "facts_add" in door.tools, refused.status) == ("read", False, 403)
        assert 'error="insufficient_scope"' in refused.headers["WWW-Authenticate"]
        assert client.refresh(token["refresh_token"], scope="read write").json["scope"] == "read"


def test_the_principal_is_looked_up_on_every_request(kit, server, client, key, person):
    tokens = client.tokens(person)
    door = Door(server, tokens["access_token"])
    kit.call("principals.edit", id="person", role="viewer")
    assert "facts_add" not in door.tools
    kit.call("keys.edit", id="person", condition='.operation == "brief"')
    assert set(door.tools) == {"brief"}
    kit.call("principals.disable", id="person")
    assert (door.status, said(client.refresh(tokens["refresh_token"]))[0]) == (401, "invalid_grant")
    kit.call("principals.enable", id="person")
    for ending in ("principals.sign-out", "keys.rotate"):
        tokens = client.tokens(Browser(server, key))
        kit.call(ending, id="person")
        assert (Door(server, tokens["access_token"]).status, client.refresh(tokens["refresh_token"]).status) == (
            401,
            400,
        )


def test_refreshes_within_the_grace_succeed_and_a_later_one_revokes_the_family(db, serve, key):
    server = serve(TAIKIT_MCP_REFRESH_GRACE="60")
    client, person = Client(server), Browser(server, key)
    first, unrelated = client.tokens(person), client.tokens(person)
    assert said(Client(server).refresh(first["refresh_token"]))[0] == "invalid_grant"
    with ThreadPoolExecutor(2) as racing:
        both = [reply.json for reply in racing.map(client.refresh, [first["refresh_token"]] * 2)]
    assert len({each["refresh_token"] for each in (first, *both)}) == 3
    assert [Door(server, each["access_token"]).status for each in both] == [200, 200]
    used = json.loads(db.value("SELECT details FROM tokens WHERE kind = 'refresh' AND uses = 0"))
    earlier = json.dumps(used | {"usedAt": used["usedAt"] - 61})
    db.run("UPDATE tokens SET details = ? WHERE kind = 'refresh' AND uses = 0", earlier)
    assert client.refresh(first["refresh_token"]).status == 400
    assert [Door(server, each["access_token"]).status for each in (first, *both, unrelated)] == [401, 401, 401, 200]
    assert [client.refresh(each["refresh_token"]).status for each in (*both, unrelated)] == [400, 400, 200]


@pytest.mark.databases("sqlite")
def test_each_way_for_a_client_to_name_itself(server, person):
    plain = Client(server, grant_types=["authorization_code"])
    reply = plain.redeem(plain.code(person), client_id=None, headers=basic(plain.id))
    assert (plain.registration["token_endpoint_auth_method"], "refresh_token" in reply.json) == ("none", False)
    for name, secret in (("cli_0", ""), (plain.id, "made up")):
        refused = plain.refresh("a", client_id=None, headers=basic(name, secret))
        assert (refused.status, refused.json["error"]) == (401, "invalid_client")
        assert refused.headers["WWW-Authenticate"].startswith("Basic")
    secretive = Client(server, token_endpoint_auth_method="client_secret_post")
    secret, code = secretive.registration["client_secret"], secretive.code(person)
    assert [secretive.redeem(code, client_secret=each).status for each in (None, "wrong")] == [401, 401]
    token = secretive.redeem(code, client_secret=secret).json["refresh_token"]
    assert secretive.refresh(token, headers=basic(secretive.id, secret)).status == 200
    assert said(plain.form("token", grant_type="password"))[0] == "unsupported_grant_type"
    as_json = {"grant_type": "authorization_code", "code": "a", "code_verifier": VERIFIER, "client_id": plain.id}
    assert said(server.post("/api/mcp/token", as_json))[0] == "invalid_request"


def test_revocation_answers_as_rfc_7009_says(server, client, person):
    tokens = client.tokens(person)
    access = tokens["access_token"]
    for wrong, error in [
        ({"token": access, "headers": {"Content-Type": "application/json"}}, "invalid_request"),
        ({}, "invalid_request"),
        ({"token": access, "client_id": None}, "invalid_request"),
        ({"token": access, "client_id": "cli_0"}, "invalid_client"),
        ({"token": access, "client_id": Client(server).id}, "invalid_client"),
    ]:
        assert (said(client.form("revoke", **wrong))[0], Door(server, access).status) == (error, 200)
    for token in (access, access, "never issued"):
        reply = client.form("revoke", token=token, token_type_hint="refresh_token")
        assert (reply.status, reply.body, Door(server, access).status) == (200, b"", 401)
    renewed = client.refresh(tokens["refresh_token"]).json
    client.form("revoke", token=renewed["refresh_token"])
    assert (Door(server, renewed["access_token"]).status, client.refresh(tokens["refresh_token"]).status) == (401, 400)


def test_a_person_decides_their_clients_calls_and_an_agent_cannot_use_that(kit, box, server, client, person, new_key):
    door, other = (Door(server, each.tokens(person)["access_token"]) for each in (client, Client(server)))
    person.submit(door.call("box_restart", name="a")["structuredContent"]["url"], remember="tool")
    assert [each.call("box_restart", name="b")["isError"] for each in (door, other)] == [False, True]
    assert kit.call("activity", operation="tools.call", outcome="pending-approval")["data"][-1]["via"] == client.id
    agent = Browser(server, new_key(principal="person", role="editor"))
    parked = Door(server, client.tokens(agent)["access_token"]).call("box_remove", name="a")["structuredContent"]
    assert b"never decided by the key that made it" in agent.get(parked["url"]).body


def test_revoking_a_client_ends_its_tokens_grants_and_requests(kit, box, server, client, key, person, admin, new_key):
    mine, theirs = (Door(server, client.tokens(each)["access_token"]) for each in (person, Browser(server, admin)))
    person.submit(mine.call("box_restart", name="a")["structuredContent"]["url"], remember="tool")
    mine.call("box_remove", name="a")
    assert taikit("mcp", "clients", "list").out == f"{client.id}\tAn editor\tregistered\tadmin, person\n"
    me, stranger = library.connect(server.url, key), library.connect(server.url, new_key(role="editor"))
    assert (me.call("mcp.clients.list")["data"][0]["principals"], stranger.call("mcp.clients.list")["data"]) == (
        ["person"],
        [],
    )
    for session, whose in ((stranger, None), (me, "admin")):
        with pytest.raises(library.TaikitError):
            session.call("mcp.clients.revoke", id=client.id, principal=whose)
    assert me.call("mcp.clients.revoke", id=client.id)["data"]["revoked"] == 1
    assert (mine.status, theirs.status, kit.call("grants.list")["data"], kit.call("approvals.list")["data"]) == (
        401,
        200,
        [],
        [],
    )
    assert (taikit("mcp", "clients", "revoke", client.id).status, theirs.status) == (0, 401)


def test_a_service_key_is_exchanged_for_a_users_token(kit, server, client, admin, new_key):
    def exchange(secret, **changes):
        return client.form("token", **EXCHANGE | {"client_secret": secret, "subject_token": "user-42"} | changes)

    reply = exchange(admin, scope="write", resource=f"{server.url}/api/mcp").json
    assert (reply["issued_token_type"].endswith("access_token"), "refresh_token" in reply) == (True, False)
    door = Door(server, reply["access_token"])
    assert door.call("facts_add", fact="x")["structuredContent"]["data"]["author"] == "admin/user-42"
    assert exchange(None, headers=basic("taikit-service", admin)).json["scope"] == "read"
    assert [exchange(each).status for each in (None, "tk_wrong", reply["access_token"])] == [401] * 3
    for unfit in (new_key(role="editor"), new_key(role="admin", condition='.operation == "impact"')):
        assert said(exchange(unfit))[0] == "unauthorized_client"
    for wrong in ({"subject_token": None}, {"subject_token": "a\nb"}, {"subject_token_type": "jwt"}):
        assert said(exchange(admin, **wrong))[0] == "invalid_request"
    kit.call("principals.disable", id="admin/user-42")
    assert (door.status, exchange(admin).status) == (401, 400)


def test_grants_end_with_the_last_consent_and_a_stale_token_is_always_a_401(kit, box, server, client, person, new_key):
    tokens = client.tokens(person)
    door = Door(server, tokens["access_token"])
    page = door.call("box_restart", name="a")["structuredContent"]["url"]
    assert b"Let <bdi>An editor</bdi> run" in person.get(page).body
    person.submit(page, remember="tool")
    door.call("box_remove", name="a")
    client.form("revoke", token=tokens["refresh_token"])
    assert (kit.call("grants.list")["data"], kit.call("approvals.list")["data"]) == ([], [])
    assert {door.status for _ in range(40)} == {401}
    viewer = Door(server, client.tokens(Browser(server, new_key()))["access_token"])
    assert viewer.call("facts_add", fact="x")["structuredContent"]["status"] == "blocked"
