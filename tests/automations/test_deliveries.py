import hmac
import http.client
import json
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode, urlsplit

import pytest

from support.automations import add, runs, settled, shown, signed
from support.processes import taikit, wait_until
from taikit.core.errors import Invalid

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
SECRET = "It's a Secret to Everybody"


def digest(message, secret=SECRET):
    return hmac.new(secret.encode(), message, "sha256").hexdigest()


def event_of(kit, reply):
    assert reply.status == 202, reply.body
    [run_id] = reply.json.get("data", reply.json)["runs"]
    return shown(kit, run_id)["event"]


@pytest.fixture
def secret(kit):
    return add(kit, when={"webhook": "shop"}, name="shop")["webhookSecret"]


@pytest.mark.parametrize("body", ['{"a":"🎉 é"}', '\r\n {\t"a" :\n"\\ud83c\\udf89 \\u00e9"  }\n\n'])
def test_a_delivery_signed_by_the_standard_package_starts_one_run(kit, server, secret, body):
    headers = signed(secret, body.encode())
    headers["webhook-signature"] = f"v1,QUJD v1a,QUJD {headers['webhook-signature']}"
    assert event_of(kit, server.post("/api/webhooks/shop", body.encode(), headers=headers)) == {"a": "🎉 é"}
    again = server.post("/api/webhooks/shop", body.encode(), headers=headers)
    assert (again.status, again.json["data"]) == (202, {"runs": [], "duplicates": 1})
    assert [settled(kit, run["id"])["status"] for run in runs(kit)] == ["ok"]


def test_what_does_not_verify_is_401_is_audited_and_starts_nothing(kit, db, server, secret, admin):
    good, other = signed(secret, b"{}"), add(kit, when={"webhook": "other"})["webhookSecret"]
    wrong = [{}, signed(other, b"{}"), signed(secret, b"{ }"), signed(secret, b"{}", age=310)]
    wrong += [signed(secret, b"{}", age=-310), good | {"webhook-id": "another"}, {"x-api-key": admin}]
    wrong += [good | {name: odd} for name in list(good)[1:3] for odd in ("", "é", "v1,", "1e999", "nan", "v1,a,b")]
    assert {server.post("/api/webhooks/shop", b"{}", headers=headers).status for headers in wrong} == {401}
    assert {server.post(f"/api/webhooks/{name}", b"{}", headers=good).status for name in ("none", "SHOP")} == {401}
    wait_until(lambda: db.rows("SELECT 1 FROM audit WHERE operation = 'webhooks.receive' AND outcome <> 'ok'"))
    assert runs(kit) == []
    assert server.post("/api/webhooks/shop", b"{}", headers=signed(secret, b"{}", age=290)).status == 202


def test_a_body_over_the_cap_or_malformed_is_refused(kit, server, secret):
    for body, status in ((b'"%s"' % (b"x" * 2**20), 413), (b"{", 400), (b"[" * 5000, 400)):
        assert server.post("/api/webhooks/shop", body, headers=signed(secret, body)).status == status
    assert runs(kit) == []


def test_each_record_is_verified_by_its_own_secret(kit, server, secret):
    add(kit, when={"webhook": "shop"})
    server.post("/api/webhooks/shop", b"{}", headers=signed(secret, b"{}"))
    assert [run["name"] for run in runs(kit)] == ["shop"]


def test_a_secret_is_shown_once_and_stored_encrypted(kit, db, server, secret):
    later = [kit.call("automations.list"), kit.call("automations.edit", id="shop", description="new")]
    later += [db.rows(f"SELECT * FROM {table}") for table in ("automations", "audit")]
    assert secret[6:] not in str(later)
    renewed = kit.call("automations.edit", id="shop", new_secret=True)["data"]["webhookSecret"]
    replies = [server.post("/api/webhooks/shop", b"{}", headers=signed(each, b"{}")) for each in (secret, renewed)]
    assert [reply.status for reply in replies] == [401, 202]
    for malformed in ("whsec_", "whsec_not base64!", "whsec_QUJD"):
        with pytest.raises(Invalid, match="webhookSecret"):
            add(kit, when={"webhook": "shop"}, webhook_secret=malformed)


