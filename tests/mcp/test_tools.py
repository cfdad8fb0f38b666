import json
import random

import jsonschema
import pytest

from support.door import Browser, Door
from support.processes import taikit, wait_until
from taikit import TaikitError, schemas
from taikit.mcp import shapes
from taikit.tools.definition import Draft
from taikit.tools.sources import Source
from taikit.tools.stored import StoredTool

READING = {"brief", "get", "impact", "recall", "facts_history", "sessions_timeline", "interactions_show"}
READING |= {"files_list", "files_read"}
READING |= {f"{noun}_{verb}" for noun in ("facts", "sessions", "vision") for verb in ("get", "list")}
WRITING = {"facts_add", "facts_restore", "sessions_add", "vision_set", "ask", "notify", "automations_draft"}
WRITING |= {f"{noun}_{verb}" for noun in ("facts", "sessions", "vision") for verb in ("edit", "delete")}
BOX = {"box_list", "box_show", "box_restart", "box_remove"}


def test_each_caller_is_offered_what_it_may_use_and_never_keys_or_approvals(kit, box, server, new_key):
    kit.call("roles.create", name="files", permissions=["docs:read", "tools:read"], tools=["*"])
    only_impact = '.operation == "impact" and .request.body.subject != "secret"'
    for terms, offered in [
        ({"role": "admin"}, READING | WRITING | BOX),
        ({"role": "viewer"}, READING | {"box_list", "box_show"}),
        ({"role": "files"}, {"impact", "get", "interactions_show", "box_list", "box_show"}),
        ({"role": "editor", "tools": ["box_re*", "recall"]}, {"recall", "box_restart", "box_remove"}),
        ({"role": "editor", "condition": '.request.body.name? == "box_list"'}, None),
        ({"role": "editor", "condition": only_impact}, {"impact"}),
    ]:
        door = Door(server, new_key(**terms))
        assert set(door.tools) == offered if offered else set(door.tools) & BOX == {"box_list"}, terms
    calls = [("impact", {"subject": "a"}), ("impact", {"subject": "secret"}), ("facts_list", {}), ("box_list", {})]
    assert [door.call(name, **args)["isError"] for name, args in calls] == [False, True, True, True]
    tools = Door(server, new_key(role="editor")).tools
    assert list(tools) == sorted(READING | WRITING) + sorted(BOX)
    hints = [tuple(tools[name]["annotations"].values()) for name in ("impact", "box_restart", "box_remove")]
    assert hints == [(True, False, True, False), (False, False, False, True), (False, True, False, True)]


def test_an_operation_answers_as_over_http_and_is_held_to_the_same_vectors(kit, server, admin, ingest):
    door, bundle = Door(server, admin), json.loads(schemas.read(schemas.BUNDLE))
    ingest({"a": "5432"})
    result = door.call("impact", subject="5432")
    over_http = server.post("/api/impact", {"subject": "5432"}, admin).json
    assert result["structuredContent"] == json.loads(result["content"][0]["text"]) == over_http
    offered = [at for at in bundle["vectors"].values() if at["operation"].replace(".", "_") in door.tools]
    offered = [vector for vector in offered if isinstance(vector["input"], dict)]
    assert len(offered) > 5
    for vector in offered:
        result = door.call(vector["operation"].replace(".", "_"), **vector["input"])
        assert (result["isError"], result["structuredContent"].get("fields")) == (
            not vector["valid"],
            vector.get("fields") or None,
        )


def test_a_guarded_call_says_where_to_decide_and_a_retry_gives_the_outcome(kit, box, server, new_key, admin, ingest):
    ingest({"compose.yaml": "image: <b>redis</b>"})
    key = new_key(role="editor")
    door, person = Door(server, key), Browser(server, admin)
    parked = door.call("box_remove", name="redis")
    where = parked["structuredContent"]
    assert (parked["isError"], box.calls, where["command"]) == (
        True,
        [],
        f"taikit approvals approve {where['approvalId']}",
    )
    assert all(where[part] in parked["content"][0]["text"] for part in ("command", "url"))
    assert b"Your key" in server.get(where["url"].removeprefix(server.url)).body
    assert b"never decided by the key that made it" in Browser(server, key).get(where["url"]).body
    assert Browser(server, new_key(role="editor")).get(where["url"]).status == 404
    page = person.get(where["url"]).body.decode()
    assert ("redis: 1 file mentions it" in page, "&lt;b&gt;redis" in page) == (True, True)
    assert (person.post(where["url"], decision="approve").status, box.calls) == (403, [])
    person.submit(where["url"])
    wait_until(lambda: not door.call("box_remove", name="redis")["isError"])
    outcome = {"data": {"did": "DELETE /v1/containers/redis"}, "replayed": True}
    assert (door.call("box_remove", name="redis")["structuredContent"], len(box.calls)) == (outcome, 1)
    person.submit(door.call("box_remove", name="db")["structuredContent"]["url"], decision="deny")
    assert door.call("box_remove", name="db")["content"][0]["text"].startswith("Blocked: it was denied")


