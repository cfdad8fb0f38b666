import json
import threading

import pytest

import taikit as library
from support.automations import NOTE, REMOVE, RESTART, add, decide, granted, run, runs, settled, shown, start
from support.processes import taikit, wait_until
from taikit import schemas
from taikit.core.errors import Conflict, Forbidden, Invalid, NotFound


def calls(box):
    return [f"{seen.method} {seen.target.rpartition('/')[2]}" for seen in box.calls]


def states(found):
    return [(step["id"], step["status"]) for step in found["steps"]]


@pytest.fixture
def hold(box):
    """Writes reach the upstream, and get no answer until this is set."""
    release = threading.Event()
    box.answer = lambda seen: (seen.method == "GET" or release.wait(60)) and (200, {}, {})
    yield release
    release.set()


def test_steps_see_the_event_earlier_steps_and_items(kit, box):
    box.answer = lambda seen: (200, ["a", "b", "c"] if seen.target.endswith("containers") else {"at": seen.target}, {})
    each = {"forEach": ".steps.all", "if": '.item != "b"', "argsExpr": '{name: "\\(.item)-\\(.event.tag)"}'}
    saved = add(
        kit,
        {"id": "all", "tool": "box_list"},
        {"id": "each", "tool": "box_show"} | each,
        {"id": "never", "tool": "box_list", "if": ".event.missing"},
        {"id": "none", "tool": "box_list", "forEach": "[]"},
        {"id": "plain", "tool": "box_show", "args": {"name": ".event.tag"}},
        {"id": "end", "tool": "sessions_add", "argsExpr": "{summary: ([.steps.each[].at, .steps.none] | tojson)}"},
    )
    assert run(kit, saved, tag="x")["status"] == "ok"
    assert calls(box) == ["GET containers", "GET a-x", "GET c-x", "GET .event.tag"]
    assert json.loads(kit.call("sessions.get", id=1)["data"]["summary"]) == [
        *("/v1/containers/a-x", None, "/v1/containers/c-x", []),
    ]


@pytest.mark.parametrize(
    ("step", "path"),
    [
        ({"tool": "nothing"}, "task.steps.1.tool"),
        ({"id": "note"}, "task.steps.1.id"),
        ({"argsExpr": "{a:"}, "task.steps.1.argsExpr"),
        ({"if": "1) | (2"}, "task.steps.1.if"),
        ({"forEach": {"id": "absent"}}, "task.steps.1.forEach.id"),
        ({"args": {}}, "task.steps.1.args.name"),
        ({"tool": "facts_add", "args": {"fact": 7}}, "task.steps.1.args.fact"),
        ({"tool": "notify", "args": {"message": {"id": "absent"}}}, "task.steps.1.args.message.id"),
        ({"tool": "ask", "args": {"question": "?", "format": "select"}}, "task.steps.1.args.options"),
    ],
)
@pytest.mark.databases("sqlite")
def test_a_step_that_could_not_run_is_refused_on_save(kit, box, step, path):
    with pytest.raises(Invalid) as caught:
        add(kit, NOTE, RESTART | step)
    assert [field["path"] for field in caught.value.details["fields"]] == [path]


@pytest.mark.parametrize(
    ("step", "told"),
    [
        ({"argsExpr": "[1]"}, "must give one object"),
        ({"argsExpr": '{summary: error("no")}'}, "argsExpr: failed"),
        ({"forEach": ".event.absent"}, "gave null"),
        ({"forEach": "[range(1001)]"}, "the most is 1,000"),
        ({"argsExpr": "{summary: 7}"}, "summary"),
    ],
)
def test_a_failure_says_why_and_tells_the_owner(kit, step, told):
    ended = run(kit, add(kit, NOTE | step, name="nightly"))
    assert (ended["status"], told in ended["error"]) == ("error", True), ended["error"]
    [notice] = kit.call("notifications.list")["data"]
    assert (notice["kind"], notice["title"], notice["about"]) == ("failure", "nightly failed", ended["id"])


