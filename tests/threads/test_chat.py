import json

import pytest

from support.model import Call, Refusal
from support.processes import in_terminal, taikit, without_colour

pytestmark = [pytest.mark.usefixtures("model")]

REMOVE = Call("box_remove", {"name": "web"})


@pytest.mark.parametrize("door", ["here", "--url"])
def test_one_question_pipes_the_answer_alone_and_the_thread_goes_on(model, request, door, write):
    remote = {}
    if door == "--url":
        remote = {
            "TAIKIT_URL": request.getfixturevalue("server").url,
            "TAIKIT_API_KEY": request.getfixturevalue("admin"),
        }
    model.will(Call("files_read", {"id": "log.txt"}), ["**It** ", "failed\x1b[2J"], Refusal(400))
    log = write({"log.txt": "disk full é".encode("utf-16")}) / "log.txt"
    ran = taikit("chat", "Why?", "--attach", log, **remote)
    assert (ran.status, ran.out, "→ files_read" in ran.err) == (0, "**It** failed\\x1b[2J\n", True)
    assert "disk full é" in model.heard
    thread = taikit("threads", "list", **remote).out.split("\t")[0]
    failed = taikit("chat", "And now?", "--thread", thread, stdin=b"a piped log", **remote)
    assert (failed.status, failed.out, "answered 400" in failed.err) == (3, "", True)
    assert "  And now?\n  \n  a piped log" in taikit("threads", "show", thread, **remote).out
    assert taikit("chat", "Hi", "--jq", ".delta // empty", **remote).lines == ["Done."]
    assert taikit("chat", "Hi", "--thread", "thr_none", **remote).status == 2


def test_in_a_pipe_an_approval_is_left_for_a_person(model, kit, box):
    model.will(REMOVE)
    ran = taikit("chat", "Remove it")
    [thread] = kit.call("threads.list")["data"]
    assert (ran.status, thread["waitingFor"] in ran.err, box.calls) == (3, True, [])
    # A process with no model makes the call, and leaves the rest of the turn to one that has.
    assert taikit("approvals", "approve", thread["waitingFor"], TAIKIT_MODEL="").status == 0
    kit.call("tick")
    assert (len(box.calls), "Done." in json.dumps(kit.call("threads.show", id=thread["id"]))) == (1, True)


@pytest.mark.databases("sqlite")
def test_a_terminal_gets_markdown_and_is_asked_inline(model, kit, box, ingest):
    ingest({"compose.yaml": "image: web"})
    model.will(REMOVE, ["It is **gone**.", "\n\n- [safe](http://a.example) &#27;]0;x\x1b]0;y\x07"])
    screen = in_terminal("chat", "Remove it", typed=b"y\n")
    assert ("\x1b[1mgone" in screen, "\x1b]0;" in screen, len(box.calls)) == (True, False, 1)
    assert all(each in without_colour(screen) for each in ("→ box_remove", "compose.yaml", "http://a.example"))


@pytest.mark.databases("sqlite")
def test_with_no_model_the_setting_is_named(monkeypatch):
    monkeypatch.delenv("TAIKIT_MODEL")
    ran = taikit("chat", "Hi")
    assert (ran.status, "TAIKIT_MODEL" in ran.err) == (3, True)