def test_githubs_deliveries_as_json_and_as_a_form(kit, server):
    add(kit, when={"webhook": "github", "condition": '.trigger.type == "push"'}, webhook_secret=SECRET)

    def deliver(body, delivery, kind="push", **headers):
        headers = {"X-Hub-Signature-256": f"sha256={digest(body)}", "X-GitHub-Delivery": delivery} | headers
        return server.post("/api/webhooks/github", body, headers=headers | {"X-GitHub-Event": kind})

    form = urlencode({"payload": json.dumps({"ref": "a b+🎉"})}).encode()
    assert event_of(kit, deliver(b'{"ref": "main"}', "1")) == {"ref": "main"}
    assert event_of(kit, deliver(form, "2", **FORM)) == {"ref": "a b+🎉"}
    assert [deliver(b"{}", "1").json["data"]["runs"], deliver(b"{}", "3", "ping").json["data"]["runs"]] == [[], []]
    assert deliver(b"{}", "4", **{"X-Hub-Signature-256": f"sha256={digest(b'{}', 'another')}"}).status == 401
    # The example in GitHub's documentation: it verifies, and is then no JSON.
    theirs = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert deliver(b"Hello, World!", "5", **{"X-Hub-Signature-256": theirs}).status == 400


def test_stripes_deliveries(kit, server):
    add(kit, when={"webhook": "pay", "scheme": "stripe"}, webhook_secret=SECRET)

    def deliver(body, age=0, version="v1"):
        at = int(time.time()) - age
        header = f"t={at},v1=00,{version}={digest(b'%d.%s' % (at, body))}"
        return server.post("/api/webhooks/pay", body, headers={"Stripe-Signature": header})

    assert event_of(kit, deliver(b'{"id": "evt_1"}')) == {"id": "evt_1"}
    assert deliver(b'{"id": "evt_1", "pending_webhooks": 1}', 5).json["data"]["duplicates"] == 1
    assert [deliver(b"{}", 310).status, deliver(b"{}", version="v0").status] == [401, 401]


@pytest.mark.long
def test_a_burst_with_repeats_gives_one_run_for_each_id(kit, db, serve):
    step = {"id": "a", "tool": "brief", "if": "false"}
    secret = add(kit, step, when={"webhook": "shop"}, overlap="allow")["webhookSecret"]
    server, ids = serve(TAIKIT_ACCESS_LOG="false"), [f"msg_{at % 4000}" for at in range(5000)]
    # Sorted in part, so that many a repeat races with its original.
    ids = sorted(ids[:500] + ids[4000:4500]) + random.Random(8).sample(ids[500:4000] + ids[4500:], 4000)

    def send(share):
        connection, statuses = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60), []
        for each in share:
            connection.request("POST", "/api/webhooks/shop", b"{}", signed(secret, b"{}", each))
            statuses.append((reply := connection.getresponse()).status)
            reply.read()
        connection.close()
        return statuses

    with ThreadPoolExecutor(8) as pool:
        assert Counter(at for each in pool.map(send, [ids[at::8] for at in range(8)]) for at in each) == {202: 5000}
    # What was acknowledged is on disk.
    server.kill()
    assert sorted(run["trigger"]["deliveryId"] for run in runs(kit)) == sorted(set(ids))


@pytest.mark.parametrize(
    ("body", "headers", "event"),
    [
        (b"[1, null]", {}, [1, None]),
        (b"null", {"Content-Type": "application/json"}, None),
        (b'"\\u0000"', {"Content-Type": "text/plain"}, "\0"),
        (b'{"a": 1}', FORM, {"a": 1}),
        (b"a=1&b=%C3%A9+x&a=2", FORM, {"a": ["1", "2"], "b": "é x"}),
        (
            b'--x\r\nContent-Disposition: form-data; name="a"\r\n\r\n\xc3\xa9\r\n--x--\r\n',
            {"Content-Type": "multipart/form-data; boundary=x"},
            {"a": "é"},
        ),
        (b"", {}, {}),
    ],
)
def test_a_topic_and_a_link_take_any_json_value_or_a_form(kit, server, admin, body, headers, event):
    add(kit)
    link = urlsplit(kit.call("triggers.create", topic="go")["data"]["url"]).path
    replies = [
        server.post("/universal_webhook/go", body, admin, headers=headers),
        server.post(link, body, headers=headers),
    ]
    assert [event_of(kit, reply) for reply in replies] == [event, event]
    assert [(reply.json["status"], reply.json.get("topic")) for reply in replies] == [
        ("accepted", "go"),
        ("accepted", None),
    ]


