import json
import random
import time
from types import SimpleNamespace

import pytest

import taikit as library
from support.model import HANG_UP, Call, Refusal, Thought, kinds, messages, talk, thread_of, until, words
from taikit.agent import fitting
from taikit.agent.transcript import Message, StepPart, TextPart, ToolPart

pytestmark = [pytest.mark.usefixtures("model")]

either = pytest.mark.parametrize("model", ["", "anthropic:"], indirect=True)
on_sqlite = pytest.mark.databases("sqlite")


def results(events):
    return [event.get("output", event.get("errorText")) for event in events if event["type"].startswith("tool-output")]


@either
def test_a_turn_starts_from_the_brief_calls_tools_and_is_kept(model, kit, ingest, remember):
    ingest({"app.conf": "port 5432"})
    remember("Backups run at 02:00")
    model.will(
        [Thought("Hm."), "Looking.", Call("impact", {"subject": "5432"}), Call("files_list", "")], ["One ", "é\0🎉"]
    )
    events = talk(kit, "What uses 5432?", context={"page": "ports"})
    assert (words(events), events[-1]) == ("Looking.One é\0🎉", {"type": "finish", "finishReason": "stop"})
    assert all(each in model.heard for each in ("Backups run at 02:00", "app.conf", "[Context]", "ports"))
    assert ("sealed" in model.heard) == ("max_tokens" in model.requests[-1] and "system" in model.requests[-1])
    asked, reply = messages(kit, thread_of(events))
    assert (asked["parts"], reply["metadata"]["usage"]) == (
        [{"type": "text", "text": "What uses 5432?"}],
        {"inputTokens": 200, "outputTokens": 20},
    )
    assert kinds(reply["parts"]) == ["step-start", "reasoning", "text", *["dynamic-tool"] * 2, "step-start", "text"]
    assert words(talk(kit, "And then?", thread_id=thread_of(events))) == "Done."
    assert ("What uses 5432?" in model.heard, "sealed" in model.heard, "[Context]\\n" in model.heard) == (
        True,
        False,
        False,
    )


@pytest.mark.parametrize("allowed", [False, True])
@pytest.mark.parametrize("door", ["operator", "admin"])
def test_the_private_lane_reaches_no_model_unless_a_setting_allows_it(model, monkeypatch, request, door, allowed):
    monkeypatch.setenv("TAIKIT_MODEL_PRIVATE", str(allowed).lower())
    kit = request.getfixturevalue("kit")
    request.getfixturevalue("ingest")({".env": "DB_HOST=zebra.lan:5432\n", "a.conf": "port 5432"})
    if door == "admin":
        kit = library.connect(request.getfixturevalue("server").url, request.getfixturevalue("admin"))
    asks = [Call("impact", {"subject": "5432"}), Call("recall", {"query": "DB_HOST"})]
    asks += [Call(each.name, each.args | {"scopes": ["private"]}) for each in asks]
    model.will([*asks, Call("get", {"typedId": "doc:infra/.env"})])
    found = results(talk(kit))
    assert ("zebra" in model.heard, "a.conf" in model.heard) == (allowed, True)
    # It still learns that something there depends on the port.
    assert ".env" in json.dumps(found[0])


@either
@on_sqlite
def test_what_a_model_gets_wrong_is_told_to_it(model, kit, box):
    wrong = [
        Call("box_show", '{"name": "a'),
        Call("box_show", "[1]"),
        Call("box_show", {"nme": 1}),
        Call("no such", {}),
    ]
    model.will([*wrong, Call("facts_delete", {"id": 1})], Call("box_show", {"name": "a"}))
    events = talk(kit)
    assert (kinds(events).count("tool-input-error"), kinds(events).count("tool-output-error")) == (2, 3)
    assert (words(events), len(box.calls), "one valid JSON object" in model.heard) == ("Done.", 1, True)


@either
@on_sqlite
@pytest.mark.parametrize(
    ("script", "told", "said"),
    [
        ([Refusal(429), Refusal(503), HANG_UP, "Fine."], None, "Fine."),
        ([Refusal(429)] * 4, "429, a rate limit", ""),
        ([Refusal(401, "wrong key a-mod***key")], "401: check TAIKIT_MODEL_KEY", ""),
        ([Refusal(404, "no model, says a-model-key")], "404: no model, says …", ""),
        ([["Half a", HANG_UP]], "broke off", "Half a"),
        ([[]], "gave no answer", ""),
    ],
)
def test_a_failure_is_tried_again_or_told_and_the_thread_goes_on(model, kit, script, told, said):
    model.will(*script)
    events = talk(kit, "Remember me")
    errors = [event["errorText"] for event in events if event["type"] == "error"]
    assert ([told in each for each in errors], words(events)) == ([True] * bool(told), said), errors
    assert messages(kit, thread_of(events))[1]["metadata"].get("error") == next(iter(errors), None)
    assert words(talk(kit, thread_id=thread_of(events))) == "Done."
    assert ("Remember me" in model.heard, said in model.heard) == (True, True)


