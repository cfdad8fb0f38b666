import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.processes import taikit
from taikit import schemas
from taikit.core.caller import Caller


def ask(server, key, subject="5432"):
    return server.post("/api/impact", {"subject": subject}, key)


def test_only_exactly_true_allows(server, new_key):
    denying = [
        "false",
        "null",
        "1",
        '"true"',
        "[true]",
        "empty",
        "true, true",
        "error",
        ".time + 1",
        "halt",
        "def f: f; f",
    ]
    assert ask(server, new_key(condition="true")).status == 200
    assert {each: ask(server, new_key(condition=each)).status for each in denying} == dict.fromkeys(denying, 403)


def test_a_condition_sees_the_key_the_route_the_whole_input_and_the_time(server, new_key, ingest):
    ingest({"a": "x", "b": "y"})
    condition = """.key.name == "ci" and .key.role == "viewer" and .principal.kind == "service"
        and .operation == "docs.get" and .request.method == "GET" and (.request.path | startswith("/api/docs/"))
        and .request.body == {id: "infra/a", chunk: 0} and (now - (.time | fromdate) | . >= 0 and . < 60)"""
    key = new_key(name="ci", condition=condition)
    paths = ["infra/a?chunk=0", "infra%2F%61?chunk=0", "infra/a", "infra/b?chunk=0"]
    assert [server.get(f"/api/docs/{path}", key).status for path in paths] == [200, 200, 403, 403]


def test_a_refusal_does_not_show_what_the_condition_computed(server, new_key):
    assert b"hunter2" not in ask(server, new_key(condition='error("hunter2")')).body


def test_the_server_answers_others_while_a_condition_runs_away(serve, new_key):
    server = serve(TAIKIT_JQ_TIMEOUT="3")
    slow = new_key(condition='if .request.body.subject == "slow" then def f: f; f else true end')
    other = new_key(condition="true")
    # What a first call loads is loaded before the runaway's seconds begin.
    assert ask(server, other).status == 200
    with ThreadPoolExecutor(4) as threads:
        stuck = [threads.submit(ask, server, slow, "slow") for _ in range(4)]
        assert [ask(server, other).status for _ in range(5)] == [200] * 5
        assert not any(each.done() for each in stuck)
    assert {each.result().status for each in stuck} == {403}
    assert ask(server, slow).status == 200


def test_a_condition_is_compiled_when_it_is_saved(kit, new_key):
    new_key(name="ci")
    for verb, name in (("create", "other"), ("edit", "ci")):
        ran = taikit("keys", verb, name, "--condition", ".a ==")
        assert (ran.status, "condition: does not compile as jq" in ran.err) == (2, True)
    assert [(key["name"], key["condition"]) for key in kit.call("keys.list")["data"]] == [("ci", None)]


@pytest.mark.parametrize(
    ("call", "status", "first_line"),
    [
        (["impact", "--body", '{"subject": "5432"}'], 0, "allowed: every check passed"),
        (["POST /api/impact", "--body", "subject: redis"], 1, "denied: the key's condition gave false"),
        (["impact", "--body", '{"subject": "5432", "scopes": ["ops"]}'], 1, "denied: the key lacks the lane ops"),
        (["keys list"], 1, "denied: the role viewer lacks keys:read, which keys.list needs"),
        (["GET /api/docs/doc:3", "--condition", '.request.body.id == "doc:3"'], 0, "allowed: every check passed"),
        (["docs.list", "--condition", 'error("why")'], 1, "denied: the key's condition failed: why"),
    ],
)
def test_check_explains_a_call_without_making_it(kit, new_key, call, status, first_line):
    new_key(name="ci", condition='.request.body.subject == "5432"')
    ran = taikit("keys", "check", "ci", *call)
    assert (ran.status, ran.lines[0]) == (status, first_line)
    assert kit.call("keys.show", id="ci")["data"]["lastUsedAt"] is None


def test_check_knows_a_revoked_key(kit, new_key):
    new_key(name="ci")
    kit.call("keys.revoke", id="ci")
    assert kit.call("keys.check", id="ci", operation="docs.list")["data"]["reason"] == "the key is revoked"


def test_every_jq_field_is_annotated_with_a_sample_like_the_real_input(kit, new_key):
    new_key(name="ci")
    real = kit.call("keys.check", id="ci", operation="impact", body={"subject": "5432"})["data"]["input"]
    jq = kit.context(Caller.operator("python")).jq
    others = ("Rule", "AddRule", "AddHook", "When")
    fields = [
        schema.get("items", schema)
        for component in json.loads(schemas.read(schemas.OPENAPI))["components"]["schemas"].values()
        for name, schema in component["properties"].items()
        if name.lower().endswith(("condition", "conditions")) and component["title"] not in others
    ]
    assert len(fields) == 13
    for field in fields:
        note = field["x-tai42-expression"]
        assert (note["language"], [key["name"] for key in note["keys"]]) == ("jq", list(real))
        assert jq.run("[paths] | sort", note["sample"]) == jq.run("[paths] | sort", real)
        assert jq.run('.request.body.subject == "5432" and (.time | fromdate) > 0', note["sample"]) == [True]
