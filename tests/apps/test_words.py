import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import taikit as library
from support.apps import ALL, TABLE, create, jq, opened, saying, text
from support.model import Refusal
from support.processes import taikit, wait_until
from taikit.core.errors import Conflict, Forbidden, Unimplemented, Upstream

on_sqlite = pytest.mark.databases("sqlite")


def test_a_build_is_pending_and_then_ready(model, boxes, agent):
    model.will([model.gate, json.dumps({"name": "Boxes", "queries": ALL, "view": TABLE})])
    app = agent.call("apps.create", prompt="My containers, each with a restart button")["data"]
    assert (app["status"], app["view"], opened(agent, app, pending=True)["kind"]) == ("pending", None, "pending")
    with pytest.raises(Conflict, match="being built"):
        opened(agent, app)
    model.gate.set()
    wait_until(lambda: opened(agent, app, pending=True)["kind"] == "ready")
    assert agent.call("apps.show", id=app["id"])["data"]["view"] == TABLE
    assert "box_restart" in model.heard


@on_sqlite
@pytest.mark.parametrize("model", ["", "anthropic:"], indirect=True)
def test_faults_and_the_shapes_of_outputs_are_fed_back_but_no_data(model, kit, boxes):
    def design(query, field):
        view = TABLE | {"columns": [{"label": "Name", "value": jq(field)}]}
        return json.dumps({"name": "Boxes", "queries": {"all": query}, "view": view})

    model.will(
        "I cannot", design({"tool": "box_restart"}, ".name"), design(ALL["all"], ".Names"), design(ALL["all"], ".name")
    )
    app = kit.call("apps.create", prompt="My containers")["data"]
    told = [json.dumps(request["messages"][-1]) for request in model.requests[1:]]
    wanted = [
        "not an app",
        "queries.all.tool: must be a tool that reads",
        '$all has the shape [{\\"name\\":\\"string\\"',
    ]
    assert [words in each for words, each in zip(wanted, told, strict=True)] == [True] * 3
    assert (app["status"], app["view"], "exited" in json.dumps(model.requests)) == ("ready", TABLE, False)


@on_sqlite
def test_a_failed_build_says_why_and_an_edit_tries_it_again(model, kit):
    model.will(*["no"] * 4, Refusal(401))
    hopeless, refused = (kit.call("apps.create", prompt=words)["data"] for words in ("One", "Count the sheep"))
    surfaces = [opened(kit, app, pending=True) for app in (hopeless, refused)]
    assert [(each["kind"], each["retryable"]) for each in surfaces] == [("failed", False), ("failed", True)]
    assert "TAIKIT_MODEL_KEY" in surfaces[1]["reason"]
    model.will(saying("3"))
    assert kit.call("apps.edit", id=refused["id"], instruction="Again")["data"]["app"]["status"] == "ready"
    assert "Count the sheep" in model.heard


def test_a_build_whose_server_has_died_is_failed(model, kit, server, agent, db):
    model.will([model.gate, saying("x")])
    app = agent.call("apps.create", prompt="Anything")["data"]
    wait_until(lambda: model.requests)
    server.kill()
    kit.call("tick")
    surface = opened(kit, app, pending=True)
    assert (surface["kind"], surface["retryable"], len(model.requests)) == ("failed", True, 1)


def test_a_concurrent_edit_is_refused_and_a_failed_one_changes_nothing(model, agent):
    app = create(agent, text("first"), {})
    model.will([model.gate, saying("second")], *[json.dumps({"name": "A", "view": text(jq("("))})] * 4)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(agent.call, "apps.edit", id=app["id"], instruction="Say second")
        wait_until(lambda: model.requests)
        for name, data in (
            ("edit", {"instruction": "Also"}),
            ("save", {"name": "A", "view": text("x")}),
            ("restore", {"version": 1}),
        ):
            with pytest.raises(Conflict):
                agent.call(f"apps.{name}", id=app["id"], **data)
        assert opened(agent, app)["view"]["text"] == "first"
        model.gate.set()
        assert first.result()["data"]["version"] == 2
    with pytest.raises(Upstream, match="does not compile"):
        agent.call("apps.edit", id=app["id"], instruction="Break it")
    assert opened(agent, app)["view"]["text"] == "second"
    assert agent.call("apps.history", id=app["id"])["data"][0]["note"] == "Say second"


@on_sqlite
def test_the_model_is_told_only_of_the_callers_tools_and_needs_the_agents_permission(model, kit, box, server, new_key):
    kit.call("roles.create", name="maker", permissions=["apps:read", "apps:write"])
    with pytest.raises(Forbidden, match="threads:write"):
        library.connect(server.url, new_key(role="maker")).call("apps.create", prompt="x")
    model.will(saying("x"))
    done = taikit(
        "apps", "create", "Containers", TAIKIT_URL=server.url, TAIKIT_API_KEY=new_key(role="editor", tools=["box_list"])
    )
    assert (done.status, "box_list" in model.heard, "box_remove" in model.heard) == (0, True, False)
    assert opened(kit, {"id": done.out.strip()})["kind"] == "ready"


@on_sqlite
def test_without_a_model_only_words_are_refused(kit):
    app = create(kit, text("x"), {})
    for name, data in (("create", {"prompt": "x"}), ("edit", {"id": app["id"], "instruction": "x"})):
        with pytest.raises(Unimplemented, match="TAIKIT_MODEL"):
            kit.call(f"apps.{name}", **data)
    assert kit.call("apps.list")["meta"]["available"] == 1
