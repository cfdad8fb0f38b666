import hashlib

import pytest

import taikit as library
from support.apps import RESTART, TABLE, create, jq, opened, stack, text
from taikit import TaikitError
from taikit.core.errors import Conflict, Forbidden, NotFound

on_sqlite = pytest.mark.databases("sqlite")

NEEDS = {
    "viewer": {
        **{name: {} for name in ("show", "open", "history", "ship-diff", "export", "shares", "fork")},
        **{name: {"slot": "top"} for name in ("place", "unplace")},
        "call": {"ref": "box_list"},
    },
    "editor": {
        "save": {"name": "Boxes", "view": TABLE, "queries": {"all": {"tool": "box_list"}}},
        "restore": {"version": 1},
    },
    "owner": {
        "share": {"principal": "role:viewer", "level": "viewer"},
        "unshare": {"principal": "role:viewer"},
        "delete": {},
    },
}


def status_of(session, name, /, **data):
    try:
        session.call(f"apps.{name}", **data)
    except TaikitError as error:
        return error.status
    return 200


def test_each_level_reaches_exactly_its_operations_and_no_access_is_not_found(boxes, person):
    owner, other = person("owner"), person("other")
    app = create(owner)
    for rank, level in enumerate([None, *NEEDS]):
        if level:
            owner.call("apps.share", id=app["id"], principal="other", level=level)
        assert [each["level"] for each in other.call("apps.list")["data"] if each["id"] == app["id"]] == [level] * bool(
            level
        )
        for needed, calls in enumerate(NEEDS.values(), 1):
            statuses = {status_of(other, name, id=app["id"], **data) for name, data in calls.items()}
            assert statuses == {404 if level is None else 200 if rank >= needed else 403}, (level, calls)


@on_sqlite
def test_queries_and_calls_have_the_viewers_rights_and_only_the_declared_tools(kit, boxes, person):
    app = create(kit)
    kit.call("apps.share", id=app["id"], principal="role:viewer", level="viewer")
    viewer, narrow = person("viewer", "viewer"), person("narrow", "viewer", tools=["box_show"])
    held = person("held", "viewer", condition='.operation != "tools.call"')
    assert [opened(each, app)["view"]["type"] for each in (viewer, narrow, held)] == ["table", "problem", "problem"]
    assert (
        viewer.call("apps.call", id=app["id"], ref="box_restart", args={"name": "web"})["data"]["status"] == "blocked"
    )
    with pytest.raises(Forbidden, match="does not declare"):
        kit.call("apps.call", id=app["id"], ref="box_show", args={"name": "web"})
    assert len(boxes.calls) == 1


@on_sqlite
def test_a_write_that_is_neither_asked_about_nor_in_sight_is_marked_for_confirming(kit, box):
    button = {"type": "button", "label": "Refresh", "tool": "facts_add", "args": {"fact": jq('"x"')}}
    form = {"type": "form", "label": "Go", "tool": "facts_add", "fields": [{"name": "fact"}]}
    deleting = form | {"tool": "facts_delete", "fields": [{"name": "id"}]}
    filled = form | {"fields": [{"name": "fact", "value": jq('"x"')}]}
    app = create(kit, stack(button, deleting, filled, form, RESTART), {})
    assert ["confirm" in each for each in opened(kit, app)["view"]["children"]] == [True, True, True, False, False]


def test_a_share_with_a_role_does_not_reach_the_tokens_that_it_mints_or_outlast_it(kit, server, new_key):
    kit.call("roles.create", name="host", permissions=["apps:read", "tokens:write"])
    kit.call("roles.create", name="user", permissions=["apps:read"])
    app, host = create(kit, text("x"), {}), library.connect(server.url, new_key(role="host"))
    user = library.connect(server.url, host.call("tokens.create", subject="u", role="user")["data"]["token"])
    kit.call("apps.share", id=app["id"], principal="role:host", level="viewer")
    assert [status_of(each, "open", id=app["id"]) for each in (host, user)] == [200, 404]
    kit.call("apps.share", id=app["id"], principal="role:user", level="viewer")
    assert status_of(user, "open", id=app["id"]) == 200
    with pytest.raises(Conflict, match=app["id"]):
        kit.call("roles.delete", name="user")
    kit.call("roles.delete", name="user", force=True)
    kit.call("roles.create", name="user", permissions=["apps:read"])
    assert status_of(user, "open", id=app["id"]) == 404


