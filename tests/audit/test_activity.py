import json
import subprocess
import time
from datetime import datetime

import pytest
from prometheus_client.parser import text_string_to_metric_families

from support.machine import reserved_port
from support.processes import TAIKIT, taikit


def test_a_caller_sees_its_own_events_and_an_admin_everyones(server, admin, new_key):
    mine, theirs = new_key(name="mine", role="editor"), new_key(name="theirs")
    server.post("/api/docs/upload", {"machine": "nas", "path": "/etc"}, mine)
    server.get("/api/auth/roles", theirs)

    def seen(key, query=""):
        reply = server.get(f"/api/activity{query}", key).json
        counted = server.get(f"/api/activity/counts{query}", key).json["data"]
        assert reply["meta"]["available"] == len(reply["data"]) == counted["total"]
        return [(each["principal"], each["operation"], each["target"], each["outcome"]) for each in reply["data"]]

    assert seen(mine) == seen(admin, "?principal=mine") == [("mine", "docs.upload", "etc", "ok")]
    assert seen(theirs) == seen(admin, "?outcome=forbidden") == [("theirs", "roles.list", None, "forbidden")]
    assert seen(mine, "?principal=theirs") == seen(mine, "?operation=keys.create") == []
    assert [event[0] for event in seen(admin)] == ["theirs", "mine", "operator", "operator", "operator"]
    event = server.get("/api/activity", mine).json["data"][0]
    assert (event["key"], event["credential"], event["door"]) == (
        server.get("/api/auth/me", mine).json["data"]["key"],
        "key",
        "http",
    )


def test_pages_go_back_in_time_and_after_goes_forward(kit, db, new_key):
    [new_key() for _ in range(5)]
    first = kit.call("activity", limit=2)
    new_key()
    second = kit.call("activity", limit=2, cursor=first["meta"]["cursor"])
    assert [each["id"] for each in first["data"] + second["data"]] == ["evt_5", "evt_4", "evt_3", "evt_2"]
    assert [each["id"] for each in kit.call("activity", after="evt_4")["data"]] == ["evt_5", "evt_6"]
    db.run("UPDATE audit SET at = at - 7200 WHERE id < 6")
    assert kit.call("activity", since="1h")["meta"]["available"] == 1


def test_counts_fall_into_round_buckets_by_outcome(kit, db):
    def counted(**filters):
        data = kit.call("activity-counts", **filters)["data"]
        assert all(data["start"] <= each["at"] < data["end"] for each in data["counts"])
        rows = [(datetime.fromisoformat(at["at"]).timestamp(), at["outcome"], at["count"]) for at in data["counts"]]
        return data["bucketSeconds"], rows

    assert counted() == (60, [])
    hour = (time.time() // 3600 - 40) * 3600
    for at, outcome in (hour - 0.25, "ok"), (hour, "ok"), (hour + 3599.75, "ok"), (hour + 9, "forbidden"):
        db.insert("audit", {"at": at, "door": "http", "operation": "facts.add", "outcome": outcome})
    assert counted() == counted(since="2d") == (3600, [(hour - 3600, "ok", 1), (hour, "forbidden", 1), (hour, "ok", 2)])
    assert counted(outcome="forbidden", buckets=3) == (86_400, [(hour // 86_400 * 86_400, "forbidden", 1)])
    assert counted(since="1d") == (1800, [])
    assert counted(since="9999999y", buckets=2)[1] == [(0, "forbidden", 1), (0, "ok", 3)]


@pytest.fixture
def port():
    with reserved_port() as reserved:
        yield str(reserved)


def test_follow_prints_each_event_once_across_a_restart_and_ends_with_its_reader(kit, serve, port, admin, monkeypatch):
    server = serve("--port", port)
    monkeypatch.setenv("TAIKIT_API_KEY", admin)
    command = [TAIKIT, "activity", "--follow", "--json", "--url", server.url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as follower:
        try:
            assert json.loads(follower.stdout.readline())["data"]["operation"] == "keys.create"
            server.stop()
            assert follower.stderr.readline().startswith("waiting:")
            [kit.call("roles.create", name=f"r{number}") for number in range(15)]
            serve("--port", port)
            targets = [json.loads(follower.stdout.readline())["data"]["target"] for _ in range(15)]
            assert targets == [f"r{number}" for number in range(15)]
            follower.stdout.close()
            assert follower.wait(30) == 0
        finally:
            follower.kill()


def test_no_secret_reaches_the_database_or_the_log(kit, db, server, home):
    first = server.post("/api/setup", {"token": server.setup_token}).json["data"]["key"]
    link = server.post("/api/auth/invitations", {"name": "guest"}, first).json["data"]["token"]
    claimed = server.post("/api/login/claim", {"token": link}).json["data"]["key"]
    token = server.post("/api/auth/tokens", {"subject": "u"}, first).json["data"]["token"]
    cookie = server.post("/api/login", {"key": first}, headers={"Content-Type": "application/json"}).headers[
        "Set-Cookie"
    ]
    taikit("config", "set", "admin_token", stdin=b"a-secret-of-the-operator")
    stored = repr([db.rows(f"SELECT * FROM {table}") for table in ("audit", "tokens", "keys", "servers", "reloads")])
    for secret in (first, link, claimed, token, cookie.split(";")[0].split("=")[1], "a-secret-of-the-operator"):
        assert secret not in stored + server.log
    assert server.setup_token not in stored


def test_metrics_parse_and_count_what_happened(server, admin, new_key, ingest):
    ingest({"a": "x"})
    viewer = new_key()
    [server.get("/api/docs", viewer) for _ in range(3)]
    assert server.get("/api/metrics", viewer).status == 403
    reply = server.get("/api/metrics", admin)
    samples = {
        (sample.name, *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(reply.body.decode())
        for sample in family.samples
    }
    assert reply.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    assert samples["taikit_calls_total", "docs.list", "ok"] == 3
    assert samples["taikit_call_duration_seconds_bucket", "+Inf", "docs.list"] == 3
    assert samples["taikit_calls_total", "forbidden", "metrics"] == 1
    assert [samples[f"taikit_{name}",] for name in ("keys", "docs", "servers", "reloading")] == [2, 1, 1, 0]