@either
@on_sqlite
def test_no_key_of_the_environment_goes_to_another_address(model, monkeypatch, home):
    monkeypatch.delenv("TAIKIT_MODEL_KEY")
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "hunter2")
    with library.open(home) as kit:
        assert (words(talk(kit)), "hunter2" in str(model.headers[0])) == ("Done.", False)


@on_sqlite
def test_a_turn_is_bounded_in_steps_and_time(model, monkeypatch, home):
    monkeypatch.setenv("TAIKIT_TURN_STEPS", "3")
    model.will(*[Call("files_list", {})] * 3, ["Slow", model.gate])
    with library.open(home) as kit:
        assert ("after 3 steps" in talk(kit)[-2]["errorText"], len(model.requests)) == (True, 3)
    monkeypatch.setenv("TAIKIT_TURN_TIMEOUT", "100")
    with library.open(home) as kit:
        rest = kit.stream("threads.send", message="Hello")
        thread = thread_of(until(rest, "text-delta"))
        monkeypatch.setattr("taikit.agent.loop.time", SimpleNamespace(monotonic=lambda: time.monotonic() + 100))
        *_, error, finish = rest
        assert ("after 100 seconds" in error["errorText"], finish["finishReason"]) == (True, "error")
        assert messages(kit, thread)[1]["parts"][-1]["text"] == "Slow"


@either
@on_sqlite
def test_a_long_thread_is_trimmed_for_the_model_and_kept_whole(model, kit, box):
    box.answer = lambda seen: (200, ["x" * 1000] * 1000, {})
    thread = thread_of(talk(kit, "the first words"))
    for _ in range(6):
        talk(kit, "é" * 10_000, thread_id=thread)
    model.will(*[Call("box_list", {})] * 8, Refusal(400, "This exceeds the context window"))
    assert words(talk(kit, "the last words", thread_id=thread)) == "Done."
    sizes = [len(json.dumps(each, ensure_ascii=False).encode()) for each in model.requests]
    assert (max(sizes) < 3 * 32_768, sizes[-1] < sizes[-2] * 0.7) == (True, True), sizes
    assert ("the first words" in model.heard, "the last words" in model.heard) == (False, True)
    assert len(messages(kit, thread)) == 16


@pytest.mark.databases
def test_what_is_fitted_fits_and_starts_with_a_user():
    chance = random.Random(9)

    def text():
        return chance.choice("aé🎉") * chance.choice([1, 40, 3000])

    def step():
        call = ToolPart(tool_name="t", tool_call_id="1", state="output-available", input={}, output=[text()])
        return [StepPart(), TextPart(text=text()), *[call] * chance.randrange(3)]

    for _ in range(300):
        thread, room = [], chance.choice([4000, 9000, 50_000])
        for _ in range(chance.randrange(1, 6)):
            thread.append(Message(id="u", role="user", parts=[TextPart(text=text())]))
            thread.append(
                Message(id="a", role="assistant", parts=[at for _ in range(chance.randrange(4)) for at in step()])
            )
        before, said = repr(thread), fitting.fitted(thread, room)
        assert (fitting.size(said) <= room + 100, said[0].role, repr(thread)) == (True, "user", before)


@on_sqlite
def test_a_large_catalog_is_searched_and_the_caller_gets_only_its_own_tools(model, kit, box, serve, new_key):
    server = serve(TAIKIT_MCP_MAX_TOOLS="1")
    narrow = library.connect(server.url, new_key(role="editor", tools=["box_list", "box_show"]))
    forwards = [Call("tools_call", {"name": name, "args": {"name": "a"}}) for name in ("box_show", "box_restart")]
    model.will([Call("tools_search", {"query": "container"}), *forwards])
    found, shown, refused = results(talk(narrow))
    assert (model.offered, {each["name"] for each in found["data"]}) == (
        ["tools_call", "tools_search"],
        {"box_list", "box_show"},
    )
    assert (shown, [seen.method for seen in box.calls], type(refused)) == (
        {"did": "GET /v1/containers/a"},
        ["GET"],
        str,
    )


def test_a_thread_drafts_an_automation_that_starts_disarmed(model, kit):
    steps = [{"id": "a", "tool": "notify", "args": {"message": "Good morning"}}]
    model.will(Call("automations_draft", {"name": "hello", "when": {"webhook": "shop"}, "task": {"steps": steps}}))
    until(talk(kit), "tool-output-available")
    drafted = kit.call("automations.show", id="hello")["data"]
    assert (drafted["armed"], drafted["disarmedBy"], "whsec_" in model.heard) == (False, "draft", False)


@either
@on_sqlite
def test_half_a_character_from_a_model_is_replaced(model, kit):
    model.will(["a\ud800", Call("recall", '{"query": "\ud800"}')])
    assert (words(talk(kit)), len(model.requests)) == ("a\ufffdDone.", 2)