def test_a_topic_needs_a_key_or_a_signature_unless_it_is_public(kit, server, new_key):
    def fired(topic="go", key=None, **headers):
        reply = server.post(f"/universal_webhook/{topic}", b"{}", key, headers=headers)
        assert reply.json["status"] == ("accepted" if reply.status == 202 else "rejected")
        return [shown(kit, each)["name"] for each in reply.json["runs"]] if reply.status == 202 else reply.status

    add(kit, name="closed")
    secret = kit.call("hooks.add", topic="go", tool="brief", name="signed", signed=True)["data"]["webhookSecret"]
    assert [fired(), fired(key="wrong"), fired(key=new_key()), fired("none"), fired("Go")] == [401, 401, 403, 401, 400]
    assert fired(**signed(secret, b"{}")) == ["signed"]
    add(kit, name="open", when={"topic": "go", "public": True})
    assert (fired(), fired(key=new_key(role="editor"))) == (["open"], ["closed", "signed", "open"])
    assert [fired(**{"Idempotency-Key": "1"}) for _ in range(2)] == [["open"], []]


def test_a_link_is_hashed_expires_and_is_revoked(kit, db, server, agent):
    add(kit)
    made = [agent.call("triggers.create", topic="go", ttl=ttl)["data"] for ttl in ("1s", "1d", "1d")]
    expired, revoked, orphaned = (urlsplit(each["url"]).path for each in made)
    assert (server.post(revoked, b"").status, server.get(revoked).status) == (202, 405)
    assert revoked[-20:] not in str([db.rows("SELECT * FROM tokens"), agent.call("triggers.list"), server.log])
    agent.call("triggers.revoke", id=made[1]["id"])
    wait_until(lambda: len(agent.call("triggers.list")["data"]) == 1, pause=0.1)
    refusals = [server.post(path, b"") for path in (expired, revoked, "/trigger/unknown")]
    kit.call("keys.revoke", id="agent")
    refusals.append(server.post(orphaned, b""))
    assert len({(reply.status, reply.body) for reply in refusals}) == 1
    assert (refusals[0].status, len(runs(kit))) == (404, 1)


def test_a_hook_passes_the_events_fields_to_its_tool(kit):
    assert taikit("hooks", "add", "learned", "facts_add", "--condition", ".event.sure").status == 0
    for event in ({"fact": "Port 80 is free", "sure": True}, {"fact": "Maybe", "sure": False}):
        assert taikit("emit", "learned", "--event", json.dumps(event)).status == 0
    assert [each["fact"] for each in kit.call("facts.list")["data"]] == ["Port 80 is free"]
    # A condition that fails is no silent no.
    [run_id] = kit.call("emit", topic="learned", event=[1])["data"]["runs"]
    assert "when.condition" in shown(kit, run_id)["error"]


def test_a_webhook_that_comes_while_disarmed_is_kept(kit, server, secret):
    kit.call("automations.disable", id="shop")
    assert server.post("/api/webhooks/shop", b"[1]", headers=signed(secret, b"[1]")).json["data"]["runs"] == []
    assert [(run["status"], shown(kit, run["id"])["event"]) for run in runs(kit)] == [("missed", [1])]


def test_a_signed_topic_outlasts_an_edit_and_anothers_use_of_its_id(kit, server, agent):
    saved = kit.call("hooks.add", topic="go", tool="brief", signed=True)["data"]
    kit.call("automations.edit", id=saved["id"], when={"topic": "go", "condition": "true"})
    agent.call("emit", topic="go", id="m1")
    assert saved["url"] == f"{server.url}/universal_webhook/go"
    assert (
        event_of(kit, server.post("/universal_webhook/go", b"7", headers=signed(saved["webhookSecret"], b"7", "m1")))
        == 7
    )
