import json
import random
import re
import socket
import subprocess
import time

import pytest

from support.processes import REPOSITORY, TAIKIT, taikit
from taikit.memory.budget import tokens


def brief(kit, **fields):
    return kit.call("brief", format="markdown", **fields)["data"]


def test_a_brief_has_what_applies_and_nothing_else(kit, remember, ingest):
    for scope in ("global", "project:lab", "agent:me", "machine:nas", "project:other", "agent:you"):
        remember(f"About {scope}", scope=scope), kit.call("vision.set", text=f"Aim of {scope}", scope=scope)
    [kit.call("sessions.add", summary=f"Restore in {at}", project=at) for at in ("lab", None, "other")]
    ingest({"restore.md": "How to restore", ".env": "restore=1"})
    got = brief(kit, project="lab", agent="me", machine="nas", query="restore")
    scopes = {"global", "project:lab", "agent:me", "machine:nas"}
    assert [{each["scope"] for each in got[part]["data"]} for part in ("facts", "vision")] == [scopes] * 2
    assert [each["project"] for each in got["recentSessions"]["data"]] == [None, "lab"]
    assert ([each["path"] for each in got["relatedDocs"]["data"]], got["droppedItems"]) == (["restore.md"], [])
    assert (got["text"].startswith(got["startupNote"]), re.search("other|agent:you|left out", got["text"])) == (
        True,
        None,
    )
    assert "text" not in kit.call("brief")["data"]


def test_the_overflow_is_indexed_and_the_rest_counted_and_named(kit, db, remember):
    with db.transaction():
        for number in range(400):
            remember(f"Fact {number} " + "says a good many words " * 4, importance=number / 400, pinned=number == 3)
    got = brief(kit)
    full, indexed = [each["id"] for each in got["facts"]["data"]], [each["typedId"] for each in got["facts"]["index"]]
    order = [f"fact:{number}" for number in full] + indexed + got["droppedItems"]
    assert order == [f"fact:{number}" for number in [4, *range(400, 0, -1)][: len(order)]]
    meta = got["facts"]["meta"]
    assert (meta["returned"], meta["indexed"], len(got["droppedItems"])) == (len(full), len(indexed), 20)
    assert (
        meta["returned"] + meta["indexed"] + meta["dropped"],
        meta["available"],
        min(len(full), len(indexed)) > 10,
    ) == (400, 400, True)
    assert f"{meta['dropped']} more left out" in got["text"]
    assert [each["id"] for each in brief(kit, query="fact 7")["facts"]["data"][:2]] == [4, 8]


def test_no_budget_is_ever_passed(kit, db, remember, ingest):
    chance = random.Random(11)

    def text(most):
        return "x " + " ".join(
            chance.choices(["word", "10.0.0.5", "迁移数据", "😀", "\n# Heading\n", "a" * 70], k=chance.randint(1, most))
        )

    ingest({f"f{number}": text(40) for number in range(5)})
    with db.transaction():
        [remember(text(40), detail=text(99), pinned=chance.random() < 0.3) for _ in range(60)]
        [kit.call("sessions.add", summary=text(200)) for _ in range(6)]
        [kit.call("vision.set", text=text(900), scope=scope) for scope in ("global", "project:a")]
    for budget in (20, 21, 50, 100, 333, 2000, 5000, 100_000):
        got = brief(kit, budget=budget, project="a", query="word")
        meta = got["facts"]["meta"]
        assert max(sum(map(tokens, got["text"].split("\n"))), len(got["text"]) / 4) <= budget
        assert (meta["returned"] + meta["indexed"] + meta["dropped"], "\n# Heading" in got["text"]) == (60, False)
    assert meta["returned"] == 60


@pytest.mark.databases("sqlite")
def test_a_real_tokenizer_agrees_that_the_budget_is_kept(kit, remember):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_pretrained("openai-community/gpt2").compile()
    for scope, pattern in (("project:prose", "docs/teams.md"), ("project:config", "examples/homelab/compose.yaml")):
        for number, line in enumerate((REPOSITORY / pattern).read_text().split("\n")):
            remember(f"{number}: {line}", scope=scope)
        assert 300 < len(tokenizer.encode(brief(kit, project=scope[8:], budget=500)["text"])) <= 500


@pytest.fixture
def checkout(write, remember):
    remember("The lab's own fact", scope="project:lab")
    write({".git": "gitdir: ../lab/.git/worktrees/feature\n"}, "feature")
    return write({".git/HEAD": "", "deep/er/file": ""}, "lab")


def test_the_project_is_the_enclosing_git_roots(checkout, server, admin, tmp_path):
    for cwd in (checkout / "deep/er", tmp_path / "feature"):
        assert "own fact" in taikit("brief", cwd=cwd).out
        assert "own fact" in taikit("brief", "--url", server.url, cwd=cwd, TAIKIT_API_KEY=admin).out
    assert "own fact" not in taikit("brief", cwd=tmp_path).out + taikit("brief", "--project", "x", cwd=checkout).out
    # A key's path is only read as text, so it learns nothing of the server's folders.
    asked = [(tmp_path / "feature", server.operator_key), (tmp_path / "feature", admin), ("C:\\src\\lab\\deep", admin)]
    assert [server.post("/api/brief", {"cwd": str(at)}, key).json["data"]["project"] for at, key in asked] == [
        "lab",
        None,
        "lab",
    ]


def test_as_a_hook_it_reads_the_agents_event(checkout):
    event = {"hook_event_name": "SessionStart", "source": "startup", "cwd": str(checkout)}
    assert "\n- The lab's own fact (fact:1)" in taikit("brief", "--hook", stdin=json.dumps(event).encode()).out
    event = {"hook_event_name": "sessionStart", "workspace_roots": [str(checkout)]}
    assert "own fact" in taikit("brief", "--hook", stdin=json.dumps(event).encode()).json["additional_context"]
    assert "own fact" in taikit("brief", "--hook", stdin=b"\xff not json", cwd=checkout).out


@pytest.mark.databases("sqlite")
def test_as_a_hook_it_never_blocks_the_agent(checkout):
    with subprocess.Popen(
        [TAIKIT, "brief", "--hook"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=checkout
    ) as hook:
        assert (b"own fact" in hook.stdout.read(), hook.wait(30)) == (True, 0)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        broken = [
            {"TAIKIT_PROT": "1"},
            {"TAIKIT_HOME": "/dev/null/x"},
            {"TAIKIT_URL": f"http://127.0.0.1:{silent.getsockname()[1]}"},
        ]
        for variables in broken:
            started, ran = time.monotonic(), taikit("brief", "--hook", **variables)
            assert (ran.status, ran.out, "no brief" in ran.err, time.monotonic() - started < 60) == (0, "", True, True)
    assert [taikit("brief", "--hook", *wrong).status for wrong in (["--budget", "1"], ["--nope"])] == [0, 0]


def test_a_query_finds_its_fact_among_those_of_other_scopes(kit, db, remember):
    with db.transaction():
        [remember(f"Backup {number} of the backup host", scope=f"machine:m{number}") for number in range(60)]
        [remember(f"Unrelated {number}") for number in range(30)]
    wanted = remember("Before you touch the nightly backup, ask who owns the drill", importance=0.1)
    assert brief(kit, query="backup", budget=100)["facts"]["data"][0]["id"] == wanted["id"]
