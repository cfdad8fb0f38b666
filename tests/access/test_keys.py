import hashlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.processes import taikit, wait_until

KEYS = "/api/auth/api-keys"


def works(server, key):
    return server.get("/api/docs", key).status == 200


def let_pass(db, seconds):
    for table in ("keys", "tokens"):
        db.run(f"UPDATE {table} SET expires_at = expires_at - ?", seconds)


def test_a_key_is_shown_once_and_stored_hashed(kit, db, home):
    created = kit.call("keys.create", name="ci")["data"]
    secret = created.pop("key")
    assert (created["role"], created["lanes"], created["expiresAt"]) == ("viewer", ["global"], None)
    assert kit.call("keys.list")["data"] == [created] == [kit.call("keys.show", id=created["id"])["data"]]
    assert db.value("SELECT hash FROM tokens") == hashlib.sha256(secret.encode()).hexdigest()
    assert not any(secret.encode() in file.read_bytes() for file in home.glob("*"))


def test_a_pipe_gets_the_secret_alone(server):
    assert works(server, taikit("keys", "create", "ci").out.removesuffix("\n"))


def test_either_header_carries_a_key(server, new_key):
    key = new_key()
    for headers in ({"x-api-key": key}, {"Authorization": f"Bearer {key}"}, {"Authorization": f"bearer  {key}"}):
        assert server.get("/api/docs", headers=headers).status == 200


def test_every_malformed_credential_is_the_same_401(server, new_key):
    key = new_key()
    values = ["", "tk_", "tko_", key[:-1], key + "0", key.upper(), "é".encode(), b"\xff\xfe", "' OR 1=1 --", "x" * 9000]
    attempts = [{"x-api-key": value} for value in values]
    attempts += [{"Authorization": value} for value in ("", "Bearer", f"Basic {key}", key, b"Bearer \xff")]
    replies = [server.get("/api/docs", headers=headers) for headers in [{}, *attempts]]
    assert {(reply.status, reply.body) for reply in replies} == {(401, replies[0].body)}
    assert replies[0].headers["WWW-Authenticate"].startswith("Bearer")


def test_revocation_holds_from_the_next_request_in_every_process(serve, new_key):
    key, servers = new_key(name="ci"), [serve(), serve()]
    assert all(works(server, key) for server in servers)
    assert taikit("keys", "revoke", "ci").status == 0
    assert not any(works(server, key) for server in servers)
    assert taikit("keys", "list").lines == []
    assert "revoked" in taikit("keys", "list", "--revoked").out


def test_a_key_expires(kit, db, server, new_key):
    key = new_key(name="ci", expires="1h")
    let_pass(db, 3000)
    assert works(server, key)
    let_pass(db, 600)
    assert not works(server, key)
    assert kit.call("keys.show", id="ci")["data"]["status"] == "expired"


def test_rotation_ends_the_old_secret_at_once_or_after_the_overlap(kit, db, server, new_key):
    first = new_key(name="ci")
    second = kit.call("keys.rotate", id="ci")["data"]["key"]
    assert (works(server, first), works(server, second)) == (False, True)
    third = kit.call("keys.rotate", id="ci", overlap="10m")["data"]["key"]
    fourth = kit.call("keys.rotate", id="ci", overlap="1h")["data"]["key"]
    assert works(server, second)
    let_pass(db, 600)
    assert (works(server, second), works(server, third)) == (False, True)
    kit.call("keys.revoke", id="ci")
    assert (works(server, third), works(server, fourth)) == (False, False)


def test_last_use_is_recorded(kit, server, new_key):
    key = new_key(name="ci")
    assert kit.call("keys.show", id="ci")["data"]["lastUsedAt"] is None
    # A read does not wait for another writer, such as the upkeep of a server that has just started.
    wait_until(lambda: works(server, key) and kit.call("keys.show", id="ci")["data"]["lastUsedAt"])


def test_an_edit_changes_only_what_it_names(new_key):
    new_key(name="ci", lanes=["ops"], condition="true", expires="1d")
    edited = taikit("keys", "edit", "ci", "--role", "editor", "--no-condition", "--json").json["data"]
    assert (edited["role"], edited["lanes"], edited["condition"]) == ("editor", ["ops"], None)
    assert edited["expiresAt"]


