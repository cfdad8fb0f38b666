import base64
import json
import re
import signal
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote, urlsplit

import pytest

import taikit as library
from support.automations import RESTART, add
from support.processes import TAIKIT, in_terminal, taikit, wait_until
from taikit import schemas
from taikit.core.errors import Conflict, Forbidden, Invalid, NotFound

SIZE = {"type": "object", "properties": {"region": {"type": "string"}, "n": {"type": "integer"}}, "required": ["n"]}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def ask(session, question="Go on?", **more):
    return session.call("ask", question=question, **more)["data"]


def shown(session, asked):
    return session.call("interactions.show", id=asked["id"])["data"]


def set_jq_timeout(kit, seconds):
    kit.call("config.set", name="jq_timeout", value=seconds)
    kit.call("config.reload")


def waiting(kit):
    return kit.call("interactions.list")["data"]


@pytest.mark.parametrize(
    ("question", "wrong", "right"),
    [
        ({}, [" ", 7, None], "yes"),
        ({"format": "confirm"}, ["true", 1], False),
        ({"options": ["eu", "us"]}, ["EU", ["eu"]], "us"),
        ({"schema": SIZE}, [{}, {"n": "1"}, "n"], {"n": 1}),
        ({"link": "https://pay.example/", "schema": SIZE}, [{}], {"n": 2}),
    ],
)
def test_an_answer_is_held_to_its_format_and_the_first_wins(kit, question, wrong, right):
    asked = ask(kit, **question)
    for each in wrong:
        with pytest.raises(Invalid):
            kit.call("interactions.answer", id=asked["id"], answer=each)
    kit.call("interactions.answer", id=asked["id"], answer=right)
    with pytest.raises(Conflict):
        kit.call("interactions.answer", id=asked["id"], answer=right)
    assert (shown(kit, asked)["answer"], shown(kit, asked)["answeredBy"], waiting(kit)) == (right, "operator", [])


@pytest.mark.parametrize(
    "question",
    [
        {"format": "select"},
        {"format": "confirm", "default": "yes"},
        {"options": ["a"], "default": "b"},
        {"schema": {"type": "thing"}},
        {"schema": {"$ref": "https://example.com/schema.json"}, "default": 1},
        {"schema": {"type": "object", "properties": {"a": {"pattern": "("}}}},
        {"link": "javascript:alert(1)"},
        {"onReact": "."},
        {"timeout": "1y"},
    ],
)
@pytest.mark.databases("sqlite")
def test_a_question_that_could_not_be_answered_is_refused(kit, question):
    with pytest.raises(Invalid):
        ask(kit, **question)


def test_of_racing_answers_one_wins(kit, server, admin):
    asked = ask(kit)
    with ThreadPoolExecutor(8) as pool:
        path = f"/api/interactions/{asked['id']}/answer"
        statuses = list(pool.map(lambda at: server.post(path, {"answer": str(at)}, admin).status, range(8)))
    assert (Counter(statuses), shown(kit, asked)["answer"]) == ({200: 1, 409: 7}, str(statuses.index(200)))


def test_a_service_does_not_answer_itself_and_strangers_see_nothing(kit, agent, server, new_key):
    asked, other = ask(agent), library.connect(server.url, new_key(role="editor"))
    with pytest.raises(Forbidden):
        agent.call("interactions.answer", id=asked["id"], answer="yes")
    for verb, more in {"show": {}, "cancel": {}, "answer": {"answer": "yes"}}.items():
        with pytest.raises(NotFound):
            other.call(f"interactions.{verb}", id=asked["id"], **more)
    assert [waiting(other), other.call("notifications.list")["data"], agent.call("inbox")["data"]] == [[], [], []]
    kit.call("principals.create", name="on-call", kind="human", role="editor")
    link = kit.call("keys.invite", name="on-call")["data"]["url"]
    person = library.connect(server.url, kit.call("keys.claim", token=link)["data"]["key"])
    their_agent = library.connect(server.url, new_key(principal="on-call", role="editor"))
    theirs, own = ask(agent, to="on-call"), ask(their_agent, to="on-call")
    for each in (theirs, own):
        with pytest.raises(Forbidden):
            their_agent.call("interactions.answer", id=each["id"], answer="yes")
    with pytest.raises(Forbidden):
        their_agent.call("interactions.cancel", id=theirs["id"])
    their_agent.call("interactions.cancel", id=own["id"])
    assert [each["id"] for each in person.call("inbox")["data"]] == [theirs["id"]]
    person.call("interactions.answer", id=theirs["id"], answer="yes")
    assert shown(agent, theirs)["answeredBy"] == "on-call"


def test_a_form_reacts_and_its_errors_hold_for_the_answer(kit):
    set_jq_timeout(kit, "30")
    rule = '{options: {n: $sizes[.values.region]}, errors: (if .values.n == 13 then {n: "unlucky"} else {} end)}'
    asked = ask(kit, schema=SIZE, on_react={"content": rule, "kwargs": {"sizes": {"eu": [1, 2]}}})

    def react(**values):
        return kit.call("interactions.react", id=asked["id"], field="region", values={"region": "eu"} | values)["data"]

    assert react() == {"values": {"region": "eu"}, "options": {"n": [1, 2]}, "errors": {}}
    assert (react(n=13)["errors"], list(react(n="x")["errors"])) == ({"n": "unlucky"}, ["n"])
    with pytest.raises(Invalid, match="unlucky"):
        kit.call("interactions.answer", id=asked["id"], answer={"region": "eu", "n": 13})
    assert shown(kit, asked)["state"] == "pending"


