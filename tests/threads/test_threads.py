import http.client
import json
import time

import pytest

import taikit as library
from support.automations import decide
from support.door import node
from support.model import Call, Refusal, Thought, kinds, messages, talk, thread_of, until, words
from support.processes import wait_until
from taikit.core.errors import Conflict, Forbidden, Invalid, NotFound

pytestmark = [pytest.mark.usefixtures("model")]

REMOVE = Call("box_remove", {"name": "web"})


def begin(session, kind, **more):
    """A turn that has got as far as this, and the rest of its stream."""
    rest = session.stream("threads.send", message="Hello", **more)
    return until(rest, kind), rest


def state(session, thread):
    return session.call("threads.show", id=thread)["data"]["state"]


def test_a_turn_streams_with_its_threads_id_and_the_context_is_capped(model, server, admin):
    message = {"id": "m1", "role": "user", "parts": [{"type": "text", "text": "Hi", "state": "done"}], "metadata": 1}
    reply = server.post("/api/threads", {"message": message, "context": "a" + "é" * 9000}, admin)
    assert (reply.headers["Content-Type"], reply.headers["x-vercel-ai-ui-message-stream"]) == (
        "text/event-stream",
        "v1",
    )
    assert reply.body.endswith(b"data: [DONE]\n\n")
    assert model.requests[0]["messages"][0]["content"].endswith("[Context]\na" + "é" * 4095)
    thread = reply.headers["X-Taikit-Thread-Id"]
    assert server.get(f"/api/threads/{thread}", admin).json["data"]["messages"][0]["id"] == "m1"
    assert server.get(f"/api/threads/{thread}/stream", admin).status == 204
    wrong = [" ", {"role": "assistant", "parts": message["parts"]}, {"parts": []}]
    wrong += [{"parts": [{"type": "file", "url": "http://127.0.0.1/x", "mediaType": "a/b"}]}]
    assert {server.post("/api/threads", {"message": each}, admin).status for each in wrong} == {422}
    assert [server.post("/api/threads/warm", None, admin).status for _ in range(2)] == [204, 204]
    wait_until(lambda: len(model.requests) == 2)
    assert (model.requests[1]["max_tokens"], model.requests[1]["tools"]) == (1, model.requests[0]["tools"])


def test_with_no_model_a_turn_is_501_and_nothing_is_stored(serve, admin, monkeypatch):
    monkeypatch.delenv("TAIKIT_MODEL")
    server = serve()
    for reply in (server.post("/api/threads", {"message": "Hi"}, admin), server.post("/api/threads/warm", None, admin)):
        assert (reply.status, "TAIKIT_MODEL" in reply.json["error"]) == (501, True)
    assert server.get("/api/threads", admin).json["data"] == []
    assert server.get("/api/status", admin).json["data"]["blocks"]["model"] is False


def test_another_server_replays_and_follows_and_there_is_one_turn_at_a_time(model, serve, admin):
    first, second = (library.connect(serve().url, admin) for _ in range(2))
    model.will(["One ", model.gate, "two"])
    seen, rest = begin(first, "text-delta")
    with pytest.raises(Conflict):
        talk(second, thread_id=thread_of(seen))
    resumed = [each.stream("threads.stream", id=thread_of(seen)) for each in (first, second)]
    assert [until(each, "text-delta") for each in resumed] == [seen, seen]
    model.gate.set()
    rest = list(rest)
    assert ([list(each) for each in resumed], words(rest)) == ([rest, rest], "two")
    assert len(messages(second, thread_of(seen))) == 2


@pytest.mark.databases("sqlite")
def test_the_head_of_a_stream_has_no_events(model, server, admin):
    model.will(["One", model.gate])
    thread = thread_of(begin(library.connect(server.url, admin), "text-delta")[0])
    with server.connect() as connection:
        head = f"HEAD /api/threads/{thread}/stream HTTP/1.1\r\nx-api-key: {admin}\r\nConnection: close\r\n\r\n"
        connection.sendall(head.encode())
        headers, _, body = connection.makefile("rb").read().partition(b"\r\n\r\n")
    assert (headers.split()[1], b"text/event-stream" in headers, body) == (b"200", True, b"")
    model.gate.set()


def test_anothers_thread_is_404_and_a_narrower_key_stays_out(model, kit, agent, server, new_key):
    model.will(["One", model.gate])
    thread = thread_of(begin(agent, "text-delta")[0])
    other = library.connect(server.url, new_key(role="editor"))
    narrower = library.connect(server.url, new_key(principal="agent", role="editor", tools=["recall"]))
    for session, refusal in ((other, NotFound), (narrower, Forbidden)):
        with pytest.raises(refusal):
            session.call("threads.show", id=thread)
        with pytest.raises(refusal):
            session.stream("threads.stream", id=thread)
        with pytest.raises(refusal):
            talk(session, thread_id=thread)
        assert session.call("threads.steer", id=thread, text="No")["data"] == {"landed": False}
    for verb in ("stop", "delete"):
        with pytest.raises(NotFound):
            other.call(f"threads.{verb}", id=thread)
    assert (other.call("threads.heartbeat", id=thread)["data"], other.call("threads.list")["data"]) == (
        {"active": False},
        [],
    )
    with pytest.raises(NotFound):
        talk(kit, thread_id=thread)


