from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest

import taikit

JSON = {"Content-Type": "application/json"}


def test_a_keys_power_is_its_own_narrowed_by_its_owners(kit, server, new_key):
    kit.call("principals.create", name="bot", kind="service", role="editor", lanes=["ops", "hr"])
    strong, weak = new_key(principal="bot", role="admin"), new_key(principal="bot", lanes=["ops", "private"])

    def held(key):
        me = server.get("/api/auth/me", key).json["data"]
        return "docs:write" in me["permissions"], "keys:read" in me["permissions"], me["lanes"]

    assert (held(strong), held(weak)) == ((True, False, ["global", "hr", "ops"]), (False, False, ["global", "ops"]))
    assert "the role admin, narrowed by editor, lacks" in server.get("/api/auth/api-keys", strong).json["error"]
    kit.call("principals.edit", id="bot", role="admin")
    assert (held(strong), held(weak)) == ((True, True, None), (False, False, ["global", "ops", "private"]))
    kit.call("roles.create", name="never", permissions=["docs:read"], condition="false")
    kit.call("principals.edit", id="bot", role="never")
    assert server.get("/api/docs", strong).status == 403


@pytest.fixture
def credentials(kit, server, new_key):
    """A principal with a key, a login, an unclaimed link and a token minted for its user. Gives their statuses."""
    key = new_key(name="host", role="admin")
    cookie = server.post("/api/login", {"key": key}, headers=JSON).headers["Set-Cookie"].partition(";")[0]
    token = server.post("/api/auth/tokens", {"subject": "u"}, key).json["data"]["token"]
    links = [kit.call("keys.invite", name="host")["data"]["token"] for _ in range(2)]
    return lambda: [
        server.get("/api/docs", key).status,
        server.get("/api/docs", headers={"Cookie": cookie}).status,
        server.post("/api/login/claim", {"token": links.pop()}).status,
        server.get("/api/docs", token).status,
    ]


def test_disabling_stops_everything_at_once_and_enabling_brings_no_login_back(kit, credentials):
    kit.call("principals.disable", id="host")
    assert (credentials(), kit.call("keys.show", id="host")["data"]["status"]) == ([401] * 4, "disabled")
    with pytest.raises(taikit.TaikitError, match="disabled"):
        kit.call("keys.create", name="host")
    kit.call("principals.enable", id="host")
    assert credentials() == [200, 401, 401, 401]


def test_signing_out_everywhere_leaves_keys_working(kit, credentials):
    assert credentials() == [200, 200, 201, 200]
    assert kit.call("principals.sign-out", id="host")["data"]["ended"] == 3
    assert credentials() == [200, 401, 401, 401]


def test_deleting_needs_force_while_it_has_keys_and_frees_the_name(kit, credentials):
    with pytest.raises(taikit.TaikitError, match="relied on by key:"):
        kit.call("principals.delete", id="host")
    old = kit.call("principals.delete", id="host", force=True)["data"]["id"]
    assert credentials() == [401] * 4
    assert kit.call("principals.create", name="host")["data"]["id"] != old
    assert kit.call("activity", operation="login")["data"][0]["principal"] == f"host ({old})"


def test_a_name_is_one_principals_and_the_operator_stays(kit):
    first = kit.call("principals.create", name="a")["data"]["id"]
    kit.call("principals.create", name="b")
    for name, fields in [
        ("principals.create", {"name": "a", "kind": "service"}),
        ("principals.create", {"name": first}),
        ("principals.edit", {"id": "b", "name": "a"}),
        ("principals.disable", {"id": "operator"}),
        ("principals.delete", {"id": "operator"}),
    ]:
        with pytest.raises(taikit.TaikitError) as caught:
            kit.send(name, fields)
        assert caught.value.status == 409


REMOVALS = {
    "revoke": lambda name: ("DELETE", f"/api/auth/api-keys/{name}", None),
    "demote the key": lambda name: ("PATCH", f"/api/auth/api-keys/{name}", {"role": "viewer"}),
    "demote the owner": lambda name: ("PUT", f"/api/auth/principals/{name}", {"role": "editor"}),
    "disable": lambda name: ("POST", "/api/auth/member-actions/invoke", {"action": "disable", "input": {"id": name}}),
    "delete": lambda name: ("DELETE", f"/api/auth/principals/{name}?force=true", None),
}


def test_the_last_admin_survives_two_removals_at_once(kit, serve, new_key):
    servers = [serve(), serve()]
    for number, ways in enumerate((first, second) for first in REMOVALS for second in REMOVALS):
        names = [f"a{number}", f"b{number}"]
        keys = [new_key(name=name, role="admin") for name in names]
        with ThreadPoolExecutor(2) as threads:
            sent = [
                threads.submit(server.request, *REMOVALS[way](name), key)
                for server, way, name, key in zip(servers, ways, names, keys, strict=True)
            ]
        assert sorted(each.result().status for each in sent) == [200, 409], ways
        [left] = [name for name, key in zip(names, keys, strict=True) if servers[0].get("/api/db", key).status == 200]
        kit.call("keys.revoke", id=left)


def test_member_actions_carry_schemas_and_are_held_to_their_operations_rules(kit, server, admin, new_key):
    actions = {each["name"]: each for each in server.get("/api/auth/member-actions", admin).json["data"]}
    assert set(actions) == {"invite", "disable", "enable", "sign-out"}
    jsonschema.validate({"name": "guest", "ttl": "5m"}, actions["invite"]["inputSchema"])

    def invoke(key, action, **fields):
        return server.post("/api/auth/member-actions/invoke", {"action": action, "input": fields}, key)

    assert invoke(admin, "invite", name="guest").json["data"]["result"]["url"].startswith(f"{server.url}/login#")
    assert invoke(admin, "invite", name=7).json["fields"] == [{"path": "input.name", "type": "type"}]
    assert invoke(admin, "promote").json["fields"] == [{"path": "action", "type": "enum"}]
    bound = new_key(role="admin", condition='.operation != "principals.disable"')
    assert (invoke(bound, "disable", id="guest").status, invoke(bound, "sign-out", id="guest").status) == (403, 200)
    events = kit.call("activity", limit=2)["data"]
    assert [(at["operation"], at["outcome"]) for at in events] == [
        ("principals.sign-out", "ok"),
        ("principals.disable", "forbidden"),
    ]
