import pytest

import taikit as library
from support.processes import in_terminal, taikit


def call(session, tool="box_restart", /, **args):
    return session.call("tools.call", name=tool, args=args or {"name": "a"})["data"]


def decide(kit, outcome, approve=True, **remember):
    decision = {"approve": approve} | ({"remember": remember} if remember else {})
    return kit.call("approvals.decide", ids=[outcome["approvalId"]], decision=decision)["data"]


def ruling(kit, name="box_restart", args=None, **more):
    told = kit.call("guard.explain", name=name, args=args or {"name": "a"}, key="agent", **more)["data"]
    return told["step"], told["decision"]


def test_each_step_overrules_those_after_it(kit, db, box, agent):
    assert (ruling(kit, "box_show"), ruling(kit)) == (("default", "run"), ("default", "ask"))
    kit.call("rules.add", action="allow", tools=["box_*"])
    assert ruling(kit) == ("rule", "run")
    kit.call("rules.add", action="ask", risks=["write"])
    assert ruling(kit) == ("rule", "ask")
    decide(kit, call(agent, name="other"), reach="tool")
    assert ruling(kit) == ("grant", "run")
    kit.call("tools.edit", name="box_restart", confirmEach=True)
    assert ruling(kit) == ("confirm-each", "ask")
    asked = call(agent)
    assert ruling(kit) == ("approval", "approval")
    decide(kit, asked, approve=False)
    assert ruling(kit) == ("denial", "block")
    kit.call("rules.add", action="block", doors=["http"], note="not today")
    assert (ruling(kit), "not today" in call(agent)["reason"]) == (("block-rule", "block"), True)
    kit.call("keys.edit", id="agent", tools=["box_show"])
    assert ruling(kit) == ("permission", "block")
    kit.call("guard.freeze", reason="moving")
    assert (ruling(kit), call(kit, "recall", query="x")["status"]) == (("freeze", "block"), "blocked")
    kit.call("guard.unfreeze")
    assert call(kit, "box_show")["status"] == "ok"


def test_a_condition_reads_the_arguments_and_fails_closed(kit, box, serve, new_key):
    agent = library.connect(serve(TAIKIT_JQ_TIMEOUT="30").url, new_key(role="editor"))
    kit.call("rules.add", action="allow", condition='.name | startswith("dev-")')
    kit.call("rules.add", action="allow", condition=".name | error", priority=9)
    kit.call("rules.add", action="block", tools=["box_remove"], condition=".name[4:] | tonumber > 5")
    asked = [
        ("box_restart", "dev-1"),
        ("box_restart", "prod-1"),
        ("box_remove", "dev-1"),
        ("box_remove", "dev-9"),
        ("box_remove", "dev-x"),
    ]
    assert [call(agent, tool, name=name)["status"] for tool, name in asked] == [
        "ok",
        "pending-approval",
        "ok",
        "blocked",
        "blocked",
    ]


def test_a_viewer_calls_only_what_reads(box, server, new_key):
    viewer = library.connect(server.url, new_key())
    assert [call(viewer, name)["status"] for name in ("box_show", "box_restart")] == ["ok", "blocked"]
    assert call(viewer, "box_restart", wrong=1)["status"] == "blocked"


def test_a_grant_is_one_keys_and_as_wide_and_as_long_as_it_was_given(kit, db, box, agent, server, new_key):
    [exact] = decide(kit, call(agent), reach="exact")["grants"]
    decide(kit, call(agent, "box_remove"), reach="tool", duration="1h")
    db.run("DELETE FROM approvals")
    assert [ruling(kit, args={"name": name})[1] for name in "ab"] == ["run", "ask"]
    assert [ruling(kit, "box_remove", {"name": "b"}, away=away)[1] for away in (False, True)] == ["run", "ask"]
    assert ruling(kit, away=True)[1] == "run"
    assert call(library.connect(server.url, new_key(principal="agent", role="editor")))["status"] == "pending-approval"
    db.run("UPDATE grants SET expires_at = expires_at - 3601")
    assert ([each["id"] for each in agent.call("grants.list")["data"]], ruling(kit, "box_remove")[1]) == (
        [exact],
        "ask",
    )
    assert server.request("DELETE", f"/api/grants/{exact}", key=new_key(role="editor")).status == 404
    agent.call("grants.revoke", id=exact)
    assert ruling(kit)[1] == "ask"


@pytest.mark.parametrize("change", ["description", "risk", "schema", "address"])
def test_a_changed_tool_voids_its_grants_for_good_and_what_waits(kit, box, agent, change):
    waiting = call(agent, name="b")
    decide(kit, call(agent, name="c"), reach="tool")
    if change in ("description", "risk"):
        kit.call("tools.edit", name="box_restart", **{change: "destructive"})
        kit.call("tools.edit", name="box_restart", **{change: None})
    else:
        box.document["paths"]["/containers/{name}"]["put"]["parameters"] = [{"name": "q", "in": "query"}] * (
            change == "schema"
        )
        box.document["servers"] = [{"url": "/v2" if change == "address" else "/v1"}]
        kit.call("tools.reload")
    assert (ruling(kit), kit.call("approvals.show", id=waiting["approvalId"])["data"]["state"]) == (
        ("default", "ask"),
        "expired",
    )


def test_a_breaker_stops_a_runaway_and_explaining_spends_nothing(kit, box, serve, new_key, monkeypatch):
    kit.call("rules.add", action="allow")
    agent = library.connect(serve(TAIKIT_TOOL_WRITE_RATE="3/h").url, new_key(role="editor"))
    assert {agent.call("guard.explain", name="box_restart", args={"name": "a"})["data"]["step"] for _ in range(5)} == {
        "rule"
    }
    assert [call(agent)["status"] for _ in range(5)] + [call(agent, "box_show")["status"]] == ["ok"] * 3 + [
        "blocked"
    ] * 2 + ["ok"]
    assert agent.call("guard.explain", name="box_restart", args={"name": "a"})["data"]["step"] == "breaker"


def test_every_call_is_audited_without_its_arguments(kit, db, box, agent):
    call(agent, "box_show", name="hunter2"), decide(kit, asked := call(agent, name="hunter2"))
    agent.call("approvals.show", id=asked["approvalId"])
    while call(agent, name="hunter2").get("replayed") is None:
        pass
    events = kit.call("activity", operation="tools.call", after="evt_0")["data"]
    assert {(each["principal"], each["door"]) for each in events} == {("agent", "http")}
    assert list(dict.fromkeys(each["outcome"] for each in events[1:])) == [
        "pending-approval",
        "started",
        "ok",
        "replayed",
    ]
    assert (events[0]["target"], events[0]["outcome"], "hunter2" in repr(db.rows("SELECT * FROM audit"))) == (
        "box_show",
        "ok",
        False,
    )


def test_the_operator_is_asked_on_the_spot_or_says_yes(kit, box, ingest):
    ingest({"compose.yaml": "image: redis-cache"})
    words = ["tools", "call", "box_remove", "--args", '{"name": "redis-cache"}']
    assert ("redis-cache: 1 file mentions it" in in_terminal(*words, typed=b"n\n"), box.calls) == (True, [])
    assert "DELETE /v1/containers/redis-cache" in in_terminal(*words, typed=b"y\n")
    unasked = taikit(*words)
    assert (unasked.status, "taikit approvals approve apr_" in unasked.err) == (3, True)
    assert ([taikit(*words, "--yes").status for _ in range(2)], len(box.calls), kit.call("approvals.list")["data"]) == (
        [0, 0],
        3,
        [],
    )
    kit.call("rules.add", action="block")
    assert taikit(*words, "--yes").status == 1