def test_one_decision_settles_a_grant_set_and_an_edit_voids_it(kit, box, agent):
    kit.call("tools.add", name="say", command=["echo", "hello"])
    saved = add(agent, RESTART, {"id": "say", "tool": "say"}, {"id": "read", "tool": "box_list"})
    enabled = agent.call("automations.enable", id=saved["id"])["data"]
    assert [each["tool"] for each in enabled["missing"]] == ["box_restart", "say"]
    assert {each["grantSetId"] for each in enabled["missing"]} == {enabled["grantSetId"], saved["grantSetId"]}
    with pytest.raises(Forbidden):
        decide(agent, enabled["grantSetId"])
    decide(kit, enabled["grantSetId"])
    assert agent.call("automations.enable", id=saved["id"])["data"] == {"enabled": True, "missing": []}
    assert run(agent, saved)["status"] == "ok"
    # The grants are that automation's alone.
    assert agent.call("tools.call", name="box_restart", args={"name": "web"})["data"]["status"] == "pending-approval"
    assert run(agent, add(agent, RESTART))["status"] == "waiting"
    edited = agent.call("automations.edit", id=saved["id"], task={"steps": [RESTART | {"args": {"name": "db"}}]})
    assert [each["tool"] for each in edited["data"]["missing"]] == ["box_restart"]
    assert run(agent, saved)["status"] == "waiting"
    assert calls(box) == ["PUT web", "GET containers"]


def test_a_denial_disarms_in_the_same_transaction(kit, box):
    saved = add(kit, RESTART)
    decide(kit, saved["grantSetId"], approve=False)
    after = kit.call("automations.show", id=saved["id"])["data"]
    assert (after["armed"], after["disarmedBy"], kit.call("emit", topic="go")["data"]["runs"]) == (False, "denial", [])
    assert len(kit.call("automations.enable", id=saved["id"])["data"]["missing"]) == 1


def test_editing_a_resource_voids_the_grants_of_what_uses_it(kit, box, agent):
    agent.call("resources.set", id="target", text="{name: $host}")
    step = {"id": "a", "tool": "box_restart", "argsExpr": {"id": "target", "kwargs": {"host": '{{ 1 }}"'}}}
    saved = granted(kit, step)
    assert (run(kit, saved)["status"], calls(box)) == ("ok", ["PUT %7B%7B%201%20%7D%7D%22"])
    with pytest.raises(Conflict):
        agent.call("resources.delete", id="target")
    agent.call("resources.set", id="target", text='{name: "db"}')
    assert kit.call("automations.show", id=saved["id"])["data"]["disarmedBy"] == "resource"
    assert "is disarmed" in kit.call("notifications.list", kind="failure")["data"][0]["title"]
    assert len(kit.call("automations.enable", id=saved["id"])["data"]["missing"]) == 1
    assert (run(kit, saved)["status"], len(box.calls)) == ("waiting", 1)


def test_a_destructive_step_waits_across_a_restart_and_holds_no_thread(kit, box, serve, admin):
    first = serve(TAIKIT_RUN_THREADS="1")
    remote = library.connect(first.url, admin)
    parked = run(remote, granted(kit, RESTART, REMOVE, NOTE))
    assert (parked["status"], states(parked)) == ("waiting", [("restart", "ok"), ("remove", "waiting")])
    assert run(remote, add(remote))["status"] == "ok"
    first.stop()
    remote = library.connect(serve().url, admin)
    decide(remote, parked["waitingFor"])
    assert states(settled(remote, parked["id"], "ok")) == [("restart", "ok"), ("remove", "ok"), ("note", "ok")]
    assert calls(box) == ["PUT web", "DELETE web"]


def test_each_run_is_asked_about_and_a_no_fails_that_run_alone(kit, box):
    saved = add(kit, REMOVE, NOTE)
    first, second = run(kit, saved), run(kit, saved)
    decide(kit, first["waitingFor"], approve=False)
    decide(kit, second["waitingFor"])
    assert "was denied" in settled(kit, first["id"], "error")["error"]
    assert (settled(kit, second["id"], "ok")["error"], calls(box)) == (None, ["DELETE web"])
    assert run(kit, saved)["status"] == "waiting"


def test_a_stopped_run_stays_stopped(kit, box):
    parked = run(kit, add(kit, REMOVE, NOTE))
    assert kit.call("runs.stop", id=parked["id"])["data"]["status"] == "stopped"
    for refused in (lambda: decide(kit, parked["waitingFor"]), lambda: kit.call("runs.resume", id=parked["id"])):
        with pytest.raises(Conflict):
            refused()
    kit.call("tick")
    assert (shown(kit, parked["id"])["status"], box.calls, kit.call("inbox")["data"]) == ("stopped", [], [])


def test_stopping_in_mid_call_begins_no_other(kit, box, hold, server, admin):
    run_id = start(library.connect(server.url, admin), granted(kit, RESTART, NOTE))
    wait_until(lambda: box.calls)
    kit.call("runs.stop", id=run_id)
    hold.set()
    wait_until(lambda: states(shown(kit, run_id)) == [("restart", "ok")])
    server.stop()
    assert (shown(kit, run_id)["status"], kit.call("sessions.list")["data"]) == ("stopped", [])


