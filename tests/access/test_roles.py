import itertools
import random

import pytest

import taikit
from taikit.access.roles import BUILT_IN
from taikit.core.power import Power


@pytest.fixture
def holder(kit, new_key, server):
    """A connection with a key whose own new role holds this."""
    numbers = itertools.count()

    def connect(*permissions, **role):
        name = kit.call("roles.create", name=f"held{next(numbers)}", permissions=permissions, **role)["data"]["name"]
        return taikit.connect(server.url, new_key(name=name, role=name))

    return connect


def refusal(session, name, /, **fields):
    with pytest.raises(taikit.TaikitError) as caught:
        session.call(name, **fields)
    return caught.value.status


def test_each_edit_is_a_version_and_a_rollback_is_a_new_one(kit):
    kit.call("roles.create", name="ops", permissions=["docs:read"], lanes=["ops"], tools=["docker_*"])
    kit.call("roles.grants", name="ops", add=["docs:write", "keys:read"], remove=["docs:read"])
    edited = kit.call("roles.edit", name="ops", condition="true", lanes=[])["data"]
    assert (edited["version"], edited["permissions"], edited["tools"]) == (3, ["docs:write", "keys:read"], ["docker_*"])
    assert kit.call("roles.edit", name="ops", condition="true")["data"]["version"] == 3
    restored = kit.call("roles.rollback", name="ops", version=1)["data"]
    assert (restored["version"], restored["permissions"], restored["condition"]) == (4, ["docs:read"], None)
    assert [(each["version"], each["note"]) for each in kit.call("roles.history", name="ops")["data"]] == [
        (4, "rolled back to 1"),
        (3, "edited"),
        (2, "+docs:write +keys:read -docs:read"),
        (1, "created"),
    ]
    assert refusal(kit, "roles.rollback", name="ops", version=9) == refusal(kit, "roles.grants", name="ops") == 422


def test_a_change_holds_from_the_next_request(kit, holder, ingest):
    ingest({"a": "5432"}, scope="ops")
    session = holder("docs:read", lanes=["ops"])
    assert session.call("impact", subject="5432", scopes=["ops"])["data"][0]["snippet"] == "5432"
    kit.call("roles.edit", name="held0", lanes=[], condition='.operation == "impact"')
    assert refusal(session, "impact", subject="5432", scopes=["ops"]) == refusal(session, "docs.list") == 403
    assert kit.call("keys.check", id="held0", operation="docs.list")["data"]["reason"] == (
        "the condition of the role held0 gave false"
    )
    assert session.call("impact", subject="5432")["data"][0]["inScope"] is False
    kit.call("roles.grants", name="held0", remove=["docs:read"])
    assert refusal(session, "impact", subject="5432") == 403


def test_built_in_roles_and_roles_in_use_stay(kit, new_key):
    assert {refusal(kit, f"roles.{verb}", name="viewer") for verb in ("create", "edit", "delete")} == {409}
    kit.call("roles.create", name="ops")
    new_key(name="ci", role="ops")
    with pytest.raises(taikit.TaikitError, match="relied on by key:key_"):
        kit.call("roles.delete", name="ops")
    kit.call("keys.revoke", id="ci")
    kit.call("roles.delete", name="ops")
    assert [each["name"] for each in kit.call("roles.list")["data"]] == ["admin", "editor", "viewer"]
    assert kit.call("roles.create", name="ops")["data"]["version"] == 1


def test_nobody_grants_what_they_lack(kit, holder, new_key):
    managing = (
        "roles:write",
        "keys:write",
        "principals:write",
        "tokens:write",
        *BUILT_IN["viewer"].definition.permissions,
    )
    session = holder(*managing, lanes=["ops"], tools=["*"])
    kit.call("roles.create", name="low", permissions=["docs:write"])
    kit.call("roles.edit", name="low", permissions=[])
    kit.call("roles.create", name="high", permissions=["system:read"])
    kit.call("principals.create", name="boss", role="admin")
    kit.call("principals.create", name="junior", role="viewer")
    new_key(name="strong", role="editor")
    for name, fields in [
        ("roles.create", {"name": "x", "permissions": ["docs:write"]}),
        ("roles.create", {"name": "x", "lanes": ["private"]}),
        ("roles.grants", {"name": "held0", "add": ["docs:write"]}),
        ("roles.edit", {"name": "held0", "lanes": ["private"]}),
        ("roles.rollback", {"name": "low", "version": 1}),
        ("roles.edit", {"name": "high", "permissions": []}),
        ("roles.delete", {"name": "high"}),
        ("principals.create", {"name": "x", "role": "editor"}),
        ("principals.edit", {"id": "junior", "role": "admin"}),
        ("principals.edit", {"id": "junior", "role": None}),
        ("principals.edit", {"id": "junior", "lanes": ["private"]}),
        ("principals.disable", {"id": "boss"}),
        ("principals.disable", {"id": "strong"}),
        ("principals.sign-out", {"id": "operator"}),
        ("keys.create", {"name": "x", "role": "editor"}),
        ("keys.create", {"name": "x", "lanes": ["private"]}),
        ("keys.create", {"name": "x", "principal": "boss"}),
        ("keys.create", {"name": "x", "principal": "operator"}),
        ("keys.edit", {"id": "held0", "role": "admin"}),
        ("keys.edit", {"id": "strong", "role": "viewer"}),
        ("keys.rotate", {"id": "strong"}),
        ("keys.revoke", {"id": "strong"}),
        ("keys.invite", {"name": "x", "role": "editor"}),
        ("keys.invite", {"name": "boss", "role": "viewer"}),
        ("tokens.create", {"subject": "x", "role": "editor"}),
        ("tokens.create", {"subject": "x", "lanes": ["private"]}),
        ("members.invoke", {"action": "invite", "input": {"name": "x", "role": "admin"}}),
    ]:
        assert refusal(session, name, **fields) == 403, (name, fields)
    assert "x" not in [each["name"] for each in kit.call("principals.list")["data"]]
    assert session.call("roles.create", name="x", permissions=["docs:read"], lanes=["ops"])
    assert session.call("keys.create", name="x", role="x", principal="junior")
    assert session.call("keys.create", name="boss")["data"]["principal"]["name"] == "held0"


