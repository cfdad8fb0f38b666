import json
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import taikit as library
from support.processes import TAIKIT, taikit, wait_until

JSON = {"Content-Type": "application/json"}
YES = {"approve": True}


def call(session, name="a", tool="box_remove"):
    return session.call("tools.call", name=tool, args={"name": name})["data"]


def shown(session, approval):
    return session.call("approvals.show", id=approval)["data"]


def executed(session, approval):
    wait_until(lambda: shown(session, approval)["state"] == "executed")
    return shown(session, approval)["outcome"]


def test_a_parked_call_runs_once_and_is_replayed_for_five_minutes(kit, db, box, agent):
    approval = call(agent)["approvalId"]
    assert (call(agent)["approvalId"], call(agent, "b")["approvalId"] == approval, box.calls) == (approval, False, [])
    assert shown(agent, approval)["request"]["args"] == {"name": "a"}
    assert '{"did":"DELETE /v1/containers/a"}' in taikit("approvals", "approve", approval).out
    assert (call(agent), len(box.calls)) == (executed(agent, approval) | {"replayed": True}, 1)
    db.run("UPDATE approvals SET finished_at = finished_at - 301")
    again = call(agent)
    assert (again["status"], again["approvalId"] == approval, len(box.calls)) == ("pending-approval", False, 1)


def test_32_racing_approvals_and_retries_across_two_servers_give_one_execution(serve, box, admin, new_key):
    servers, key = [serve(), serve()], new_key(role="editor")
    for round_number in range(3):
        body = {"args": {"name": f"c{round_number}"}}

        def retry(number, body=body):
            return servers[number % 2].post("/api/tools/box_remove/call", body, key).json["data"]

        with ThreadPoolExecutor(32) as threads:
            [approval] = {each["approvalId"] for each in threads.map(retry, range(32))}
            decision = {"ids": [approval], "decision": YES}
            racing = [
                (
                    threads.submit(servers[number % 2].post, "/api/approvals/decide", decision, admin),
                    threads.submit(retry, number),
                )
                for number in range(32)
            ]
        assert Counter(decided.result().status for decided, _ in racing) == {200: 1, 409: 31}
        assert {retried.result()["approvalId"] for _, retried in racing} == {approval}
        assert executed(library.connect(servers[0].url, key), approval)["status"] == "ok"
    assert [seen.target[-2:] for seen in box.calls] == ["c0", "c1", "c2"]


def test_expiry_is_no_denial_and_a_batch_is_atomic(kit, db, box, agent):
    first, late = call(agent)["approvalId"], call(agent, "b")["approvalId"]
    db.run("UPDATE asks SET expires_at = expires_at - 3601 WHERE id = ?", late)
    for other, status in ((late, 409), ("apr_unknown", 404)):
        with pytest.raises(library.TaikitError) as caught:
            kit.call("approvals.decide", ids=[first, other], decision=YES | {"remember": {"reach": "tool"}})
        assert (caught.value.status, shown(kit, first)["state"], kit.call("grants.list")["data"]) == (
            status,
            "pending",
            [],
        )
    assert (shown(agent, late), call(agent, "b")["status"], box.calls) == (
        {"id": late, "state": "expired"},
        "pending-approval",
        [],
    )


def test_a_denial_stands_until_a_person_revokes_it(kit, db, box, agent, server, new_key):
    approval = call(agent)["approvalId"]
    taikit("approvals", "deny", approval)
    db.run("UPDATE asks SET expires_at = 1"), kit.call("tick")
    sibling = library.connect(server.url, new_key(principal="agent", role="editor"))
    assert [call(agent)["status"], call(sibling)["status"], shown(agent, approval)["state"]] == [
        "blocked",
        "blocked",
        "declined",
    ]
    with pytest.raises(library.TaikitError, match="never decided by the key"):
        agent.call("approvals.revoke", id=approval)
    kit.call("approvals.revoke", id=approval)
    taikit("approvals", "deny", call(agent)["approvalId"], "--remember", "tool", "--for", "1h")
    assert (call(agent, "b")["status"], box.calls) == ("blocked", [])


