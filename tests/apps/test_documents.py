import io
import json
import random
import threading
import zipfile

import pytest

from support.apps import ALL, RESTART, TABLE, create, jq, listing, opened, stack, text
from support.processes import in_terminal, taikit, without_colour
from taikit import TaikitError
from taikit.core.errors import Conflict, Invalid, NotFound, TooLarge

on_sqlite = pytest.mark.databases("sqlite")

COLUMNS = [
    {"label": "Name", "value": jq(".name")},
    {"label": "State", "value": jq(".state"), "tone": jq('{running: "good"}[.state]')},
]
WHOLE_KIT = stack(
    {"type": "card", "title": "Now", "children": [{"type": "stat", "label": "All", "value": jq("$all | length")}]},
    {"type": "badge", "text": jq("$all[0].state"), "tone": "good"},
    {"type": "markdown", "text": jq('"**\\($all[0].name)** <b>"')},
    text("never") | {"if": jq("$all == []")},
    {
        "type": "tabs",
        "tabs": [
            {
                "label": "List",
                "children": [TABLE | {"columns": COLUMNS, "buttons": [RESTART | {"if": jq(".size > 3")}]}],
            },
            {
                "label": "Sizes",
                "children": [
                    {"type": kind, "rows": jq("$all[]"), "x": jq(".name"), "y": jq(".size")} for kind in ("bar", "line")
                ],
            },
        ],
    },
    {
        "type": "form",
        "label": "Go",
        "tool": "box_restart",
        "fields": [{"name": "name", "kind": "select", "options": jq("$all | map(.name)")}],
    },
)


def nested(depth, leaf):
    return leaf if depth == 0 else stack(nested(depth - 1, leaf))


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_every_node_of_the_kit_is_worked_out(kit, boxes):
    card, badge, markdown, tabs, form = opened(kit, create(kit, WHOLE_KIT))["view"]["children"]
    assert card == {"type": "card", "label": "Now", "children": [{"type": "stat", "label": "All", "text": "2"}]}
    assert badge == {"type": "badge", "text": "running", "tone": "good"}
    assert markdown["html"] == "<p><strong>web</strong> &lt;b&gt;</p>\n"
    [table], [bar, line] = (tab["children"] for tab in tabs["children"])
    assert [[cell.get("text"), cell.get("tone")] for cell in table["children"][1]["children"][:2]] == [
        ["db", None],
        ["exited", "neutral"],
    ]
    buttons = [row["children"][2].get("children") for row in table["children"]]
    assert buttons == [None, [{"type": "button", "label": "Restart", "tool": "box_restart", "args": {"name": "db"}}]]
    assert (bar["labels"], bar["values"], line["values"]) == (["web", "db"], [3, 5], [3, 5])
    assert form["fields"] == [{"name": "name", "kind": "select", "options": ["web", "db"]}]
    assert len(boxes.calls) == 1


@on_sqlite
def test_what_reads_a_failed_query_says_so_and_is_never_a_zero(kit, box):
    box.answer = lambda seen: (500, {}, {}) if seen.target == "/v1/containers" else (200, {"name": "web"}, {})
    count = {"type": "stat", "label": "All", "value": jq("$all | length")}
    view = stack(count, text(jq("$one.name")), text(jq("$one.name + 1")), text("x") | {"if": jq("$all")})
    app = create(kit, view, ALL | {"one": {"tool": "box_show", "args": {"name": "web"}}})
    surface = opened(kit, app)
    assert [(each["type"], each["text"][:21]) for each in surface["view"]["children"]] == [
        ("problem", "all: box answered 500"),
        ("text", "web"),
        ("problem", "a text failed: string"),
        ("problem", "all: box answered 500"),
    ]
    assert (list(surface["failures"]), taikit("apps", "open", "Boxes").status) == (["all"], 3)


@on_sqlite
def test_queries_run_side_by_side(kit, box):
    meeting = threading.Barrier(4)
    box.answer = lambda seen: (200, meeting.wait(30), {})
    queries = {f"q{number}": {"tool": "box_show", "args": {"name": str(number)}} for number in range(4)}
    assert opened(kit, create(kit, text(jq("[$q0, $q1, $q2, $q3] | sort")), queries))["view"]["text"] == "[0,1,2,3]"


@on_sqlite
def test_a_query_whose_tool_has_come_to_write_is_not_run(kit, boxes):
    app = create(kit)
    kit.call("tools.edit", name="box_list", risk="write")
    kit.call("rules.add", action="allow", tools=["box_list"])
    assert (opened(kit, app)["failures"]["all"]["status"], boxes.calls) == ("blocked", [])


@on_sqlite
def test_a_runaway_expression_and_a_long_list_are_bounded(kit):
    assert "ran for more than" in opened(kit, create(kit, text(jq("last(repeat(1))")), {}))["view"]["text"]
    table = opened(kit, create(kit, TABLE | {"rows": jq("range(1234) | {name: .}"), "buttons": []}, {}))["view"]
    assert (len(table["children"]), table["note"]) == (500, "The first 500 of 1,234.")


