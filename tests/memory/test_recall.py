import random
import shutil

import pytest

import taikit
from taikit.core import words
from taikit.memory.recall import excerpt


def found(kit, query, **options):
    return [card["path"] or card["typedId"] for card in kit.call("recall", query=query, **options)["data"]]


def test_a_card_cites_the_best_place_of_its_file(kit, ingest):
    lines = [
        "# Runbook",
        "backups are nice",
        *["filler text"] * 50,
        "x " * 150 + "Restoring the nightly backup needs the key " + "y " * 150,
    ]
    ingest({"docs/run.md": "\n".join(lines)})
    reply = kit.call("recall", query="restore nightly backups")
    [card] = reply["data"]
    assert card | {"score": 0, "snippet": ""} == {
        "sourceType": "doc",
        "typedId": "doc:1",
        "title": "Runbook",
        "score": 0,
        "matchedBy": "lexical",
        "citation": "doc:infra/docs/run.md#chunk1",
        "path": "docs/run.md",
        "line": 53,
        "snippet": "",
    }
    assert ("Restoring the nightly backup" in card["snippet"], len(card["snippet"]) < 200) == (True, True)
    assert reply["meta"]["bySource"] == {"doc": 1, "fact": 0, "session": 0, "vision": 0}


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("don't", "Please don’t reboot"),
        ("AND", "this and that"),
        ("迁移", "我们下周进行数据库迁移工作"),
        ("数据库迁移", "先迁移再说"),
        ("猫", "那只猫在睡觉"),
        ("백업", "매일 백업을 합니다"),
        ("resume", "Mon RÉSUMÉ"),
        ("हिन्दी", "यह हिन्दी है"),
        ("max connections", "maxConnections = 3"),
        ("db_port", "DB_PORT=1"),
        ("10.0.0.5", "host 10.0.0.5:80"),
        ("keys", "one key"),
        ("postgres", "Postgres's port"),
        ("redis’s", "it is Redis"),
        ("retry", "const retryDelay = 5"),
        ("getUserById", "def get_user_by_id"),
        ("postgresql", "PostgreSQL16"),
        ("policies", "one policy"),
        ('NEAR("wal* OR -x) ^col:', "the wal"),
    ],
)
def test_what_is_typed_is_found_and_shown(kit, ingest, remember, query, text):
    ingest({"a": "unrelated\n" * 3 + text, "b": "移动和迁就 10.0.0.50 0.5"}), remember(text)
    cards = kit.call("recall", query=query)["data"]
    assert sorted((card["line"], card["snippet"]) for card in cards) == [(1, text), (4, text)]


def test_any_text_is_a_valid_query(kit, ingest, remember):
    ingest({"a": "and or not near"}), remember("a b")
    chance, signs = (
        random.Random(7),
        [*"\"'()*^:-+{}\\%_?$\0\1 \n", "AND", "OR", "NEAR", "a", "迁", "\u0301", "😀", "\ue000"],
    )
    for query in ["", '"', "a " * 2000, *("".join(chance.choices(signs, k=chance.randint(1, 9))) for _ in range(150))]:
        reply = kit.call("recall", query=query)
        assert reply["meta"]["available"] == len(reply["data"])


@pytest.mark.databases
def test_each_word_of_a_text_finds_it_and_is_in_its_snippet():
    chance = random.Random(8)
    vocabulary = "running cafés naïve don't read-only 10.0.0.5 /srv/data".split()
    vocabulary += "ÄRGER straße Привет 迁移 バックアップ x86_64 ﬁle".split()
    for _ in range(300):
        word = chance.choice(vocabulary)
        filler = ["".join(chance.choices("bcdfg\n", k=5)) for _ in range(chance.randint(0, 200))]
        filler.insert(chance.randint(0, len(filler)), word)
        text = " ".join(filler)
        phrases = words.phrases(word)
        assert all(f" {phrase} " in f" {words.terms(text)} " for phrase in phrases), word
        snippet, line = excerpt.around(text, excerpt.best_place(text, dict.fromkeys(phrases, 1)))
        assert (word in snippet, len(snippet) < 200, word in text.split("\n")[line - 1]) == (True, True, True), word


