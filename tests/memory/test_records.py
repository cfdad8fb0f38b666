from concurrent.futures import ThreadPoolExecutor

import pytest

import taikit as library
from support.processes import in_terminal, taikit


def whereabouts(kit, word):
    """How many records `recall`, `impact` and a brief each find."""
    brief = kit.call("brief")["data"]["facts"]
    assert brief["meta"]["available"] == len(brief["data"])
    found = [kit.call("recall", query=word), kit.call("impact", subject=word)]
    return [each["meta"]["available"] for each in found] + [sum(word in each["fact"] for each in brief["data"])]


def test_a_topic_is_superseded_and_its_old_text_stays_in_the_history(kit, remember):
    first = remember("Backups run at noon", topicKey="backups", pinned=True, detail="why", expiresAt="1d")
    second = remember("Backups run at midnight", topicKey="backups")
    assert (second["id"], second["outcome"], second["version"]) == (first["id"], "superseded", 2)
    assert (second["pinned"], second["detail"], second["expiresAt"]) == (True, None, None)
    assert (whereabouts(kit, "noon"), whereabouts(kit, "midnight")) == ([0, 0, 0], [1, 1, 1])
    history = kit.call("facts.history", id=first["id"])["data"]
    assert [(at["fact"][15:], at["status"]) for at in history] == [("midnight", "active"), ("noon", "superseded")]
    assert remember("Backups run at dawn", topicKey="backups", scope="project:x")["outcome"] == "created"
    assert kit.call("facts.restore", id="fact:1", version=1)["data"]["detail"] == "why"
    with pytest.raises(library.TaikitError, match="fact:1 has that scope and topic key"):
        kit.call("facts.edit", id=2, scope="global")


def test_an_identical_write_makes_no_second_row_however_it_races(kit, remember):
    with ThreadPoolExecutor(6) as threads:
        outcomes = list(threads.map(lambda _: remember("One\nthing")["outcome"], range(6)))
    assert sorted(outcomes) == ["created"] + ["unchanged"] * 5
    assert [remember(" One\r\nthing\r\n", **more)["outcome"] for more in ({}, {"pinned": True}, {})] == [
        "unchanged",
        "updated",
        "unchanged",
    ]
    kit.call("facts.edit", id=1, status="archived")
    assert (remember("One\nthing")["status"], kit.call("facts.list", status="all")["meta"]["available"]) == (
        "active",
        1,
    )


def test_archived_and_expired_facts_leave_recall_impact_and_briefs(kit, db, remember):
    remember("zebra archived"), remember("zebra long gone", expiresAt="2001-01-01")
    remember("zebra fleeting", expiresAt="1h")
    assert whereabouts(kit, "zebra") == [2, 2, 2]
    kit.call("facts.edit", id=1, status="archived")
    for table in ("facts", "mentions"):
        db.run(f"UPDATE {table} SET expires_at = expires_at - 3600")
    assert whereabouts(kit, "zebra") == [0, 0, 0]
    kit.call("tick")
    counts = [kit.call("facts.list", status=at)["meta"]["available"] for at in ("active", "archived", "expired", "all")]
    assert (whereabouts(kit, "zebra"), counts) == ([0, 0, 0], [0, 1, 2, 3])
    assert taikit("facts", "edit", "3", "--no-expires").out == "fact:3\n"
    assert whereabouts(kit, "zebra") == [1, 1, 1]


def test_the_author_is_the_caller(server, new_key):
    key = new_key(name="agent", role="editor")
    for path, body in [("facts", {"fact": "x"}), ("sessions", {"summary": "x"}), ("vision", {"text": "x"})]:
        assert server.post(f"/api/{path}", body | {"author": "boss"}, key).status == 422
        reply = server.post(f"/api/{path}", body, key)
        assert (reply.status, reply.json["data"]["author"]) == (201, "agent")
        assert server.get(f"/api/get/{reply.json['data']['typedId']}", key).json["data"]["author"] == "agent"
        deletes = [server.request("DELETE", f"/api/{path}/1", key=key).json["data"] for _ in range(2)]
        assert deletes == [{"deleted": True, "id": 1}, {"deleted": False, "id": 1}]
        assert server.get(f"/api/{path}/1", key).status == 404
    assert server.post("/api/recall", {"query": "x"}, key).json["data"] == []


def test_get_keeps_to_lanes_and_permissions(kit, server, new_key, ingest, remember):
    ingest({".env": "PORT=5432"}), remember("Port 5432 is Postgres")
    kit.call("roles.create", name="docs-only", permissions=["docs:read"])
    kit.call("roles.create", name="memory-only", permissions=["memory:read"], lanes=["private"])
    keys = [new_key(), new_key(lanes=["private"]), new_key(role="docs-only"), new_key(role="memory-only")]
    assert [server.get("/api/get/doc:infra/.env%23chunk0", key).status for key in keys] == [403, 200, 403, 403]
    assert [server.get("/api/get/fact:1", key).status for key in keys] == [200, 200, 403, 200]
    hit = server.post("/api/impact", {"subject": "5432", "sources": ["fact"]}, keys[2]).json["data"][0]
    assert (hit["citation"], hit["snippet"], hit["title"], hit["inScope"]) == ("fact:1", None, None, False)
    found = server.post("/api/recall", {"query": "5432", "scopes": ["private"]}, keys[3]).json
    assert found["meta"]["bySource"] == {"fact": 1, "session": 0, "vision": 0}


