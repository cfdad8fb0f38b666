import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import taikit as library
from support.apps import ALL, create, jq, opened, saying, text
from support.model import Refusal
from taikit.core.errors import Conflict, Forbidden, NotFound, Upstream

on_sqlite = pytest.mark.databases("sqlite")


def baseline(kit, words="base", **more):
    return kit.call("apps.baselines.set", component="card", view=text(words), **more)["data"]


def seed(session, **more):
    return session.call("apps.seed", component="card", **more)["data"]


def save(session, app, words):
    return session.call("apps.save", id=app["id"], name="card", view=text(words))["data"]


def test_each_user_has_one_remix_of_a_component(kit, person):
    baseline(kit)
    one, other = person("one"), person("other")
    with ThreadPoolExecutor() as pool:
        ids = {app["id"] for app in pool.map(lambda _: seed(one, slot="top"), range(6))}
    assert (len(ids), seed(other)["id"] in ids) == (1, False)
    assert [each["app"] for each in one.call("apps.placements")["data"]] == list(ids)
    with pytest.raises(Conflict, match="relied on"):
        kit.call("apps.baselines.delete", component="card")


@on_sqlite
def test_reseeding_replays_the_instructions_and_lists_those_that_fail(model, kit):
    baseline(kit)
    model.will(saying("red"), saying("red and big"))
    app = seed(kit, instruction="Make it red")
    assert "base" in model.heard
    kit.call("apps.edit", id=app["id"], instruction="Make it big")
    newer = baseline(kit, "newer")
    model.will(Refusal(400))
    with pytest.raises(Upstream, match="as it was"):
        kit.call("apps.reseed", id=app["id"])
    model.will(*["no"] * 4, saying("newer and big"))
    result = kit.call("apps.reseed", id=app["id"])["data"]
    assert ([each["instruction"] for each in result["failed"]], "newer" in model.heard) == (["Make it red"], True)
    assert result["app"]["seed"] == {
        "component": "card",
        "baseline": newer["hash"],
        "instructions": ["Make it red", "Make it big"],
        "props": {},
    }
    assert opened(kit, app)["view"]["text"] == "newer and big"
    assert kit.call("apps.restore", id=app["id"], version=1)["data"]["seed"]["instructions"] == ["Make it red"]


@on_sqlite
def test_reseeding_says_that_a_saved_document_cannot_be_replayed(kit):
    baseline(kit)
    app = seed(kit)
    save(kit, app, "mine")
    assert "history" in kit.call("apps.reseed", id=app["id"])["data"]["failed"][0]["reason"]


def test_props_keep_declared_keys_and_make_no_version(kit, box):
    query = {"one": {"tool": "box_show", "args": {"name": jq("$props.name")}}}
    baseline(kit, jq("[$one.did, $props]"), queries=query, props={"name": "web", "size": 1})
    app = seed(kit)
    assert kit.call("apps.props", id=app["id"], props={"name": "db", "token": "x"})["data"]["props"] == {
        "name": "db",
        "size": 1,
    }
    surface = opened(kit, app)
    assert (json.loads(surface["view"]["text"]), surface["version"]) == (
        ["GET /v1/containers/db", {"name": "db", "size": 1}],
        1,
    )
    baseline(kit, props={"name": "other", "size": 2})
    assert kit.call("apps.show", id=app["id"])["data"]["seed"]["props"] == {"name": "db", "size": 2}
    with pytest.raises(Conflict, match="no remix"):
        kit.call("apps.props", id=create(kit)["id"], props={})


def test_a_reviewed_remix_serves_only_the_hash_that_was_approved(kit, boxes, person):
    kit.call("roles.create", name="reviewer", permissions=["apps:read", "apps:review", "apps:write"])
    author, reviewer, watcher = person("author"), person("reviewer", "reviewer"), person("watcher", "viewer")
    baseline(kit, review=True)
    app = save(author, seed(author), "one")
    author.call("apps.share", id=app["id"], principal="watcher", level="viewer")
    assert (opened(author, app, pending=True)["kind"], author.call("apps.review-queue")["data"]) == ("pending", [])
    assert watcher.call("apps.show", id=app["id"])["data"]["view"] is None
    [waiting] = reviewer.call("apps.review-queue")["data"]
    diff = reviewer.call("apps.ship-diff", id=app["id"])["data"]
    assert (diff["versionHash"], diff["against"]) == (waiting["versionHash"], "baseline")
    assert [line for line in diff["diff"].split("\n")[2:] if line[0] in "+-"] == [
        '-    "text": "base"',
        '+    "text": "one"',
    ]
    two = save(author, app, "two")
    with pytest.raises(Conflict, match="ship-diff"):
        reviewer.call("apps.approve-review", id=app["id"], version_hash=diff["versionHash"])
    reviewer.call("apps.approve-review", id=app["id"], version_hash=two["versionHash"])
    author.call("apps.save", id=app["id"], name="draft", queries=ALL, view=text("three"))
    diff = reviewer.call("apps.ship-diff", id=app["id"])["data"]
    assert (diff["againstHash"], diff["newTools"]) == (two["versionHash"], ["box_list"])
    with pytest.raises(Forbidden, match="does not declare"):
        author.call("apps.call", id=app["id"], ref="box_list")
    reviewer.call("apps.reject-review", id=app["id"], note="Too much")
    shown = author.call("apps.show", id=app["id"])["data"]
    assert (shown["view"], shown["review"]) == (text("three"), {"state": "rejected", "serving": 3, "note": "Too much"})
    assert (opened(author, app)["view"]["text"], reviewer.call("apps.review-queue")["data"]) == ("two", [])
    watched = watcher.call("apps.show", id="card")["data"]
    assert (watched["view"], watched["review"]["note"]) == (text("two"), None)
    for name in ("history", "ship-diff"):
        with pytest.raises(Forbidden):
            watcher.call(f"apps.{name}", id=app["id"])
    assert opened(author, author.call("apps.fork", id=app["id"])["data"], pending=True)["kind"] == "pending"
    own = seed(reviewer)
    with pytest.raises(Forbidden, match="own work"):
        reviewer.call("apps.approve-review", id=own["id"], version_hash=own["versionHash"])
    with pytest.raises(NotFound):
        reviewer.call("apps.show", id=create(author)["id"])


@on_sqlite
def test_marking_a_baseline_for_review_holds_its_remixes_and_outlasts_it(kit):
    baseline(kit)
    app = seed(kit)
    baseline(kit, review=True)
    assert baseline(kit, "newer")["review"] is True
    kit.call("apps.baselines.delete", component="card", force=True)
    assert opened(kit, app, pending=True)["reason"] == "it waits for a reviewer"


@on_sqlite
def test_the_development_route_approves_under_dev_alone(kit, serve, new_key):
    baseline(kit, review=True)
    key, plain, dev = new_key(role="editor"), serve(), serve("--dev")
    app = seed(library.connect(dev.url, key))
    visitor = kit.call("tokens.create", ephemeral=True, role="editor")["data"]["token"]
    tries = [(plain, key), (dev, visitor), (dev, new_key(role="editor")), (dev, key)]
    replies = [server.post("/api/dev/inclient-approval", {"appId": app["id"]}, who) for server, who in tries]
    assert [reply.status for reply in replies] == [404, 401, 404, 200]
    assert (replies[-1].json["data"]["approvedBy"], opened(kit, app)["kind"]) == ("local-dev", "ready")