@pytest.mark.parametrize(("unknown", "writes"), [("skip", 1), ("retry", 2)])
def test_a_crash_is_visible_and_a_resume_repeats_no_write(kit, box, hold, serve, admin, unknown, writes):
    doomed = serve()
    run_id = start(library.connect(doomed.url, admin), granted(kit, NOTE, RESTART, NOTE | {"id": "after"}))
    wait_until(lambda: box.calls)
    doomed.kill()
    hold.set()
    serve()
    assert states(settled(kit, run_id, "interrupted")) == [("note", "ok"), ("restart", "unknown")]
    assert "was interrupted" in kit.call("notifications.list")["data"][0]["title"]
    assert "may or may not have happened" in taikit("runs", "resume", run_id).err
    assert taikit("runs", "resume", run_id, "--unknown", unknown).status == 0
    assert (len(box.calls), len(kit.call("sessions.list")["data"])) == (writes, 2)


def test_a_resume_goes_on_from_the_item_that_failed_and_a_rerun_begins_again(kit, box):
    box.answer = lambda seen: (409 if len(box.calls) == 2 else 200, {}, {})
    step = {"id": "each", "tool": "box_restart", "forEach": ".event.names", "argsExpr": "{name: .item}"}
    failed = run(kit, granted(kit, step), names=["a", "b", "c"])
    assert "step each: item 1" in failed["error"]
    kit.call("runs.resume", id=failed["id"])
    assert (settled(kit, failed["id"])["status"], calls(box)) == ("ok", ["PUT a", "PUT b", "PUT b", "PUT c"])
    again = settled(kit, kit.call("runs.rerun", id=failed["id"])["data"]["runId"])
    assert (again["trigger"]["rerunOf"], again["event"]) == (failed["id"], failed["event"])
    assert calls(box)[4:] == ["PUT a", "PUT b", "PUT c"]


@pytest.mark.parametrize(("reply", "status", "attempts"), [((503, {}, {}), "error", 3), (None, "unknown", 1)])
def test_a_write_is_retried_only_if_it_is_known_to_have_failed(kit, box, reply, status, attempts):
    box.answer = lambda seen: reply
    [step] = run(kit, granted(kit, RESTART | {"retry": {"attempts": 3, "delay": "0s"}}))["steps"]
    assert (step["status"], step["attempts"], len(box.calls)) == (status, attempts, attempts)


def test_a_long_wait_for_a_retry_parks_the_run(kit, db, box):
    box.answer = lambda seen: (503 if len(box.calls) == 1 else 200, {}, {})
    parked = run(kit, add(kit, {"id": "a", "tool": "box_list", "retry": {"attempts": 2, "delay": "1h"}}))
    assert (parked["status"], parked["waitingFor"]) == ("waiting", None)
    with db.transaction():
        db.run("UPDATE jobs SET due_at = 0 WHERE kind = 'wake-run'")
    kit.call("tick")
    assert shown(kit, parked["id"])["status"] == "ok"


def test_runs_are_bounded_and_those_of_one_automation_keep_their_order(kit, box, hold, serve, admin):
    step = {"id": "a", "tool": "box_restart", "argsExpr": "{name: .event.name}"}
    together, in_line = granted(kit, step, overlap="allow"), granted(kit, step)
    remote = library.connect(serve("--workers", "1", TAIKIT_RUN_THREADS="3").url, admin)
    started = [start(remote, in_line, name=f"line{at}") for at in range(5)]
    started += [start(remote, together, name="any") for _ in range(5)]
    wait_until(lambda: len(box.calls) == 3)
    assert (len(runs(kit, status="queued")), sorted(calls(box))) == (7, ["PUT any", "PUT any", "PUT line0"])
    hold.set()
    assert {settled(kit, each)["status"] for each in started} == {"ok"}
    assert [each for each in calls(box) if "line" in each] == [f"PUT line{at}" for at in range(5)]