@on_sqlite
def test_a_literal_comes_out_as_it_went_in(kit, box):
    chance = random.Random(7)
    pieces = ['"', "\\", "\\(", "$all", ")", "#", "\n", "\u2028", "😀", "\x00", "\x7f", "jq", "{", " ", "-"]

    def value(depth):
        words = "".join(chance.choices(pieces, k=chance.randrange(6)))
        plain = [words, words, None, True, -1.5, 2**63 - 1, -(2**63) + 1, 1e300]
        inner = [[value(depth - 1)], {words + "k": value(depth - 1)}] if depth else []
        return chance.choice(plain + inner)

    wanted = [{"name": jq("1"), "body": value(3)} for _ in range(150)]
    app = create(kit, stack(*(RESTART | {"args": each} for each in wanted)), {})
    assert [each["args"] for each in opened(kit, app)["view"]["children"]] == [each | {"name": 1} for each in wanted]


@on_sqlite
def test_a_save_that_is_not_valid_names_its_field_and_leaves_the_last_version_serving(kit, boxes, server, admin):
    app, field = create(kit, text("first"), {}), {"name": "a"}
    cases = {
        "view.type": {"view": {"type": "iframe"}},
        "view.children.0.text": {"view": stack({"type": "text"})},
        "view.children.0.onclick": {"view": stack(text("x") | {"onclick": "x"})},
        "view.tone": {"view": {"type": "badge", "text": "x", "tone": "pink"}},
        "view.text.jq": {"view": text(jq("$nothing"))},
        "view.args.name.jq": {"view": RESTART | {"args": {"name": jq("1) | (2")}}},
        "view.tool": {"view": RESTART | {"tool": "nothing"}},
        "view.args.name": {"view": RESTART | {"args": {}}},
        "view.args.nope": {"view": RESTART | {"args": {"name": jq("1"), "nope": 1}}},
        "view.fields.0.name": {"view": {"type": "form", "label": "x", "tool": "box_restart", "fields": [field, field]}},
        "view" + ".children.0" * 12: {"view": nested(12, text("x"))},
        "view" + ".children.0" * 28 + ".type": {"view": nested(28, {"type": "x"})},
        "view.children.199": {"view": stack(*[text("x")] * 200)},
        "queries.q.tool": {"queries": {"q": {"tool": "box_remove", "args": {"name": "web"}}}},
        "queries.q.args.name.jq": {"queries": ALL | {"q": {"tool": "box_show", "args": {"name": jq("$all")}}}},
        "queries": {"queries": {"props": ALL["all"]}},
        "name": {"name": "import"},
    }
    for path, change in cases.items():
        body = {"name": "Boxes", "view": text("second")} | change
        reply = server.request("PUT", f"/api/apps/{app['id']}", body, admin)
        assert (reply.status, reply.json["fields"][0]["path"]) == (422, path)
        with pytest.raises(Invalid) as caught:
            kit.call("apps.save", id=app["id"], **body)
        assert caught.value.message == reply.json["error"]
    assert (opened(kit, app)["view"]["text"], opened(kit, app)["version"]) == ("first", 1)


def test_the_history_keeps_fifty_versions_and_any_can_be_restored(kit):
    app = create(kit, text("1"), {})
    for number in range(2, 53):
        kit.call("apps.save", id=app["id"], name="Boxes", view=text(str(number)), version=number - 1)
    with pytest.raises(Conflict, match="now at version 52"):
        kit.call("apps.save", id=app["id"], name="Boxes", view=text("late"), version=51)
    history = kit.call("apps.history", id=app["id"], limit=100)["data"]
    assert [each["version"] for each in history] == list(range(52, 2, -1))
    with pytest.raises(NotFound):
        kit.call("apps.restore", id=app["id"], version=2)
    assert kit.call("apps.restore", id=app["id"], version=3)["data"]["version"] == 53
    assert opened(kit, app)["view"]["text"] == "3"


def test_impact_finds_an_app_by_its_document_and_its_tools_cannot_be_removed(kit, boxes, places):
    app = create(kit, stack(TABLE, text("x")), ALL | {"db": {"tool": "box_show", "args": {"name": "db.lan"}}})
    kit.call("apps.baselines.set", component="list", queries=ALL, view=text("x"))
    assert [at.rpartition(":")[0] for at in places("db.lan") + places("box_restart")] == [f"app:{app['id']}"] * 2
    counts = kit.call("tools.impact", tools=["box_list", "box_remove"])["data"]
    assert [(each["apps"], each["baselines"]) for each in counts] == [(1, 1), (0, 0)]
    with pytest.raises(Conflict, match=app["id"]):
        kit.call("tools.remove", name="box_restart")
    kit.call("apps.delete", id=app["id"])
    assert places("db.lan") == []


