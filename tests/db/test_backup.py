import json
import stat
import threading

import pytest

import taikit as library
from support.automations import add
from support.processes import REPOSITORY, taikit, wait_until
from taikit.store.tables import TABLES


@pytest.fixture
def filled(kit, ingest, new_key, remember, box):
    """Something in every table that is exported. Gives a key."""
    ingest({"a.conf": "port 5432\nDB_PASSWORD=hunter2", ".env": "PRIVATE_HOST=5432"})
    kit.call("docs.upload", machine="nas", path="/etc", files=[{"path": "exports", "text": "db:5432"}])
    kit.call("roles.create", name="ops", permissions=["memory:read"])
    remember("gone"), kit.call("facts.delete", id=1)
    remember("Port 5433", topicKey="port"), remember("Port 5432 \0 \u2028 迁移", topicKey="port")
    kit.call("sessions.add", summary="Moved 5432", tags=["db"]), kit.call("vision.set", text="Retire 5432")
    kit.call(
        "connections.configure",
        toolkit="box",
        clientId="a",
        clientSecret="hunter2",
        tokenUrl=box.url,
        authorizeUrl=box.url,
        required=False,
    )
    asked = kit.call("tools.call", name="box_remove", args={"name": "hunter2"})["data"]["approvalId"]
    kit.call("approvals.decide", ids=[asked], decision={"approve": True, "remember": {"reach": "tool"}})
    kit.call("mcp.servers.add", slug="one", tools=["facts_*"])
    kit.call("resources.set", id="page", text="Port 5432")
    add(kit, when={"webhook": "shop"}, name="shop", webhook_secret="whsec_" + "hunter22" * 4)
    kit.call("apps.baselines.set", component="card", view={"type": "text", "text": "A card"})
    kit.call("apps.seed", component="card", slot="home")
    kit.call("apps.share", id="card", principal="role:ops", level="viewer")
    kit.call("packs.install", pack=str(REPOSITORY / "examples/packs/daily-digest"))
    kit.call("rules.add", action="ask"), kit.call("guard.freeze")
    return new_key(name="ci", role="ops")


def memory(kit):
    lists = [
        kit.call(f"{noun}.list")["data"]
        for noun in ("facts", "sessions", "vision", "roles", "principals", "tools", "rules", "grants")
    ]
    return [*lists, kit.call("facts.history", id=2)["data"], kit.call("brief")["data"]]


@pytest.fixture
def elsewhere(tmp_path, new_database, monkeypatch):
    """Makes a new home the one that commands use, and gives it."""
    opened = []

    def move(kind):
        monkeypatch.setenv("TAIKIT_HOME", str(tmp_path / f"home{len(opened)}"))
        monkeypatch.setenv("TAIKIT_DATABASE_URL", new_database(kind))
        opened.append(library.open())
        return opened[-1]

    yield move
    [each.close() for each in opened]


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_backup_restores_whole_on_either_database(kit, filled, tmp_path, elsewhere, serve, kind):
    assert taikit("backup", "b.db", cwd=tmp_path).status == 0
    assert [(at.name, stat.S_IMODE(at.stat().st_mode)) for at in tmp_path.glob("*b.db*")] == [("b.db", 0o600)]
    restored = elsewhere(kind)
    assert taikit("restore", tmp_path / "b.db").status == 0
    assert memory(restored) == memory(kit)
    assert restored.call("recall", query="5432")["data"] == kit.call("recall", query="5432")["data"]
    assert (serve().get("/api/facts", filled).status, taikit("doctor").status) == (200, 0)


def test_a_backup_beside_writers_is_consistent(kit, remember, tmp_path, elsewhere):
    remember("first")
    done = threading.Event()

    def write():
        for number in iter(lambda: not done.is_set() and threading.get_ident(), False):
            remember(f"fact {number} {kit.call('facts.list', limit=1)['meta']['available']}")

    writer = threading.Thread(target=write)
    writer.start()
    wait_until(lambda: kit.call("facts.list")["meta"]["available"] > 1)
    status = taikit("backup", tmp_path / "b.db").status
    done.set(), writer.join()
    restored = elsewhere("sqlite")
    rows = restored.call("restore", path=tmp_path / "b.db")["data"]["rows"]
    assert (status, rows["facts"] > 1, taikit("doctor").status) == (0, True, 0)
    assert rows["facts"] == rows["versions"] == rows["mentions"] == rows["audit"]


def test_nothing_is_overwritten_unasked_and_what_is_replaced_is_kept(kit, filled, remember, tmp_path):
    file = tmp_path / "b.db"
    taikit("backup", file), remember("later")
    assert [taikit(verb, file).status for verb in ("backup", "export", "restore")] == [3, 3, 3]
    earlier = kit.call("restore", path=file, force=True)["data"]["earlier"]
    assert (kit.call("recall", query="later")["data"], remember("new")["id"]) == ([], 4)
    kit.call("restore", path=earlier, force=True)
    assert kit.call("facts.get", id=3)["data"]["fact"] == "later"