def test_a_run_has_the_rights_of_the_key_that_last_saved_it(kit, box, server, new_key):
    narrow = library.connect(server.url, new_key(name="narrow", role="editor", tools=["sessions_*"]))
    with pytest.raises(Forbidden, match="may not call box_list"):
        add(narrow, {"id": "a", "tool": "box_list"})
    saved = add(narrow)
    assert run(kit, saved)["status"] == "ok"
    assert kit.call("sessions.get", id=1)["data"]["author"] == "narrow"
    kit.call("keys.revoke", id="narrow")
    [run_id] = kit.call("emit", topic="go")["data"]["runs"]
    assert "has stopped working" in settled(kit, run_id)["error"]
    assert kit.call("automations.edit", id=saved["id"], description="mine")["data"]["runsAs"] == "operator"
    assert run(kit, saved)["status"] == "ok"


def test_a_freeze_holds_for_automations(kit, box):
    saved = granted(kit, RESTART)
    kit.call("guard.freeze", reason="an outage")
    assert (run(kit, saved)["status"], box.calls) == ("error", [])


def test_only_its_owner_or_an_admin_sees_inside_or_changes_it(kit, agent, server, new_key):
    saved = add(agent, NOTE | {"args": {"summary": "hunter2"}}, when={"topic": "go", "condition": '"hunter2"'})
    run_id = run(agent, saved)["id"]
    other = library.connect(server.url, new_key(role="editor"))
    seen = [other.call("automations.list"), other.call("automations.show", id=saved["id"]), other.call("runs.list")]
    assert (saved["id"] in str(seen), "hunter2" in str(seen), run_id in str(seen)) == (True, False, False)
    for verb in ("edit", "enable", "disable", "dry-run", "run", "delete"):
        with pytest.raises(Forbidden):
            other.call(f"automations.{verb}", id=saved["id"])
    for verb in ("show", "stop", "rerun", "resume"):
        with pytest.raises(NotFound):
            other.call(f"runs.{verb}", id=run_id)
    assert "hunter2" in str(kit.call("automations.show", id=saved["id"]))
    assert [each["id"] for each in runs(kit, owner="agent")] == [run_id]


def test_a_dry_run_calls_nothing_and_says_what_the_guard_would(kit, box):
    each = {"id": "each", "tool": "box_show", "forEach": ".event", "argsExpr": "{name: .item}"}
    saved = add(kit, each, RESTART, REMOVE | {"if": "false"}, when={"cron": "@daily"})
    plan = kit.call("automations.dry-run", id=saved["id"], event=["a", "b"])["data"]
    assert [(step["args"], step["decision"]) for step in plan["steps"]] == [
        *(({"name": "a"}, "run"), ({"name": "b"}, "run"), ({"name": "web"}, "ask"), (None, "skip")),
    ]
    assert (plan["grantsMissing"], len(plan["next"]), box.calls, runs(kit)) == (["box_restart"], 5, [], [])


def test_a_step_asks_a_person_and_goes_on_with_the_answer_or_the_default(kit):
    note = {"id": "note", "tool": "sessions_add", "argsExpr": "{summary: .steps.ask.answer}"}
    ask = {"id": "ask", "tool": "ask", "args": {"question": "Where?", "default": "eu"}, "argsExpr": ".event"}
    saved = add(kit, ask, note)
    answered, cancelled, left = run(kit, saved), run(kit, saved), run(kit, saved, timeout="1s")
    kit.call("interactions.answer", id=answered["waitingFor"], answer="us")
    kit.call("interactions.cancel", id=cancelled["waitingFor"])
    wait_until(lambda: kit.call("tick") and shown(kit, left["id"])["status"] == "ok", pause=0.2)
    assert sorted(each["summary"] for each in kit.call("sessions.list")["data"]) == ["eu", "us"]
    assert "is cancelled" in shown(kit, cancelled["id"])["error"]


def test_the_command_line_follows_a_run_and_exits_by_its_end(kit, box):
    good, bad = add(kit, NOTE), add(kit, NOTE | {"argsExpr": "1"})
    ran = taikit("automations", "run", good["name"])
    assert (ran.status, ran.out.split("\t")[:3]) == (0, ["note", "sessions_add", "ok"])
    assert taikit("automations", "run", bad["name"]).status == 3
    parked = run(kit, add(kit, REMOVE))
    deciding = threading.Timer(1, decide, [kit, parked["waitingFor"]])
    deciding.start()
    followed = taikit("runs", "follow", parked["id"])
    deciding.join()
    assert (followed.status, followed.lines[-1].split("\t")[2]) == (0, "ok")