@on_sqlite
def test_an_app_outlives_its_owner_and_still_counts_as_a_dependent(kit, box, person):
    app = create(person("owner"))
    kit.call("principals.delete", id="owner", force=True)
    assert (opened(kit, app)["kind"], kit.call("tools.impact", tools=["box_list"])["data"][0]["apps"]) == ("ready", 1)


def test_a_slot_holds_one_app_for_each_principal(kit, person):
    one, other = person("one"), person("other", "viewer")
    first, second = (create(one, text(name), {}, name) for name in ("First", "Second"))
    one.call("apps.share", id=first["id"], principal="other", level="viewer")
    assert [one.call("apps.place", id=app["id"], slot="top")["data"] for app in (first, first, second)] == [
        {},
        {},
        {"evicted": first["id"]},
    ]
    other.call("apps.place", id=first["id"], slot="top")
    assert one.call("apps.unplace", id=first["id"], slot="top")["data"] == {}

    def titles(slots):
        return [[at["title"] for at in each.call("apps.placements", slots=slots)["data"]] for each in (one, other)]

    assert (titles("side,top"), titles("side")) == ([["Second"], ["First"]], [[], []])
    one.call("apps.unshare", id=first["id"], principal="other")
    one.call("apps.delete", id=second["id"])
    assert titles("top") == [[], []]
    with pytest.raises(NotFound):
        other.call("apps.place", id=first["id"], slot="top")


def test_slots_are_each_principals_own_and_fade_after_thirty_days(kit, db, agent):
    for label in ("Top", "The top"):
        agent.call("slots.report", slots=[{"id": "top", "label": label}, {"id": "side", "label": "Side"}])
    db.run("UPDATE slots SET seen_at = seen_at - 31 * 86400 WHERE slot = 'side'")
    assert ([each["label"] for each in agent.call("slots.list")["data"]], kit.call("slots.list")["data"]) == (
        ["The top"],
        [],
    )


@on_sqlite
def test_the_bundle_is_sealed_at_its_own_hash(kit, boxes, server, admin, new_key):
    app = create(kit, name="</title><script>x</script>")
    sealed = opened(kit, app)["bundle"]
    path = f"/api/apps/{app['id']}/bundle/{sealed}"
    reply = server.get(path, admin)
    assert (hashlib.sha256(reply.body).hexdigest(), reply.body.count(b"<script>")) == (sealed, 1)
    policy = dict(each.partition(" ")[::2] for each in reply.headers["Content-Security-Policy"].split("; "))
    assert (policy["default-src"], policy["sandbox"]) == ("'none'", "allow-scripts allow-forms")
    assert [policy[name][:8] for name in ("script-src", "style-src")] == ["'sha256-"] * 2
    assert reply.headers["Cache-Control"] == "private, max-age=31536000, immutable"
    assert [server.get(path, key).status for key in (None, new_key())] == [401, 404]
    kit.call("apps.save", id=app["id"], name="B", view=text("x"))
    assert server.get(path, admin).status == 404


def test_apps_come_through_an_export_of_the_home(kit, boxes, person, tmp_path, new_database, database, monkeypatch):
    owner = person("owner")
    kit.call("apps.baselines.set", component="card", view=TABLE, queries={"all": {"tool": "box_list"}}, review=True)
    app = owner.call("apps.seed", component="card", slot="top")["data"]
    owner.call("apps.share", id=app["id"], principal="role:viewer", level="viewer")
    kit.call("apps.approve-review", id=app["id"], version_hash=app["versionHash"])
    kit.call("export", path=tmp_path / "all.jsonl")
    monkeypatch.setenv("TAIKIT_DATABASE_URL", new_database(database))
    with library.open(tmp_path / "other") as other:
        create(other, text("x"), {})
        for _ in range(2):
            other.call("import", path=tmp_path / "all.jsonl")
        for name in ("show", "open", "history", "shares"):
            assert other.call(f"apps.{name}", id=app["id"]) == kit.call(f"apps.{name}", id=app["id"])
        assert other.call("tools.impact", tools=["box_list"]) == kit.call("tools.impact", tools=["box_list"])