def test_an_agent_cannot_approve_itself_by_any_credential_that_it_has_had(kit, box, server, new_key):
    key, _ = new_key(name="agent", role="admin"), new_key(name="rotated", role="admin")
    agent = library.connect(server.url, key)
    approval = call(agent)["approvalId"]
    child = agent.call("keys.create", name="child", role="admin")["data"]["key"]
    link = agent.call("keys.invite", name="friend", role="admin")["data"]["token"]
    own = [
        key,
        child,
        server.post("/api/auth/api-keys", {"name": "grandchild", "role": "admin"}, child).json["data"]["key"],
        server.post("/api/login/claim", {"token": link}).json["data"]["key"],
        agent.call("keys.rotate", id="rotated")["data"]["key"],
        agent.call("tokens.create", subject="u", role="admin")["data"]["token"],
    ]
    decision = {"ids": [approval], "decision": YES}
    assert {server.post("/api/approvals/decide", decision, each).status for each in own} == {403}
    assert server.post("/api/approvals/decide", decision, headers=signed_in(server, key)).status == 403
    assert server.post("/api/approvals/decide", decision, new_key(role="admin")).status == 200


def signed_in(server, key):
    return JSON | {
        "Cookie": server.post("/api/login", {"key": key}, headers=JSON).headers["Set-Cookie"].partition(";")[0]
    }


def test_its_owner_signed_in_or_a_holder_of_the_permission_decides_and_nobody_else_sees_it(
    kit, db, box, agent, server, new_key
):
    owner, stranger = new_key(principal="agent", role="editor"), new_key(role="editor")
    for name, permissions, tools in (
        ("near", ["tools:call"], "box_*"),
        ("far", ["tools:call"], "x_*"),
        ("weak", [], "*"),
    ):
        kit.call("roles.create", name=name, permissions=["approvals:decide", *permissions], tools=[tools])

    def decide(name, key=None, **more):
        return server.post(
            "/api/approvals/decide", {"ids": [call(agent, name)["approvalId"]], "decision": YES}, key, **more
        ).status

    refused = [decide("a", owner), decide("a", new_key(role="weak")), decide("a", new_key(role="far"))]
    assert [*refused, decide("a", headers=signed_in(server, stranger))] == [403, 403, 404, 404]
    assert server.get("/api/approvals", stranger).json["meta"]["available"] == 0
    assert decide("a", headers=signed_in(server, owner)) == 403
    db.run("UPDATE principals SET kind = 'human' WHERE name = 'agent'")
    assert [decide("a", headers=signed_in(server, owner)), decide("b", new_key(role="near"))] == [200, 200]


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("guard.freeze", {}),
        ("rules.add", {"action": "block"}),
        ("keys.revoke", {"id": "agent"}),
        ("keys.edit", {"id": "agent", "role": "viewer"}),
        ("principals.disable", {"id": "agent"}),
    ],
)
def test_an_approved_call_meets_what_has_come_in_its_way(kit, box, agent, name, fields):
    approval = call(agent)["approvalId"]
    kit.send(name, fields)
    kit.call("approvals.decide", ids=[approval], decision=YES)
    assert (executed(kit, approval)["status"], box.calls) == ("blocked", [])