def test_a_turn_is_aborted_when_its_heartbeats_stop_and_never_if_there_were_none(model, db, serve, admin):
    session = library.connect(serve(TAIKIT_TURN_IDLE="0.5").url, admin)
    model.otherwise = ["Slow", model.gate]
    (quiet, _), (fresh, later), (beaten, rest) = (begin(session, "text-delta") for _ in range(3))

    def beat(events):
        return session.call("threads.heartbeat", id=thread_of(events))["data"]["active"]

    # A beat that is ahead of the clock stays fresh, however slowly this test runs.
    db.run("UPDATE turns SET beat_at = ? WHERE thread_id = ?", time.time() + 600, thread_of(fresh))
    assert (beat(beaten), kinds(rest)[-1], beat(beaten)) == (True, "abort", False)
    assert messages(session, thread_of(beaten))[1]["parts"][-1]["text"] == "Slow"
    assert (beat(fresh), kinds(later)[-1], state(session, thread_of(quiet))) == (True, "abort", "running")
    model.gate.set()


def test_steering_is_heard_once_and_is_never_lost(model, agent):
    model.will(["One", model.gate], "Two")
    seen, rest = begin(agent, "text-delta")

    def steer(events):
        return agent.call("threads.steer", id=thread_of(events), text="On staging", message_id="m2")["data"]["landed"]

    assert [steer(seen), steer(seen)] == [True, True]
    model.gate.set()
    assert (words(rest), model.heard.count("On staging"), steer(seen)) == ("Two", 1, False)
    model.gate.clear()
    model.will(["One", model.gate])
    seen, rest = begin(agent, "text-delta")
    assert (steer(seen), agent.call("threads.stop", id=thread_of(seen))["data"]["stopped"]) == (True, True)
    assert (kinds(rest)[-1], messages(agent, thread_of(seen))[-1]["id"]) == ("abort", "m2")


def test_an_approval_parks_the_turn_which_goes_on_after_a_restart(model, kit, box, serve, new_key):
    # If the stream held the server up, it would not stop within the test's patience.
    first, key = serve(TAIKIT_DRAIN_TIMEOUT="300"), new_key(role="editor")
    model.will([REMOVE, Call("box_list", {})], "It is gone.")
    seen, rest = begin(library.connect(first.url, key), "tool-approval-request")
    first.stop()
    assert (list(rest), box.calls) == ([], [])
    agent = library.connect(serve().url, key)
    resumed = agent.stream("threads.stream", id=thread_of(seen))
    assert until(resumed, "tool-approval-request") == seen
    with pytest.raises(Forbidden):
        decide(agent, seen[-1]["approvalId"])
    decide(kit, seen[-1]["approvalId"])
    rest = list(resumed)
    assert (rest[0]["approved"], words(rest), [each.method for each in box.calls]) == (
        True,
        "It is gone.",
        ["DELETE", "GET"],
    )


def test_each_call_is_asked_about_and_a_no_or_a_stop_holds_for_that_turn(model, kit, box, agent):
    turns = []
    for _ in range(3):
        model.will(REMOVE)
        turns.append(begin(agent, "tool-approval-request"))
    (denied, _), (stopped, _), (approved, _) = turns
    decide(kit, denied[-1]["approvalId"], approve=False)
    assert ("tool-output-denied" in kinds(turns[0][1]), "denied this call" in model.heard) == (True, True)
    agent.call("threads.stop", id=thread_of(stopped))
    with pytest.raises(Conflict):
        decide(kit, stopped[-1]["approvalId"])
    decide(kit, approved[-1]["approvalId"])
    assert ([kinds(rest)[-1] for _, rest in turns[1:]], len(box.calls)) == (["abort", "finish"], 1)
    model.will(REMOVE)
    begin(agent, "tool-approval-request", thread_id=thread_of(stopped))


def test_a_crash_ends_the_turn_and_no_call_is_made_again(model, kit, box, serve, admin):
    doomed = serve()
    box.answer = lambda seen: model.gate.wait(60) and None
    model.will(["Looking.", Call("box_list", {})])
    seen, _ = begin(library.connect(doomed.url, admin), "tool-input-available")
    wait_until(lambda: box.calls)
    doomed.kill()
    session = library.connect(serve().url, admin)
    wait_until(lambda: state(session, thread_of(seen)) == "idle")
    assert "stopped in the middle" in messages(session, thread_of(seen))[1]["metadata"]["error"]
    talk(session, thread_id=thread_of(seen))
    assert ("Looking." in model.heard, "may or may not have happened" in model.heard, len(box.calls)) == (True, True, 1)


