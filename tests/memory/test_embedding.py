import json
import subprocess
import threading

import pytest

import taikit as library
from support.processes import TAIKIT, in_terminal, taikit, wait_until


@pytest.fixture
def hybrid(embedder):
    """The home, opened with the provider set. The `kit` fixture, if it came first, has none."""
    with library.open() as opened:
        yield opened


def found(kit, query, **options):
    return [
        (card["path"] or card["typedId"], card["matchedBy"])
        for card in kit.call("recall", query=query, **options)["data"]
    ]


def warnings(**variables):
    findings = taikit("doctor", "--json", **variables).json["data"]["findings"]
    return [each["code"] for each in findings if each["code"].startswith("embed-")]


def test_meaning_is_fused_with_words_and_nonsense_finds_nothing(kit, hybrid, embedder, ingest):
    ingest({"long": "filler words here\n" * 200 + "car car car\n" * 100, "other": "unrelated things"})
    hybrid.call("facts.add", fact="An automobile"), hybrid.call("facts.add", fact="The car")
    assert found(hybrid, "automobile") == [("fact:1", "both"), ("fact:2", "semantic")]
    assert (warnings(), hybrid.call("embed")["data"]["embedded"], warnings()) == (["embed-pending"], 2, [])
    reply = hybrid.call("recall", query="automobile", sources=["doc"])
    assert (reply["data"][0]["line"] > 150, reply["meta"]["available"], reply["meta"]["hybrid"]) == (True, 1, True)
    assert (found(hybrid, "automobile", lexicalOnly=True), found(hybrid, "xqzzy wvfk")) == ([("fact:1", "lexical")], [])
    assert embedder.headers["Authorization"] == "Bearer a-provider-key"


def test_what_has_changed_or_is_out_of_reach_is_not_found_by_its_old_vector(
    kit, hybrid, ingest, write, server, new_key
):
    ingest({"a": "car", "b": "car"}), ingest({"c": "car"}, "ops", scope="ops")
    hybrid.call("facts.add", fact="car"), hybrid.call("embed")
    assert len(found(hybrid, "automobile")) == 4
    write({"a": "bicycle"}), hybrid.call("facts.edit", id=1, status="archived")
    assert sorted(found(hybrid, "automobile")) == [("b", "semantic"), ("c", "semantic")]
    reply = server.post("/api/recall", {"query": "automobile"}, new_key()).json
    assert ([card["path"] for card in reply["data"]], reply["meta"]["available"]) == (["b"], 1)


def test_private_text_and_secrets_never_reach_a_provider(kit, hybrid, embedder, ingest, write):
    ingest({"open": "visible\nDB_PASSWORD=hunter2", ".env": "hidden", "later": "hidden"})
    ingest({"a": "hidden"}, "vault", scope="private")
    write({".git/HEAD": "", ".gitignore": "later"})
    assert hybrid.call("embed")["data"]["remaining"] == 0
    assert [word in embedder.seen for word in ("visible", "hunter2", "hidden")] == [True, False, False]


@pytest.mark.parametrize("status", [400, 403, 500])
def test_one_refused_text_stalls_nothing(kit, hybrid, embedder, ingest, status):
    ingest({f"f{number}": "poison" if number == 5 else f"text {number}" for number in range(70)})
    embedder.status_for = lambda texts: status if "poison" in texts else 200
    done = hybrid.call("embed")["data"]
    assert (done["embedded"], done["refused"], done["remaining"], max(map(len, embedder.batches))) == (69, 1, 0, 32)
    assert (found(hybrid, "poison", lexicalOnly=True), warnings()) == ([("f5", "lexical")], ["embed-refused"])
    embedder.status_for = lambda texts: 200
    assert (hybrid.call("embed", retry=True)["data"]["embedded"], warnings()) == (1, [])


def test_a_killed_run_resumes_where_it_stopped(kit, db, embedder, ingest):
    ingest({f"f{number}": f"text {number}" for number in range(100)})
    release = threading.Event()
    embedder.status_for = lambda texts: 200 if len(embedder.batches) <= 3 or release.wait(60) else 500
    with subprocess.Popen([TAIKIT, "embed"]) as running:
        wait_until(lambda: len(embedder.batches) == 4)
        running.kill()
    release.set()
    assert "36" in in_terminal("embed")
    assert db.value("SELECT count(*) FROM vectors WHERE doc_id IS NOT NULL") == 100