def test_other_lanes_are_dropped_from_cards_and_counts_and_secrets_are_never_found(kit, server, new_key, ingest):
    ingest({"open": "zebra\nDB_PASSWORD=hunter2", ".env": "A=zebra", "ops.md": "---\nscope: ops\n---\nzebra"})
    key = new_key(lanes=["ops"])

    def seen(**more):
        reply = server.post("/api/recall", {"query": "zebra"} | more, key).json
        assert reply["meta"]["available"] == reply["meta"]["bySource"]["doc"] == len(reply["data"])
        return sorted(card["path"] for card in reply["data"])

    assert (seen(), seen(scopes=["ops", "global"]), len(found(kit, "zebra"))) == (["open"], ["open", "ops.md"], 3)
    assert server.post("/api/recall", {"query": "zebra", "scopes": ["private"]}, key).status == 403
    assert (found(kit, "hunter2"), "hunter2" in repr(kit.call("recall", query="password"))) == ([], False)


def test_deleted_and_changed_files_are_not_quoted(kit, ingest, write):
    root = ingest({"a": "zebra old", "b": "zebra"})
    gone = ingest({"c": "zebra"}, "gone")
    write({"a": "zebra new"}), (root / "b").unlink(), shutil.rmtree(gone)
    reply = kit.call("recall", query="zebra")
    assert ([card["snippet"] for card in reply["data"]], reply["meta"]["available"]) == (["zebra new"], 1)


def test_sources_and_projects_narrow_it(kit, ingest, remember):
    ingest({"a": "zebra"}, project="a"), ingest({"b": "zebra"}, "other", project="b")
    [remember(f"zebra {scope}", scope=scope) for scope in ("global", "project:a", "project:b")]
    assert sorted(found(kit, "zebra", project="a")) == ["a", "fact:1", "fact:2"]
    assert sorted(found(kit, "zebra", sources=["doc"])) == ["a", "b"]


def test_no_source_crowds_the_others_out_and_no_place_stays_empty(kit, ingest, remember):
    [remember(f"zebra zebra {number}") for number in range(30)]
    assert len(found(kit, "zebra")) == 10
    ingest({"a": "a zebra among many other words"})
    page = found(kit, "zebra")
    assert (len(page), page[-1]) == (10, "a")


def test_an_old_exact_match_beats_a_fresh_weak_one(kit, db, remember):
    remember("The staging database password rotates monthly, on the first working day, by the platform team")
    db.run("UPDATE mentions SET updated_at = 1")
    remember("database database", pinned=True), kit.call("sessions.add", summary="staging")
    assert found(kit, "staging database")[0] == "fact:1"
    remember("zebra one"), remember("zebra two")
    db.run("UPDATE mentions SET updated_at = 1 WHERE typed_id = 'fact:4'")
    assert found(kit, "zebra") == ["fact:3", "fact:4"]


def test_pages_hold_each_match_once(kit, db, ingest, remember):
    ingest({f"f{number}": "zebra " + "other " * number for number in range(70)})
    with db.transaction():
        [remember(f"zebra {'word ' * number}") for number in range(70)]
    seen, more = [], {}
    while more is not None:
        reply = kit.call("recall", query="zebra", limit=15, **more)
        seen += [card["typedId"] for card in reply["data"]]
        more = {"cursor": reply["meta"]["cursor"]} if reply["meta"]["truncated"] else None
    assert len(seen) == len(set(seen)) == reply["meta"]["available"] == 140


@pytest.mark.databases("postgresql")
def test_both_databases_rank_alike(kit, write, new_database, monkeypatch, tmp_path):
    chance = random.Random(9)
    vocabulary = [f"w{number}x" for number in range(300)]
    weights = [1 / rank for rank in range(1, 301)]
    root = write(
        {f"f{n}": " ".join(chance.choices(vocabulary, weights, k=chance.randint(20, 200))) for n in range(300)}
    )
    queries = [" ".join(chance.sample(vocabulary[5:], chance.randint(1, 6))) for _ in range(30)]
    monkeypatch.setenv("TAIKIT_DATABASE_URL", new_database("sqlite"))
    with taikit.open(tmp_path / "other") as other:
        [each.call("docs.ingest", paths=[root]) for each in (kit, other)]
        assert sum(found(kit, query) == found(other, query) for query in queries) >= 28


def test_the_match_is_shown_though_much_that_is_like_it_comes_first(kit, ingest):
    ingest({"a": "".join(f"host 10.0.0.{number} restart\n" for number in range(10, 1210)) + "restore 10.0.0.5"})
    assert [kit.call("recall", query=query)["data"][0]["line"] for query in ("10.0.0.5", "restore")] == [1201, 1201]