def test_deleting_a_thread_or_revoking_its_key_ends_its_turn(model, kit, db, box, agent):
    model.otherwise = ["One", model.gate, Call("box_list", {})]
    (deleted, gone), (_, revoked) = begin(agent, "text-delta"), begin(agent, "text-delta")
    agent.call("threads.delete", id=thread_of(deleted))
    assert "finish" not in kinds(gone)
    kit.call("keys.revoke", id="agent")
    model.gate.set()
    assert ("stopped working" in list(revoked)[-2]["errorText"], box.calls) == (True, [])
    assert db.value("SELECT count(*) FROM messages") == 2


def test_in_manual_mode_messages_are_stored_and_an_operator_replies(model, kit, agent):
    thread = thread_of(talk(agent))
    with pytest.raises(Conflict):
        kit.call("threads.reply", id=thread, text="Too early")
    with pytest.raises(Forbidden):
        agent.call("threads.mode", id=thread, mode="manual")
    with pytest.raises(Invalid):
        kit.call("threads.mode", id=thread, mode="auto")
    kit.call("threads.mode", id=thread, mode="manual")
    assert (kinds(talk(agent, "Anyone?", thread_id=thread)), len(model.requests)) == (["data-control"], 1)
    assert kit.call("notifications.list")["data"][0]["about"] == thread
    kit.call("threads.reply", id=thread, text="A person here")
    assert messages(agent, thread)[-1]["metadata"]["operator"] == "operator"
    kit.call("threads.mode", id=thread, mode="agent")
    talk(agent, thread_id=thread)
    assert ("Anyone?" in model.heard, "A person here" in model.heard) == (True, True)


def test_streams_are_capped_starve_nothing_and_are_freed(model, kit, box, serve, new_key, admin):
    server, key = serve(TAIKIT_THREADS="1", TAIKIT_MAX_STREAMS="20"), new_key(role="editor")
    model.will(REMOVE)
    seen, rest = begin(library.connect(server.url, key), "tool-approval-request")

    def follow():
        connection = server.connect()
        connection.sendall(
            f"GET /api/threads/{thread_of(seen)}/stream HTTP/1.1\r\nHost: a\r\nx-api-key: {key}\r\n\r\n".encode()
        )
        reply = http.client.HTTPResponse(connection)
        reply.begin()
        connection.close()
        return reply

    followers = [follow() for _ in range(19)]
    refused = server.post("/api/threads", {"message": "Hi"}, key)
    assert ({each.status for each in followers}, refused.status, refused.headers["Retry-After"]) == ({200}, 503, "2")
    assert len(server.get("/api/threads", key).json["data"]) == 1
    followers.pop().close()
    wait_until(lambda: followers.append(follow()) or followers[-1].status == 200, pause=0.2)
    decision = {"ids": [seen[-1]["approvalId"]], "decision": {"approve": True}}
    assert (server.post("/api/approvals/decide", decision, admin).status, words(rest)) == (200, "Done.")
    assert b'"finish"' in followers[0].read()


@pytest.mark.databases("sqlite")
def test_the_ai_package_reads_the_streams_and_the_stored_messages(model, box, server, new_key, admin):
    first = [Thought("Hm."), "Let me ", "see.", Call("box_list", {}), Call("box_show", "{"), Call("box_show", {})]
    model.will([*first, REMOVE, Call("box_restart", {"name": "db"})], "All done 🎉", Refusal(400, "bad"))
    done = node("chat.js", server.url, new_key(role="editor"), admin)
    assert done.returncode == 0, done.stderr
    read = json.loads(done.stdout)

    def outline(message):
        return [part["state"] if "toolName" in part else part.get("text", part["type"]) for part in message["parts"]]

    assert outline(read["streamed"]) == [
        *("step-start", "Hm.", "Let me see.", "output-available", "output-error", "output-error"),
        *("output-available", "output-denied", "steering-message", "step-start", "All done 🎉"),
    ]
    assert outline(read["resumed"]) == outline(read["stored"][1]) == outline(read["streamed"])
    assert (read["streamed"]["metadata"]["usage"]["outputTokens"], read["afterwards"]) == (20, None)
    assert "answered 400: bad" in read["failure"]


def test_a_message_that_is_sent_again_is_a_new_turn_only_after_a_failure(model, kit):
    message = {"id": "m1", "parts": [{"type": "text", "text": "Hi"}]}
    model.will(Refusal(400))
    thread = thread_of(talk(kit, message))
    assert words(talk(kit, message, thread_id=thread)) == "Done."
    with pytest.raises(Conflict):
        talk(kit, message, thread_id=thread)


@pytest.mark.parametrize(("kind", "may"), [("service", False), ("human", True)])
def test_only_a_person_decides_what_the_agent_asks_with_their_key(model, kit, box, server, new_key, kind, may):
    kit.call("principals.create", name="owner", kind=kind, role="admin")
    key = new_key(principal="owner", role="admin")
    model.will(REMOVE)
    asked = begin(library.connect(server.url, key), "tool-approval-request")[0][-1]["approvalId"]
    assert ("refusal" not in server.get(f"/api/approvals/{asked}", key).json["data"]) == may
    reply = server.post("/api/approvals/decide", {"ids": [asked], "decision": {"approve": True}}, key)
    assert reply.status == (200 if may else 403)