def test_impact_finds_automations_by_tool_and_by_literal(kit, box, server, new_key):
    body = {"name": 5432, "nas.lan": {"a": 1}, "/srv/data": []}
    saved = add(kit, RESTART | {"args": {"name": "db.lan", "body": body}}, when={"webhook": "shop"})
    for subject in ("box_restart", "db.lan", "5432", "nas.lan", "/srv/data", "/api/webhooks/shop"):
        assert {hit["typedId"] for hit in kit.call("impact", subject=subject)["data"]} == {f"automation:{saved['id']}"}
    assert kit.call("tools.impact", tools=["box_restart"])["data"][0]["automations"] == 1
    with pytest.raises(Conflict):
        kit.call("tools.remove", name="box_restart")
    # Someone who may not read it is still told that something depends on this.
    outside = server.post("/api/impact", {"subject": "db.lan"}, new_key()).json
    assert (outside["meta"]["verdict"] != "clear", "5432" in str(outside)) == (True, False)
    kit.call("automations.delete", id=saved["id"])
    assert kit.call("impact", subject="db.lan")["data"] == []


def test_automations_can_be_turned_off(serve, admin):
    server = serve(TAIKIT_AUTOMATIONS="false")
    assert {server.get(path, admin).status for path in ("/api/automations", "/api/runs", "/api/hooks")} == {404}
    assert server.get("/api/status", admin).json["data"]["blocks"]["automations"] is False


@pytest.mark.databases("sqlite")
def test_each_expression_is_annotated_with_the_keys_that_it_really_gets(kit):
    models = json.loads(schemas.read(schemas.OPENAPI))["components"]["schemas"]
    noted = [key["name"] for key in models["TaskStep"]["properties"]["argsExpr"]["x-tai42-expression"]["keys"]]
    run(kit, add(kit, NOTE | {"argsExpr": "{tags: keys}"}))
    assert sorted(kit.call("sessions.get", id=1)["data"]["tags"]) == sorted(noted)


def test_nobody_has_rights_used_or_reads_by_rights_that_they_lack(kit, server, new_key, ingest):
    ingest({"vault": "the word is zebra"}, scope="private")
    kit.call("principals.create", name="owner", kind="human", role="admin")
    strong, weak = (library.connect(server.url, new_key(principal="owner", role=at)) for at in ("admin", "editor"))
    weak.call("resources.set", id="query", text='{query: "word", scopes: ["private"]}')
    quoting = NOTE | {"argsExpr": "error(.steps.a.data[0].snippet)"}
    saved = add(strong, {"id": "a", "tool": "recall", "argsExpr": {"id": "query"}}, quoting)
    ended = run(strong, saved)
    assert ("zebra" in str(ended), "zebra" in str(weak.call("runs.list"))) == (True, False)
    refused = [(f"automations.{verb}", saved["id"], {}) for verb in ("run", "enable", "dry-run")]
    refused += [("automations.edit", saved["id"], {"armed": True})]
    for name, target, more in refused + [(f"runs.{verb}", ended["id"], {}) for verb in ("show", "rerun", "resume")]:
        with pytest.raises(Forbidden, match="which you lack"):
            weak.call(name, id=target, **more)
    weak.call("resources.set", id="query", text='{query: "other"}')
    assert weak.call("automations.show", id=saved["id"])["data"]["disarmedBy"] == "resource"


def test_a_resume_is_refused_if_it_could_repeat_a_write_or_skip_the_condition(kit):
    saved = add(kit, NOTE, NOTE | {"id": "b", "argsExpr": "1"}, when={"topic": "go", "condition": ".event.a"})
    failed, [unbegun] = run(kit, saved), kit.call("emit", topic="go", event=[])["data"]["runs"]
    kit.call("automations.edit", id=saved["id"], task={"steps": [NOTE | {"id": "renamed"}]})
    for run_id, told in ((failed["id"], "renamed or replaced"), (unbegun, "never began")):
        with pytest.raises(Conflict, match=told):
            kit.call("runs.resume", id=run_id)


def test_an_event_fills_a_template_in_and_never_is_one(kit):
    kit.call("resources.set", id="page", text="Hello, {{ name }}")
    plain = add(kit, {"id": "a", "tool": "notify", "argsExpr": ".event"})
    filled = add(kit, {"id": "a", "tool": "notify", "args": {"message": {"id": "page"}}, "argsExpr": ".event"})
    for saved in (plain, filled):
        for message in ({"content": "{{ 7 * 7 }}"}, {"id": "page", "kwargs": {"name": 1}}):
            assert "must give message as text" in run(kit, saved, message=message)["error"]
    assert (
        run(kit, filled, message={"kwargs": {"name": "{{ 1 }}"}})["steps"][0]["output"]["message"] == "Hello, {{ 1 }}"
    )