def test_every_kind_of_record_is_a_source_of_impact(kit, server, new_key, remember, ingest):
    remember("Postgres is on port 15432", detail="The proxy listens on -p5432, and again 5432", scope="project:a")
    remember("Not 54321")
    kit.call("sessions.add", summary="Opened 5432", project="b"), kit.call("vision.set", text="Close 5432\0for good")
    reply = server.post("/api/impact", {"subject": "5432", "scopes": ["ops"]}, new_key(lanes=["ops"])).json
    assert [(at["citation"], at["line"], at["kind"], at["inScope"], at["scope"]) for at in reply["data"]] == [
        (name, line, "record", True, "global") for name, line in (("fact:1", 2), ("session:1", 1), ("vision:1", 1))
    ]
    assert reply["meta"]["bySource"] == {"doc": 0, "fact": 1, "session": 1, "vision": 1}
    assert kit.call("impact", subject="5432", project="a")["meta"]["available"] == 2
    assert [kit.call("impact", subject="9999", sources=at)["meta"]["verdict"] for at in ([], ["fact"])] == [
        "uncertain",
        "clear",
    ]
    ingest({"a": "5432"})
    assert taikit("impact", "5432", "--source", "doc,session").lines == ["a:1:5432", "session:1:1:Opened 5432"]
    assert "1 fact, 1 session, 1 vision and 1 other file depend on it" in in_terminal("impact", "5432")


def test_sessions_are_filtered_and_shown_in_a_timeline(kit):
    for number in range(1, 10):
        kit.call(
            "sessions.add", summary=f"s{number}", project="ab"[number % 2], tags=["x_y", "Z"] if number > 7 else ["xzy"]
        )

    def ids(name, **fields):
        return [each["id"] for each in kit.call(f"sessions.{name}", **fields)["data"]]

    assert (ids("list", project="a", limit=2), ids("list", tags=["x_y", "Z"]), ids("list", tags=["z"])) == (
        [8, 6],
        [9, 8],
        [],
    )
    assert (ids("timeline", id=5, before=2, after=1), ids("timeline", id=1, after=0)) == ([3, 4, 5, 6], [1])
    assert ids("timeline", id="session:5", project="b") == [1, 3, 5, 7, 9]
    edited = kit.call("sessions.edit", id=9, project=None, details="walrus")["data"]
    assert (edited["summary"], edited["project"], kit.call("recall", query="walrus")["data"][0]["line"]) == (
        "s9",
        None,
        2,
    )


def test_a_scope_has_one_vision(kit):
    ids = [
        kit.call("vision.set", text=text, scope=scope)["data"]["id"]
        for text, scope in [("a", "global"), ("b", "agent:x"), ("c", "global")]
    ]
    assert (ids, kit.call("vision.get", id="global")["data"]["text"]) == ([1, 2, 1], "c")
    with pytest.raises(library.TaikitError, match="has a vision"):
        kit.call("vision.edit", id="vision:2", scope="global")


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ({"fact": " \n"}, "fact"),
        ({"fact": "x" * 10_001}, "fact"),
        ({"scope": "homelab"}, "scope"),
        ({"scope": "project:"}, "scope"),
        ({"importance": 2}, "importance"),
        ({"status": "superseded"}, "status"),
        ({"expiresAt": "2030-02-30"}, "expiresAt"),
        ({"expiresAt": "0001-01-01"}, "expiresAt"),
    ],
)
@pytest.mark.databases("sqlite")
def test_a_wrong_field_is_named(kit, fields, path):
    with pytest.raises(library.TaikitError) as caught:
        kit.call("facts.add", **{"fact": "x"} | fields)
    assert [each["path"] for each in caught.value.details["fields"]] == [path]


def test_text_comes_back_as_it_was_and_sends_no_control_codes(kit, remember):
    text = "zebra \0 \x1b[2J [bold] 迁移 😀"
    assert kit.call("facts.get", id=remember(text)["id"])["data"]["fact"] == text
    for words in (["get", "fact:1"], ["facts", "list"], ["recall", "zebra"], ["brief"]):
        shown = in_terminal(*words)
        assert ("\x1b[2J" in shown, "[bold]" in shown) == (False, True), words


def test_a_broken_record_index_is_found_and_mended(kit, db, remember):
    remember("zebra"), kit.call("sessions.add", summary="zebra"), kit.call("vision.set", text="zebra")
    db.run("DELETE FROM mention_index"), db.run("DELETE FROM fact_counts")
    assert "records-broken" in taikit("doctor").out
    assert kit.call("doctor.fix")["data"]["repaired"] == ["records-broken"]
    assert whereabouts(kit, "zebra") == [3, 3, 1]


def test_a_record_depends_on_the_machine_and_the_topic_that_it_is_about(kit, remember):
    (
        remember("Never power it off", scope="machine:db01", topicKey="pgbouncer"),
        remember("Mount /srv", scope="project:Shop"),
    )
    kit.call("sessions.add", summary="Installed cron", machine="db01", project="shop")
    assert [kit.call("impact", subject=each)["meta"]["available"] for each in ("db01", "pgbouncer", "shop")] == [
        2,
        1,
        0,
    ]
    assert kit.call("impact", subject="/srv", project="shop")["meta"]["verdict"] == "dependents"
    assert [kit.call("recall", query=each)["meta"]["available"] for each in ("db01", "shop")] == [2, 2]


@pytest.mark.parametrize("topic", [{}, {"topicKey": "freeze"}])
def test_saying_a_fact_again_to_pin_it_keeps_its_detail_and_expiry(kit, remember, topic):
    first = remember("A freeze is on", detail="ticket 12", expiresAt="30d", **topic)
    again = remember("A freeze is on", pinned=True, **topic)
    assert [again[name] for name in ("id", "detail", "expiresAt", "outcome")] == [
        1,
        "ticket 12",
        first["expiresAt"],
        "updated",
    ]
    with pytest.raises(library.TaikitError, match="fact:1 says that already"):
        kit.call("facts.edit", id=remember("Another")["id"], fact="A freeze is on")