def test_what_is_no_backup_is_refused(kit, filled, tmp_path, write):
    taikit("backup", tmp_path / "b.db")
    whole, before = (tmp_path / "b.db").read_bytes(), memory(kit)
    for content in (b"", b"text", whole[: len(whole) // 2]):
        assert taikit("restore", write({"x": content}) / "x", "--force").status == 2
    assert (taikit("restore", tmp_path, "--force").status, taikit("backup", tmp_path / "no/b.db").status) == (2, 2)
    assert memory(kit) == before


@pytest.mark.databases("sqlite")
def test_a_damaged_home_is_restored_and_the_database_is_no_target(kit, filled, home, tmp_path):
    assert taikit("backup", home / "taikit.db", "--force").status == 2
    taikit("backup", tmp_path / "b.db"), kit.close()
    (home / "taikit.db").write_bytes(b"damaged" * 999)
    assert taikit("restore", tmp_path / "b.db", "--force").status == 0
    assert ("Port 5432" in taikit("facts", "list").out, len(list(home.glob("before-restore-*")))) == (True, 1)


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_an_export_has_every_table_and_no_secret_and_imports_whole(kit, db, filled, elsewhere, kind):
    text = taikit("export").out
    tables = {json.loads(line).get("table") for line in text.split("\n")[:-1]}
    assert tables - {None} == {table.name for table in TABLES if table.identities}
    secrets = ("hunter2", "PRIVATE_HOST", ".env", filled[:9], db.value("SELECT hash FROM tokens"))
    assert [each for each in secrets if each in text] == []
    imported = elsewhere(kind)
    assert taikit("import", "-", stdin=text.encode()).status == 0
    assert (memory(imported), taikit("doctor").status) == (memory(kit), 0)
    # Files here are read again, and a copy that lacks its private text vouches for nothing.
    assert ".env" in [hit["path"] for hit in imported.call("impact", subject="5432")["data"]]
    assert imported.call("impact", subject="9999")["meta"]["reasons"][0]["code"] == "upload-incomplete"
    assert taikit("import", "-", "--json", stdin=text.encode()).json["data"]["added"] == {}
    assert imported.call("automations.show", id="shop")["data"]["disarmedBy"] == "export"
    assert imported.call("facts.add", fact="next")["data"]["id"] == 3


def test_an_import_into_a_used_home_adds_and_overwrites_nothing(kit, filled, elsewhere, database, tmp_path):
    kit.call("export", path=tmp_path / "e.jsonl")
    used = elsewhere(database)
    used.call("keys.create", name="ci"), used.call("vision.set", text="Ours")
    used.call("docs.upload", machine="ours", path="/etc", files=[{"path": "a", "text": "ours"}])
    [used.call("facts.add", fact=f"ours {number}") for number in range(3)]
    assert used.call("import", path=tmp_path / "e.jsonl")["data"]["kept"] == {"principals": 2, "visions": 1}
    [card] = used.call("recall", query="迁移")["data"]
    assert [each["fact"][:9] for each in used.call("facts.history", id=card["typedId"])["data"]] == [
        "Port 5432",
        "Port 5433",
    ]
    assert (used.call("vision.get", id="global")["data"]["text"], len(used.call("recall", query="ours")["data"])) == (
        "Ours",
        5,
    )
    assert taikit("doctor").status == 0


@pytest.mark.databases("sqlite")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_export_as_windows_saves_it_imports_alike(kit, filled, elsewhere, encoding):
    saved = taikit("export").out.replace("\n", "\r\n\r\n").encode(encoding)
    imported = elsewhere("sqlite")
    assert (taikit("import", "-", stdin=saved).status, memory(imported)) == (0, memory(kit))


def test_a_wrong_export_is_named_and_changes_nothing(kit, filled, elsewhere, database):
    text = taikit("export").out
    lines, empty = text.split("\n")[:-1], elsewhere(database)
    for wrong, told in [
        ("\n".join(lines[:-1]), "no last line"),
        ("\n".join(lines[:-2] + lines[-1:]), "not whole"),
        (text[:-30], f"line {len(lines) - 1}"),
        (text.replace('"importance":0.5', '"importance":"high"'), "importance"),
        (text.replace('"tags":"[', '"tags":"{'), "`tags`"),
        (text.replace('"author":"prn_operator"', '"author":"nobody"'), "refers to a row that is missing"),
        (text.replace('"table":"visions"', '"table":"tokens"'), "no table that is exported"),
        (text.replace('"format":', '"format":99'), "upgrade taikit"),
        (text.replace('"body":"{\\"fact', '"body":"{\\"fict'), "`body`"),
        ('{"fact": "x"}', "does not begin"),
    ]:
        ran = taikit("import", "-", stdin=wrong.encode())
        assert (ran.status in (2, 3), told in ran.err) == (True, True), ran.err
    assert [empty.call(f"{noun}.list")["data"] for noun in ("facts", "keys", "docs")] == [[], [], []]


def test_an_import_loses_no_fact_to_one_of_the_homes(kit, remember, elsewhere, database, tmp_path):
    remember("Port 7777 is metrics"), remember("Port 8889 is the wiki", topicKey="wiki")
    kit.call("export", path=tmp_path / "e.jsonl")
    used = elsewhere(database)
    (
        used.call("facts.add", fact="Port 7777 is metrics", status="archived"),
        used.call("facts.add", fact="Gone", topicKey="wiki"),
    )
    assert "without its topic key" in used.call("import", path=tmp_path / "e.jsonl")["data"]["notices"][0]
    assert used.call("impact.many", subjects=["7777", "8889"])["meta"]["available"] == 2