def test_a_crash_in_mid_call_is_an_unknown_outcome_and_never_runs_again(kit, db, box):
    release = threading.Event()
    box.answer = lambda seen: release.wait(60) and None
    approval = call(kit)["approvalId"]
    with subprocess.Popen([TAIKIT, "approvals", "approve", approval]) as approving:
        wait_until(lambda: box.calls)
        approving.kill()
    release.set()
    db.run("UPDATE jobs SET due_at = 0"), kit.call("tick")
    assert (shown(kit, approval), call(kit)["status"]) == ({"id": approval, "state": "pending"}, "pending-approval")
    (
        db.run("UPDATE approvals SET running_until = running_until - 151"),
        db.run("UPDATE jobs SET due_at = 0"),
        kit.call("tick"),
    )
    assert (
        call(kit)["error"]["code"],
        kit.call("activity", operation="tools.call", outcome="unknown")["meta"]["available"],
    ) == ("unknown", 1)
    assert len(box.calls) == 1


def test_a_request_carries_the_impact_of_its_arguments_within_each_readers_lanes(kit, box, agent, ingest, remember):
    (
        ingest({"compose.yaml": "image: redis-cache\nlink: redis-cache", ".env": "CACHE=redis-cache"}),
        remember("Sessions are in redis-cache"),
    )
    approval = call(agent, "redis-cache")["approvalId"]
    [ours], [theirs] = (each.call("approvals.list")["data"] for each in (kit, agent))
    assert ours["summary"] == theirs["summary"] == "box_remove redis-cache: 2 files and 1 fact mention it"
    assert ["CACHE=redis-cache" in repr(each) for each in (ours, theirs)] == [True, False]
    assert "  .env:1: CACHE=redis-cache" in taikit("approvals", "show", approval).out


def test_watch_prints_each_request_as_it_comes(kit, box):
    first = call(kit)["approvalId"]
    with subprocess.Popen([TAIKIT, "approvals", "watch", "--json"], stdout=subprocess.PIPE) as watching:
        assert json.loads(watching.stdout.readline())["data"]["id"] == first
        second = call(kit, "b")["approvalId"]
        assert json.loads(watching.stdout.readline())["data"]["id"] == second
        watching.stdout.close()
        assert watching.wait(30) == 0


def test_a_service_does_not_decide_for_a_key_that_it_minted(kit, box, server, new_key):
    permissions = ["approvals:decide", "tools:call", "tools:read", "keys:write"]
    kit.call("roles.create", name="minter", permissions=permissions, tools=["*"])
    minter = library.connect(server.url, new_key(role="minter"))
    minted = library.connect(server.url, minter.call("keys.create", name="inner", role="minter")["data"]["key"])
    with pytest.raises(library.TaikitError, match="a service never decides"):
        minter.call("approvals.decide", ids=[call(minted)["approvalId"]], decision=YES)
    assert box.calls == []


def test_a_denial_follows_a_renamed_tool(kit, box, agent):
    kit.call("approvals.decide", ids=[call(agent)["approvalId"]], decision={"approve": False})
    kit.call("rules.add", action="allow", risks=["destructive"])
    box.document["paths"]["/containers/{name}"]["delete"]["operationId"] = "rm"
    kit.call("tools.reload")
    assert [call(agent, name, "box_rm")["status"] for name in "ab"] == ["blocked", "ok"]


def test_a_grant_for_longer_than_the_calendar_is_still_listed(kit, box, agent):
    decision = YES | {"remember": {"reach": "tool", "duration": "9999999y"}}
    kit.call("approvals.decide", ids=[call(agent)["approvalId"]], decision=decision)
    assert [grant["tool"] for grant in kit.call("grants.list")["data"]] == ["box_remove"]


@pytest.mark.databases("sqlite")
def test_whoever_decides_is_told_that_not_every_argument_was_looked_up(kit):
    kit.call("tools.add", name="stop", command=["true"], input_schema={"type": "object"})
    args = {"names": [f"name-{number}" for number in range(9)]}
    parked = kit.call("tools.call", name="stop", args=args)["data"]["approvalId"]
    for command in (["approvals", "show", parked], ["guard", "explain", "stop", "--args", json.dumps(args)]):
        assert "Not all of its arguments were looked up" in taikit(*command).out
    assert taikit("approvals", "deny", parked).out == f"{parked}: declined\n"