@on_sqlite
def test_an_export_has_no_data_shares_or_secrets_and_comes_back_under_a_new_id(kit, boxes, server, admin):
    secrets = {"name": jq('"web"'), "apiKey": "hunter2hunter2", "url": "postgres://me:hunter2@db/x"}
    secrets |= {"password": jq('"hunter2"'), "headers": [{"name": "X-Api-Key", "value": "hunter2hunter2"}]}
    secrets |= {"db_password": 12345678, "more": jq('{token: "hunter2hunter2", n: "\\($props.a)"}')}
    fields = [{"name": "name"}, {"name": "body.password", "value": "hunter2"}]
    form = {"type": "form", "label": "x", "tool": "box_restart", "fields": fields}
    linked = {"type": "markdown", "text": "See https://me:hunter2@db/x"}
    app = create(kit, stack(TABLE, RESTART | {"args": {"name": jq("1"), "body": secrets}}, form, linked))
    kit.call("apps.share", id=app["id"], principal="role:viewer", level="viewer")
    opened(kit, app)
    exported = server.get(f"/api/apps/{app['id']}/export", admin)
    assert exported.headers["Content-Type"] == "application/vnd.taikit.app"
    with zipfile.ZipFile(io.BytesIO(exported.body)) as archive:
        document = json.loads(archive.read("app.json"))
    assert set(document) == {"format", "name", "queries", "view"}
    assert [word for word in ("hunter2", "12345678", "running", app["id"]) if word.encode() in exported.body] == []
    for kind, status in (("text/plain", 403), ("application/json", 403), ("application/octet-stream", 201)):
        reply = server.post("/api/apps/import", exported.body, admin, headers={"Content-Type": kind})
        assert reply.status == status
    copy = reply.json["data"]
    assert (copy["id"] != app["id"], copy["view"]["children"][0]) == (True, TABLE)
    assert kit.call("apps.shares", id=copy["id"])["data"]["grants"] == []


@on_sqlite
def test_an_import_is_bounded_and_validated(kit):
    document = {"format": "taikit-app/1", "name": "A", "view": text("é")}
    good = json.dumps(document, ensure_ascii=False)
    rezipped = {"a/app.json": good.encode("utf-16"), "__MACOSX/a/._app.json": "x", "a/.DS_Store": "x"}
    assert kit.import_app(zipped(rezipped))["data"]["view"] == text("é")
    for content, refusal, words in [
        (zipped({"app.json": " " * 50_000_000}), TooLarge, "more than 2,097,152 bytes"),
        (zipped({f"{number}": "" for number in range(17)}), TooLarge, "more than 16 entries"),
        (zipped({"app.json": good}, zipfile.ZIP_BZIP2), Invalid, "stored or deflated"),
        (zipped({"other.json": good}), Invalid, "holds no app.json"),
        (zipped({"app.json": "[" * 100_000}), Invalid, "nested too deeply"),
        (zipped({"app.json": json.dumps(document | {"format": "taikit-app/2"})}), Invalid, "later taikit"),
        (zipped({"app.json": json.dumps(document | {"view": RESTART})}), Invalid, "view.tool"),
        (good.encode(), Invalid, "not a zip file"),
    ]:
        with pytest.raises(refusal, match=words):
            kit.import_app(content)
    chance, whole = random.Random(3), zipped({"app.json": good})
    for _ in range(400):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] = chance.randrange(256)
        try:
            assert kit.import_app(bytes(damaged))["data"]["view"] == text("é")
        except TaikitError as error:
            assert error.status in (413, 422)  # noqa: PT017


@on_sqlite
def test_the_terminal_draws_an_app_and_a_tool_cannot_send_it_codes(kit, box):
    listing(box, [{"name": "web\x1b[2J[red]&#27;", "state": "running", "size": 4}])
    app = create(kit, WHOLE_KIT)
    drawn = without_colour(in_terminal("apps", "open", "Boxes"))
    assert "\x1b" not in drawn
    assert [part for part in ("╭─ Now", r"web\x1b[2J[red]", "█" * 40 + " 4", "● running") if part not in drawn] == []
    piped = taikit("apps", "open", "Boxes").lines
    assert piped[:3] == ["Now", "All: 1", "running"]
    assert piped[-1] == f"""Go: taikit apps call {app["id"]} box_restart --args '{{"name":"…"}}'"""


@on_sqlite
def test_what_show_prints_is_what_save_takes(kit, boxes):
    app = create(kit, stack(WHOLE_KIT, *map(text, ["no", "1e3", "2027-01-04", "a\x1b\u202e\n é", " x: #y"])))
    shown = taikit("apps", "show", "Boxes").out.encode()
    assert (
        taikit(
            "apps",
            "save",
            "Boxes",
            "--file",
            "-",
            stdin=shown,
        ).status
        == 0
    )
    assert kit.call("apps.show", id=app["id"])["data"] == app
    kit.call("apps.save", id=app["id"], name="Boxes", view=text("meanwhile"))
    assert "edited meanwhile" in taikit("apps", "save", "Boxes", "--file", "-", stdin=shown).err
    assert taikit("apps", "create", "--file", "-", "--name", "Two", stdin=shown).status == 0


@on_sqlite
def test_a_setting_turns_apps_off(serve, admin):
    server = serve(TAIKIT_APPS="false")
    assert [server.get(f"/api/{path}", admin).status for path in ("apps", "slots", "slots/element.js")] == [404] * 3
    assert server.get("/api/status", admin).json["data"]["blocks"]["apps"] is False
