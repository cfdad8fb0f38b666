import json
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, urlsplit

import pytest
from joserfc import jwk, jwt

import taikit as library
from support.processes import taikit, wait_until
from support.upstream import Upstream

SUB_SERVICES = [
    {"name": "reading", "scopes": ["read"], "tools": ["box_list"]},
    {"name": "detail", "scopes": ["detail"], "tools": ["box_show"]},
]


def call(session, tool="box_list", **args):
    return session.call("tools.call", name=tool, args=args)["data"]


def sent(box, session, header="Authorization"):
    assert call(session)["status"] == "ok"
    return box.calls[-1].headers[header]


def test_a_callers_own_key_goes_before_the_shared_one_and_its_taikit_key_never_goes(kit, box, agent, server, new_key):
    assert (sent(box, agent), box.calls[0].headers["x-api-key"]) == (None, None)
    kit.call("connections.configure", toolkit="box", auth="header:X-Box", required=True)
    outcomes = [call(agent), call(agent, "box_remove", name="a")]
    assert {(each["status"], each["toolkit"]) for each in outcomes} == {("connect-required", "box")}
    with pytest.raises(library.TaikitError, match="tools:write"):
        agent.call("connections.initiate", toolkit="box", apiKey="x", shared=True)
    taikit("connections", "initiate", "box", "--shared", "--api-key-stdin", stdin=b"the-shared-key\n")
    own, other = (
        agent.call("connections.initiate", toolkit="box", apiKey="the-own-key")["data"]["id"],
        new_key(role="editor"),
    )
    assert [sent(box, each, "X-Box") for each in (agent, library.connect(server.url, other))] == [
        "the-own-key",
        "the-shared-key",
    ]
    assert {server.request(method, f"/api/connections/{own}", key=other).status for method in ("GET", "DELETE")} == {
        404
    }
    agent.call("connections.reconnect", id=own, apiKey="the-new-key")
    assert sent(box, agent, "X-Box") == "the-new-key"


@pytest.mark.parametrize("auth", ["bearer", "basic", "query:key", "cookie:session"])
def test_a_credential_is_in_no_reply_log_export_or_table(kit, db, box, agent, server, auth):
    secret = "user:hunter2/hunter2"
    kit.call("connections.configure", toolkit="box", auth=auth)
    replies = [agent.call("connections.initiate", toolkit="box", apiKey=secret), agent.call("connections.list")]
    for status in (200, 500):
        box.answer = lambda seen, status=status: (status, [seen.target, dict(seen.headers)], {})
        replies.append(call(agent))
        assert "********" in repr(replies[-1])
    box.__exit__()
    replies += [call(agent), db.rows("SELECT * FROM connections"), server.log, taikit("export").out]
    assert ("hunter2" in repr(replies), "dXNlcjpodW50" in repr(replies)) == (False, False)


def test_a_credential_needs_its_key_and_stays_with_the_origin_that_it_was_given_for(kit, box, home):
    kit.call("connections.initiate", toolkit="box", apiKey="a-secret-key")
    other_key = {"TAIKIT_SECRET_KEY": "x" * 32}
    assert "another key" in taikit("tools", "call", "box_list", **other_key).err
    assert "secret-key-wrong" in taikit("doctor", **other_key).out
    assert taikit("tools", "call", "box_list", TAIKIT_SECRET_KEY=(home / "secret.key").read_text()).status == 0
    with Upstream() as moved:
        kit.call("tools.import", source=f"{moved.url}/openapi.json", name="box")
        assert (call(kit)["status"], moved.calls) == ("connect-required", [])


@pytest.fixture
def provider(kit, box):
    client = {"clientId": "client", "clientSecret": "client-secret", "subServices": SUB_SERVICES}
    kit.call(
        "connections.configure",
        toolkit="box",
        authorizeUrl=f"{box.url}/authorize",
        tokenUrl=f"{box.url}/token",
        **client,
    )
    return box


def consent(url):
    with urllib.request.urlopen(url) as reply:
        return reply.url, reply.read().decode()


def test_the_code_flow_with_pkce_ends_at_an_allowed_callback(provider, agent, server):
    [offered] = agent.call("connections.catalog")["data"]
    assert (offered["toolkit"], offered["connector"], call(agent)["status"]) == ("box", "oauth2", "connect-required")
    with pytest.raises(library.TaikitError, match="callback_origins"):
        agent.call("connections.initiate", toolkit="box", callbackUrl=provider.url)
    begun = agent.call("connections.initiate", toolkit="box", callbackUrl=f"{server.url}/login?x=1")["data"]
    query = parse_qs(urlsplit(begun["redirectUrl"]).query)
    assert (begun["status"], query["scope"], query["code_challenge_method"]) == ("initiated", ["read detail"], ["S256"])
    back = f"/api/connections/callback?code=code-0&state={query['state'][0]}"
    provider.authorize({name: values[0] for name, values in query.items()})
    reply = server.get(back)
    assert (reply.status, reply.headers["Location"]) == (
        303,
        f"{server.url}/login?x=1&connection={begun['id']}&status=active",
    )
    assert (server.get(back).status, sent(provider, agent), "code-0" in server.log) == (401, "Bearer access-1", False)