@pytest.mark.parametrize("outage", ["refusing", "gone"])
def test_with_the_provider_down_only_a_hybrid_recall_fails(embedder, serve, admin, outage):
    embedder.status_for = lambda texts: 503
    if outage == "gone":
        embedder.shutdown(), embedder.server_close()
    assert taikit("facts", "add", "Port 5432 is the database").out == "fact:1\n"
    assert (taikit("impact", "5432").status, taikit("brief", "--query", "port").status, taikit("embed").status) == (
        1,
        0,
        3,
    )
    server = serve()
    assert server.post("/api/facts", {"fact": "another"}, admin).status == 201
    reply = server.post("/api/recall", {"query": "database"}, admin)
    assert (reply.status, "lexicalOnly" in reply.json["error"], "database" in reply.json["error"]) == (503, True, False)
    assert server.post("/api/recall", {"query": "database", "lexicalOnly": True}, admin).json["meta"]["available"] == 1


def test_a_server_embeds_by_itself(kit, embedder, ingest, serve, admin):
    ingest({"a": "car"})
    client = library.connect(serve().url, admin)
    client.call("sessions.add", summary="physician")
    wait_until(lambda: found(client, "automobile") and found(client, "doctor"))
    assert taikit("embed", "--url", client.url, "--json", TAIKIT_API_KEY=admin).json["data"]["remaining"] == 0


def test_a_change_of_model_keeps_the_data_and_shows_in_doctor(hybrid, embedder):
    hybrid.call("facts.add", fact="car")
    other = {"TAIKIT_EMBED_MODEL": "second"}
    assert (warnings(**other), taikit("recall", "car", **other).lines) == (["embed-model-changed"], ["fact:1\t1\tcar"])
    taikit("embed", **other)
    assert (warnings(**other), warnings(), found(hybrid, "automobile")) == ([], [], [("fact:1", "semantic")])
    embedder.size = 512
    assert "taikit embed" in taikit("recall", "automobile").err
    assert (hybrid.call("embed")["data"]["embedded"], found(hybrid, "automobile")) == (1, [("fact:1", "semantic")])


@pytest.mark.databases("sqlite")
def test_a_real_local_model_finds_by_meaning_by_name_or_from_a_folder(kit, ingest, remember, monkeypatch):
    from huggingface_hub import snapshot_download

    remember("The physician prescribed antibiotics"), remember("Invoices are paid within 30 days")
    ingest({".env": "Our kitten sleeps on the sofa all day"})
    monkeypatch.setenv("TAIKIT_EMBED_PROVIDER", "local")
    for model in ("all-MiniLM-L6-v2", None):
        monkeypatch.setenv(
            "TAIKIT_EMBED_MODEL", model or snapshot_download("Xenova/all-MiniLM-L6-v2", allow_patterns="tokenizer.json")
        )
        with library.open() as local:
            assert local.call("embed")["data"]["embedded"] == 3
            answers = [found(local, query) for query in ("doctor medicine", "lazy cat", "xkcdq vbnmt", "qwertyuiop")]
        assert answers == [[("fact:1", "semantic")], [(".env", "semantic")], [], []]


@pytest.mark.databases("sqlite")
def test_what_is_missing_is_named(write, tmp_path):
    assert "set embed_provider" in taikit("embed").err
    ran = taikit(
        "embed", "--json", TAIKIT_EMBED_PROVIDER="local", PYTHONPATH=str(write({"onnxruntime.py": "raise ImportError"}))
    )
    assert (json.loads(ran.out)["code"], "[embed]" in ran.out) == ("not-implemented", True)
    assert "no model.onnx" in taikit("embed", TAIKIT_EMBED_PROVIDER="local", TAIKIT_EMBED_MODEL=str(tmp_path)).err


@pytest.mark.parametrize("status", [500, 503])
def test_a_passing_failure_refuses_no_text(hybrid, embedder, status):
    failures = [status]
    embedder.status_for = lambda texts: failures.pop() if failures and texts == ["car"] else 200
    hybrid.call("facts.add", fact="car"), hybrid.call("embed")
    assert (failures, found(hybrid, "automobile")) == ([], [("fact:1", "semantic")])