@pytest.mark.databases("sqlite")
def test_a_reaction_gives_a_rule_whole_whatever_it_holds(kit):
    asked = ask(kit, schema={"type": "object", "properties": {"to: do": {"enum": ["stop; start"]}}})
    reaction = kit.call("interactions.react", id=asked["id"], values={"to: do": "x"})["data"]
    assert reaction["errors"] == {"to: do": 'must be "stop; start"'}


def test_a_ticket_answers_by_post_and_never_by_get(kit, db, server):
    asked = ask(kit, "<script>Deploy?", format="confirm", callback=True)
    path = urlsplit(asked["callbackUrl"]).path
    page = server.get(f"{path}?answer=true")
    assert (page.status, b"&lt;script&gt;Deploy?" in page.body, shown(kit, asked)["state"]) == (200, True, "pending")
    assert path[-20:] not in str([db.rows("SELECT * FROM tokens"), db.rows("SELECT * FROM questions"), server.log])
    tried = [(path + "0", b"answer=true"), (path, b"answer=maybe"), (path, b"answer=false"), (path, b"answer=true")]
    assert [server.post(*each, headers=FORM).status for each in tried] == [404, 422, 200, 409]
    assert shown(kit, asked)["answer"] is False


def test_an_external_system_answers_with_its_own_payload(kit, server):
    asked = ask(kit, link="https://pay.example/?back={callbackUrl}")
    assert unquote(shown(kit, asked)["link"].partition("=")[2]) == asked["callbackUrl"]
    assert server.post(urlsplit(asked["callbackUrl"]).path, {"answer": 1, "paid": 5}).status == 200
    assert shown(kit, asked)["answer"] == {"answer": 1, "paid": 5}


def test_attachments_are_served_where_the_bundle_says_and_never_as_a_page(kit, server):
    constants = json.loads(schemas.read(schemas.BUNDLE))["constants"]
    files = {"a.png": b"\x89PNG\0", 'é".html': b"<script>", "b.svg": b"<svg/>"}
    sent = [{"name": name, "data": base64.b64encode(data).decode()} for name, data in files.items()]
    stored = ask(kit, attachments=sent)["attachments"]
    assert all(re.fullmatch(constants["MEDIA_ID_PATTERN"], each["id"]) for each in stored)
    replies = [server.get(constants["MEDIA_ROUTE_PREFIX"] + each["id"]) for each in stored]
    assert [reply.body for reply in replies] == list(files.values())
    assert [reply.headers["Content-Type"] for reply in replies] == ["image/png", *["application/octet-stream"] * 2]
    assert {server.get(constants["MEDIA_ROUTE_PREFIX"] + each).status for each in ("0" * 32, "1")} == {404}
    assert (constants["PERSON_KIND"], constants["MEDIA_ROUTE_PREFIX"]) == ("human", "/api/interactions/media/")


@pytest.mark.parametrize(("typed", "status"), [("yes", 0), ("no", 1)])
def test_a_script_waits_for_its_answer(kit, typed, status):
    with ThreadPoolExecutor() as pool:
        script = pool.submit(taikit, "ask", "Deploy?", "--confirm", "--wait")
        wait_until(lambda: waiting(kit))
        assert taikit("interactions", "answer", waiting(kit)[0]["id"], typed).status == 0
    assert (script.result().status, script.result().lines) == (status, [typed])


def test_a_timeout_gives_the_default_or_no_answer(kit):
    ran = [taikit("ask", "Which?", "--wait", "--timeout", "1s", *more) for more in (["--default", "007"], [])]
    assert [(each.status, each.lines) for each in ran] == [(0, ["007"]), (3, [])]


def test_a_script_that_is_ended_takes_its_question_back(kit):
    with subprocess.Popen([TAIKIT, "ask", "Deploy?", "--wait"], stderr=subprocess.PIPE) as script:
        script.stderr.readline()
        script.send_signal(signal.SIGTERM)
    assert [each["state"] for each in kit.call("interactions.list", all=True)["data"]] == ["cancelled"]


def test_the_inbox_takes_answers_at_a_terminal(kit, box):
    asked = [ask(kit, "Where\x1b]0;x\x07?", options=["eu", "us"]), ask(kit), ask(kit, schema=SIZE)]
    add(kit, RESTART)
    assert [line.split("\t")[1] for line in taikit("inbox").lines] == ["question"] * 3 + ["approval"]
    screen = in_terminal("inbox", typed=b"3\n2\n\n10\n5\ny\n")
    assert [shown(kit, each).get("answer") for each in asked] == ["us", None, {"region": "10", "n": 5}]
    assert ("\x1b]0" in screen, len(kit.call("grants.list")["data"])) == (False, 1)


def test_a_reloaded_jq_timeout_holds_for_a_forms_patterns(kit):
    schema = {"type": "object", "properties": {"host": {"type": "string", "pattern": "^[a-z]+$"}}}
    set_jq_timeout(kit, "30")
    kit.call("ask", question="Where?", schema=schema)
    set_jq_timeout(kit, "0.000001")

    with pytest.raises(Invalid, match="takes too long"):
        kit.call("ask", question="Where?", schema=schema)