def test_a_person_who_declines_leaves_it_failed_or_as_it_was(provider, agent):
    begun = agent.call("connections.initiate", toolkit="box")["data"]
    for decline, status in (("&deny=1", "failed"), ("", "active"), ("&deny=1", "active")):
        page = consent(agent.call("connections.reconnect", id=begun["id"])["data"]["redirectUrl"] + decline)[1]
        assert (agent.call("connections.show", id=begun["id"])["data"]["status"], "not connected" in page) == (
            status,
            bool(decline),
        )


def test_one_of_many_racing_calls_refreshes_and_a_dead_grant_asks_to_connect_again(provider, serve, new_key):
    key, provider.lifetime = new_key(role="editor"), 0.2
    agents = [library.connect(serve().url, key) for _ in range(2)]
    consent(agents[0].call("connections.initiate", toolkit="box")["data"]["redirectUrl"])
    provider.lifetime = 3600
    time.sleep(0.2)
    with ThreadPoolExecutor(12) as threads:
        assert {each["status"] for each in threads.map(call, agents * 6)} == {"ok"}
    assert ({seen.headers["Authorization"] for seen in provider.calls}, len(provider.grants)) == (
        {"Bearer access-2"},
        2,
    )
    provider.answer = lambda seen: (401 if seen.headers["Authorization"] == "Bearer access-2" else 200, [], {})
    assert sent(provider, agents[0]) == "Bearer access-3"
    provider.answer, provider.refresh_token = lambda seen: (401, [], {}), "revoked"
    assert (call(agents[0])["status"], agents[1].call("connections.list")["data"][0]["status"]) == (
        "connect-required",
        "expired",
    )


def test_sub_services_are_given_up_at_once_and_gained_by_consent(provider, agent):
    begun = agent.call("connections.initiate", toolkit="box", subServices=["reading"])["data"]
    consent(begun["redirectUrl"])

    def usable():
        return [call(agent)["status"] == "ok", call(agent, "box_show", name="a")["status"] == "ok"]

    assert usable() == [True, False]
    more = agent.call("connections.sub-services", id=begun["id"], subServices=["reading", "detail"])["data"]
    assert usable() == [True, False]
    consent(more["redirectUrl"])
    assert usable() == [True, True]
    assert agent.call("connections.sub-services", id=begun["id"], subServices=["detail"])["data"]["redirectUrl"] is None
    assert usable() == [False, True]


def test_the_host_alone_gets_a_present_callers_credential_and_an_away_call_acts_as(kit, db, box, serve, admin):
    server = serve(TAIKIT_HOST_ORIGIN=box.url)
    token = server.post("/api/auth/tokens", {"subject": "user-42", "role": "editor"}, admin).json["data"]["token"]
    user = library.connect(server.url, token)
    assert sent(box, user) == f"Bearer {token}"
    assert "tko_" not in sent(box, library.connect(server.url, server.operator_key))
    approval = call(user, "box_remove", name="a")["approvalId"]
    assert token not in repr(db.rows("SELECT * FROM approvals"))
    kit.call("approvals.decide", ids=[approval], decision={"approve": True})
    wait_until(lambda: box.calls[-1].method == "DELETE")
    keys = jwk.KeySet.import_key_set(json.loads(server.get("/.well-known/jwks.json").body))
    claims = jwt.decode(box.calls[-1].headers["Authorization"][7:], keys, ["ES256"]).claims
    assert (claims["subject"], claims["aud"], claims["tool"], claims["exp"] - claims["iat"]) == (
        "user-42",
        box.url,
        "box_remove",
        60,
    )
    with Upstream() as other:
        kit.call("tools.import", source=f"{other.url}/openapi.json", name="box")
        assert sent(other, user) is None


def test_the_doctors_round_trips_prove_both_modes(serve):
    server, plain = serve("--dev"), serve()
    for mode in ("present", "act-as"):
        reply = server.post(f"/api/doctor/{mode}", {}, headers={"Content-Type": "application/json"})
        assert reply.json["data"] == {"ok": True, "reachesHost": True, "withheldElsewhere": True}
        assert server.get(f"/api/doctor/{mode}/echo", "forged").json["data"] == {"credential": True, "accepted": False}
        assert plain.get(f"/api/doctor/{mode}/echo").status == 404