def test_managing_keys_alone_reaches_no_other_principal(holder, new_key):
    session = holder("keys:write", *BUILT_IN["viewer"].definition.permissions, tools=["*"])
    new_key(name="theirs")
    assert refusal(session, "keys.rotate", id="theirs") == refusal(session, "keys.invite", name="x") == 403


def test_a_condition_cannot_be_shed_through_a_role(kit, holder):
    session = holder("roles:write", "keys:write", "principals:write", condition='.operation != "whoami"')
    free = session.call("roles.create", name="free", permissions=["keys:write"])["data"]["name"]
    assert refusal(session, "roles.edit", name="held0", condition=None) == 403
    assert refusal(session, "roles.grants", name=free, add=["roles:write"]) == 403
    assert refusal(session, "keys.edit", id="held0", role=free) == 403
    minted = session.call("keys.create", name="child", role=free)["data"]["key"]
    assert refusal(taikit.connect(session.url, minted), "whoami") == 403
    assert session.call("roles.grants", name=free, remove=["keys:write"])


def test_tool_patterns_are_granted_only_within_ones_own(holder):
    session = holder("roles:write", tools=["docker_*"])
    assert session.call("roles.create", name="a", tools=["docker_ps", "docker_image_*"])
    assert {refusal(session, "roles.create", name="b", tools=[each]) for each in ("*", "docker*", "*_ps")} == {403}


@pytest.mark.databases
def test_a_power_that_lacks_nothing_of_another_reaches_all_its_tools():
    chance = random.Random(3)
    names = ["".join(letters) for size in range(1, 6) for letters in itertools.product("ab", repeat=size)]

    def power():
        patterns = ["".join(chance.choices("ab*", k=chance.randint(1, 3))) for _ in range(chance.randint(0, 3))]
        return Power.of([], [], patterns)

    covered = 0
    for _ in range(1500):
        ours, theirs = power().narrowed_by(power()), power().narrowed_by(power())
        if ours.lacks(theirs) is None and (reached := list(filter(theirs.reaches, names))):
            covered += 1
            assert all(map(ours.reaches, reached))
    assert covered > 20


def test_a_hosts_user_is_out_of_reach_of_whoever_holds_less_than_the_host(server, admin, holder):
    user = server.post("/api/auth/tokens", {"subject": "boss", "role": "admin"}, admin).json["data"]["principal"]["id"]
    session = holder("principals:write", "keys:write", *BUILT_IN["viewer"].definition.permissions, tools=["*"])
    assert (
        refusal(session, "keys.create", name="x", principal=user)
        == refusal(session, "principals.disable", id=user)
        == 403
    )


def test_a_limited_key_cannot_reach_past_its_limits_through_principals_or_roles(kit, server, admin, new_key):
    kit.call("roles.create", name="mine")
    new_key(name="lasting", role="mine")
    brief = taikit.connect(server.url, new_key(principal="lasting", role="admin", expires="1h"))
    assert refusal(brief, "roles.grants", name="mine", add=["keys:write"]) == 403
    bound = taikit.connect(server.url, new_key(name="bound", role="admin", condition="true"))
    assert bound.call("principals.disable", id="lasting")
    assert (
        refusal(bound, "principals.enable", id="lasting")
        == refusal(bound, "principals.edit", id="bound", name="x")
        == 403
    )


def test_a_role_that_lacks_tools_is_told_how_to_get_them(holder):
    with pytest.raises(taikit.TaikitError, match=r"--tool '\*'"):
        holder("tokens:write", *BUILT_IN["viewer"].definition.permissions).call("tokens.create", subject="7")