def test_a_shared_name_is_never_guessed_at(kit, new_key):
    new_key(name="ci"), new_key(name="ci")
    ran = taikit("keys", "revoke", "ci")
    keys = kit.call("keys.list")["data"]
    assert (ran.status, len(keys)) == (3, 2)
    assert all(key["id"] in ran.err for key in keys)


def test_a_cursor_goes_on_where_it_left_off_though_keys_come_and_go(kit, new_key):
    for _ in range(5):
        new_key()
    first = kit.call("keys.list", limit=2)
    kit.call("keys.revoke", id="key1")
    rest = kit.call("keys.list", cursor=first["meta"]["cursor"])
    assert first["meta"] | {"cursor": ""} == {
        "returned": 2,
        "available": 5,
        "truncated": True,
        "limit": 2,
        "cursor": "",
    }
    assert [key["name"] for key in rest["data"]] == ["key3", "key4", "key5"]
    assert rest["meta"] == {"returned": 3, "available": 4, "truncated": False, "limit": 50}


def test_a_minted_key_inherits_the_expiry_and_cannot_outlive_it(server, kit, new_key):
    parent = new_key(name="parent", role="admin", expires="1d")
    child = server.post(KEYS, {"name": "child"}, parent).json["data"]
    assert child["expiresAt"] == kit.call("keys.show", id="parent")["data"]["expiresAt"]
    assert server.post(KEYS, {"name": "x", "expires": "1h"}, parent).status == 201
    assert server.post(KEYS, {"name": "x", "expires": "2d"}, parent).status == 403
    for target in ("parent", "child"):
        for expires in (None, "2d"):
            assert server.request("PATCH", f"{KEYS}/{target}", {"expires": expires}, parent).status == 403


def test_a_minted_key_stays_under_the_condition_of_its_minter(server, new_key):
    parent = new_key(name="parent", role="admin", condition='.key.name != "parent" or .operation != "docs.list"')
    child = server.post(KEYS, {"name": "child", "role": "admin", "condition": "true"}, parent).json["data"]["key"]
    assert server.request("PATCH", f"{KEYS}/child", {"condition": None}, parent).status == 200
    grandchild = server.post(KEYS, {"name": "grandchild"}, child).json["data"]["key"]
    for key in (parent, child, grandchild):
        assert (server.get("/api/docs", key).status, server.get("/api/docs/roots", key).status) == (403, 200)


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("PATCH", "limited", {"condition": None}),
        ("PATCH", "limited", {"condition": "true"}),
        ("PATCH", "limited", {"name": "other"}),
        ("PATCH", "plain", {"role": "admin"}),
        ("POST", "plain/rotate", {}),
        ("POST", "admin/rotate", {}),
    ],
)
def test_a_key_cannot_edit_or_rotate_its_way_out_of_its_condition(kit, server, new_key, admin, method, path, body):
    limited = new_key(name="limited", role="admin", condition='.operation != "docs.list"')
    new_key(name="plain")
    assert server.request(method, f"{KEYS}/{path}", body, limited).status == 403
    assert works(server, admin)
    assert kit.call("keys.show", id="limited")["data"]["condition"] == '.operation != "docs.list"'


@pytest.mark.parametrize(
    ("method", "body"),
    [("DELETE", None), ("PATCH", {"role": "editor"}), ("PATCH", {"condition": "false"}), ("PATCH", {"expires": "1s"})],
)
def test_the_last_admin_cannot_be_removed_over_http(server, admin, new_key, method, body):
    assert server.request(method, f"{KEYS}/admin", body, admin).status == 409
    new_key(role="admin", expires="1h")
    assert server.request(method, f"{KEYS}/admin", body, admin).status == 409
    new_key(role="admin")
    assert server.request(method, f"{KEYS}/admin", body, admin).status == 200


def test_the_operator_can_remove_the_last_admin(admin):
    assert taikit("keys", "revoke", "admin").status == 0


def test_two_admins_who_remove_each_other_leave_one(kit, server, new_key):
    keys = {name: new_key(name=name, role="admin") for name in "ab"}
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda pair: server.request("DELETE", f"{KEYS}/{pair[0]}", key=keys[pair[1]]), ["ab", "ba"]))
    assert kit.call("keys.list")["meta"]["available"] == 1


def test_a_limited_key_cannot_mint_for_another_principal(server, admin, new_key):
    limited = new_key(name="limited", role="admin", expires="1d")
    assert server.post(KEYS, {"name": "admin"}, limited).json["data"]["principal"]["name"] == "limited"