def test_every_call_is_audited_in_order_and_rules_can_name_the_door(kit, box, serve, admin):
    server = serve("--workers", "1")
    door = Door(server, admin)
    kit.call("rules.add", action="block", doors=["mcp"], tools=["box_show"])
    door.call("box_list"), door.call("facts_add", fact="x"), door.call("box_show", name="a"), door.call("brief")
    events = server.get("/api/activity?operation=tools.call", admin).json["data"][::-1]
    assert [(each["door"], each["target"], each["outcome"]) for each in events] == [
        ("mcp", "box_list", "ok"),
        ("mcp", "facts_add", "ok"),
        ("mcp", "box_show", "blocked"),
        ("mcp", "brief", "ok"),
    ]
    door.call("brief")
    server.stop()
    assert kit.call("activity", operation="tools.call")["meta"]["available"] == 5


@pytest.mark.databases("sqlite")
def test_the_clients_credential_never_goes_on_to_the_host(box, serve, new_key):
    key = new_key()
    Door(serve(TAIKIT_HOST_ORIGIN=box.url), key).call("box_list")
    sent = box.calls[0].headers["Authorization"]
    assert (key in sent, sent.count(".")) == (False, 2)


def test_a_large_catalog_is_reached_by_searching(kit, upstream, server, new_key):
    upstream.document["paths"] |= {f"/{at}": {"get": {"operationId": f"number{at}"}} for at in range(300)}
    kit.call("tools.import", source=f"{upstream.url}/openapi.json")
    door, viewer = Door(server, new_key(role="editor")), Door(server, new_key())
    assert set(door.tools) == READING | WRITING | {"tools_search", "tools_call"}
    assert [each.tools["tools_call"]["annotations"]["readOnlyHint"] for each in (door, viewer)] == [False, True]
    [found] = door.call("tools_search", query="remove a container", limit=1)["structuredContent"]["data"]
    assert (found["name"], found["risk"], found["inputSchema"]["required"]) == ("box_remove", "destructive", ["name"])
    assert "box_remove" not in viewer.call("tools_search", query="remove a container")["content"][0]["text"]
    assert door.call("tools_call", name="box_number7")["structuredContent"] == {"data": {"did": "GET /v1/7"}}
    guarded = [each.call("tools_call", name="box_remove", args={"name": "a"}) for each in (door, viewer)]
    assert [each["structuredContent"]["status"] for each in guarded] == ["pending-approval", "blocked"]
    for wrong in ({"name": "tools_call"}, {"name": "keys_create"}, {}, {"name": "box_show"}):
        assert door.call("tools_call", **wrong)["isError"]
    assert set(Door(server, new_key(tools=["box_number29*"])).tools) >= {"box_number290"}


def test_a_sub_server_serves_its_tools_alone(kit, box, server, admin, new_key):
    added = taikit("mcp", "servers", "add", "ops", "--tool", "box_s*", "--tool", "box_remove", "--json").json["data"]
    door = Door(server, admin, "/api/mcp/ops")
    assert (added["matched"], set(door.tools)) == (2, {"box_show", "box_remove"})
    assert set(Door(server, new_key(), "/api/mcp/ops").tools) == {"box_show"}
    assert door.send("tools/call", name="box_list").json["error"]["code"] == -32602
    assert door.call("tools_call", name="impact", args={"subject": "a"})["isError"]
    assert "box_list" not in door.call("tools_search", query="container")["content"][0]["text"]
    assert [hit["typedId"] for hit in kit.call("impact", subject="box_show")["data"]] == ["server:ops"]
    with pytest.raises(TaikitError, match="server:ops"):
        kit.call("tools.remove", name="box")
    for slug in ("Ops", "a/b", "..", "token", "servers", "connect", "server-card", ""):
        assert taikit("mcp", "servers", "add", slug, "--tool", "*").status == 2
    assert taikit("mcp", "servers", "add", "ops", "--tool", "*").status == 3
    kit.call("mcp.servers.remove", slug="ops")
    assert (door.status, Door(server, admin, "/api/mcp/Ops").status) == (404, 404)


@pytest.mark.databases
def test_whatever_a_source_says_of_its_output_gives_a_valid_schema_that_admits_anything():
    chance = random.Random(7)
    keywords = "type properties items allOf anyOf oneOf enum $ref $defs pattern description required a b".split()
    leaves = ["object", "#/$defs/a", "#/$defs/b", "#", "http://a.invalid", "(?", 1, None, True, [], ["null", "null"]]

    def anything(depth):
        kind = chance.random()
        if depth == 0 or kind < 0.3:
            return chance.choice(leaves)
        if kind < 0.45:
            return [anything(depth - 1) for _ in range(chance.randint(1, 3))]
        return {chance.choice(keywords): anything(depth - 1) for _ in range(chance.randint(1, 5))}

    for _ in range(300):
        said = {"$defs": {"a": anything(3), "b": anything(3)}, chance.choice(keywords): anything(4)}
        draft = Draft(key="a", name="a", description="", input_schema={}, output_schema=said, risk="read")
        schema = shapes.described(StoredTool("a", Source(name="a", kind="openapi"), draft))["outputSchema"]
        jsonschema.Draft202012Validator.check_schema(schema)
        described = schema | {"properties": {"data": schema["properties"]["data"]["anyOf"][1]}}
        value = {"data": anything(3)}
        list(jsonschema.Draft202012Validator(described).iter_errors(value))
        assert jsonschema.Draft202012Validator(schema).is_valid(value)
