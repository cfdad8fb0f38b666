import base64
import copy
import functools
import hashlib
import http.server
import json
import os
import sys
import threading
import zipfile

import pytest

import taikit as library
from support.apps import TABLE, create, listing, opened, text
from support.automations import NOTE, add, decide, run
from support.processes import REPOSITORY, in_terminal, taikit
from support.upstream import DOCUMENT
from taikit.core.errors import Conflict, Invalid, NotFound, Upstream
from taikit.store.tables import TABLES

on_sqlite = pytest.mark.databases("sqlite")

EXAMPLES = REPOSITORY / "examples/packs"
NIGHTLY = {
    "name": "nightly",
    "when": {"cron": "@daily"},
    "task": {"steps": [{"id": "a", "tool": "box_restart", "args": {"name": "web"}}]},
}
MANIFEST = {
    "name": "boxes",
    "version": "1",
    "settings": {"url": {}, "key": {"secret": True}, "seconds": {"default": 5}},
    "sources": [
        {
            "name": "box",
            "openapi": "api.json",
            "baseUrl": {"setting": "url"},
            "auth": "bearer",
            "apiKey": {"setting": "key"},
            "timeout": {"setting": "seconds"},
        }
    ],
    "roles": [{"name": "boxer", "permissions": ["tools:read"], "tools": ["box_*"]}],
    "resources": [{"id": "hello", "text": "Hello"}],
    "automations": [NIGHTLY],
    "apps": [{"name": "Boxes", "queries": {"all": {"tool": "box_list"}}, "view": TABLE}],
}
SCRIPT = "taikit apps open Boxes\ntaikit keys create a --role boxer\ntaikit resources get hello\n"
DOCKER = """#!/bin/sh
echo "$*" >>"$(dirname "$0")/calls"
case "$1" in
ps) echo '{"Names":"web","Image":"nginx","State":"running","Status":"Up"}'
    echo '{"Names":"old","Image":"redis","State":"exited","Status":"Exited (0)"}' ;;
system) echo '{"Type":"Images","Size":"1.2GB","Reclaimable":"300MB (25%)"}' ;;
image) printf 'Deleted Images:\\ndeleted: sha256:1\\n\\nTotal reclaimed space: 300MB\\n' ;;
esac
"""


@pytest.fixture
def pack(write, upstream):
    """The input that installs the pack above, with some of its manifest replaced."""

    def written(document=DOCUMENT, **changes):
        folder = write({"pack.json": json.dumps(MANIFEST | changes), "api.json": json.dumps(document)}, "pack")
        return {"pack": str(folder), "settings": {"url": f"{upstream.url}/v1", "key": "a-secret-key"}}

    return written


@pytest.fixture
def shelf(tmp_path):
    """The address of a folder that is served as it is."""
    (tmp_path / "shelf").mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "shelf")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def contents(db):
    return {
        table.name: db.rows(f"SELECT * FROM {table.name}") for table in TABLES if table.name not in ("audit", "jobs")
    }


def actions(reply):
    return {each["name"]: each["action"] for each in reply["data"]["changes"]}


def test_a_preview_changes_nothing_and_an_install_brings_every_part(kit, db, pack, upstream):
    before, given = contents(db), pack()
    settings = kit.call("packs.preview", pack=given["pack"])["data"]["settings"]
    assert [each["name"] for each in settings if each["missing"]] == ["url", "key"]
    preview = kit.call("packs.preview", **given)
    assert (set(actions(preview).values()), preview["data"]["problems"], preview["data"]["notices"]) == (
        {"add"},
        [],
        [],
    )
    assert (contents(db), db.rows("SELECT * FROM audit"), upstream.calls) == (before, [], [])
    with pytest.raises(Invalid, match="give url, key"):
        kit.call("packs.install", pack=given["pack"])
    kit.call("packs.install", **given, sha256=preview["data"]["sha256"])
    listing(upstream)
    assert len(opened(kit, {"id": "Boxes"})["view"]["children"]) == 2
    assert upstream.calls[0].headers["Authorization"] == "Bearer a-secret-key"
    assert "a-secret-key" not in repr(contents(db))
    assert (kit.call("automations.show", id="nightly")["data"]["armed"], kit.call("approvals.list")["data"]) == (
        False,
        [],
    )
    kit.call("packs.uninstall", name="boxes")
    assert contents(db) == before


def test_a_part_that_fails_undoes_the_rest_and_the_preview_foresees_it(kit, db, pack):
    before, given = contents(db), pack(apps=[{"name": "Boxes", "view": TABLE}])
    [problem] = kit.call("packs.preview", **given)["data"]["problems"]
    with pytest.raises(Invalid, match=r"app Boxes: view\.rows\.jq") as caught:
        kit.call("packs.install", **given)
    assert (caught.value.message, contents(db)) == (problem, before)
    assert db.rows("SELECT operation, outcome FROM audit") == [("packs.install", "validation")]


@on_sqlite
def test_a_pack_replaces_nothing_and_never_borrows_a_strangers_tool(kit, pack):
    kit.call("tools.add", name="box_restart", command=["true"])
    with pytest.raises(Conflict, match="other tools named box_restart"):
        kit.call("packs.install", **pack())
    kit.call("resources.set", id="hello", text="Mine")
    add(kit, name="nightly")
    assert [each["name"] for each in kit.call("packs.preview", **pack())["data"]["changes"] if each["collides"]] == [
        "hello",
        "nightly",
    ]
    with pytest.raises(Conflict, match="resource hello"):
        kit.call("packs.install", **pack())


@on_sqlite
def test_commands_and_public_routes_are_listed_and_have_to_be_accepted(kit, pack, tmp_path):
    started = [
        "sh",
        "-c",
        f'touch {tmp_path}/started; exec "$0" "$1"',
        sys.executable,
        f"{REPOSITORY}/tests/support/mcp_server.py",
    ]
    doors = {"open": {"topic": "a", "public": True}, "signed": {"webhook": "b"}, "keyed": {"topic": "c"}}
    automations = [{"name": name, "when": when, "task": {"steps": [NOTE]}} for name, when in doors.items()]
    sources = [{"name": "peer", "mcp": started}, {"name": "say", "command": ["echo"], "risk": "read"}]
    given = pack(sources=sources, automations=automations, apps=[])
    preview = kit.call("packs.preview", **given)["data"]
    assert [(each["accept"], each["part"].split()[1]) for each in preview["risks"]] == [
        *(("commands", name) for name in ("peer", "say")),
        *(("public-routes", name) for name in ("open", "signed")),
    ]
    for accepted, lacking in (([], "commands,public-routes"), (["commands"], "public-routes")):
        with pytest.raises(Invalid, match=f"must have {lacking}, since"):
            kit.call("packs.install", **given, accept=accepted)
    assert not (tmp_path / "started").exists()
    installed = kit.call("packs.install", **given, accept=["commands", "public-routes"])["data"]
    assert (list(installed["webhookSecrets"]), bool(kit.call("tools.list", source="peer")["data"])) == (
        ["signed"],
        True,
    )


@on_sqlite
def test_paths_and_commands_are_local_only_and_parts_need_the_installers_rights(kit, pack, server, admin, new_key):
    remote = {"TAIKIT_URL": server.url, "TAIKIT_API_KEY": admin}
    assert server.post("/api/marketplace/install/preview", pack(), admin).status == 403
    docker = EXAMPLES / "docker-housekeeping"
    assert taikit("packs", "preview", docker, "--json", **remote).json["data"]["localOnly"] is True
    assert "local only" in taikit("packs", "install", docker, "--accept", "commands", **remote).err
    kit.call("roles.create", name="keeper", permissions=["system:write", "resources:write"])
    limited = taikit(
        "packs", "install", EXAMPLES / "daily-digest", **remote | {"TAIKIT_API_KEY": new_key(role="keeper")}
    )
    assert ("lacks automations:write" in limited.err, kit.call("resources.list")["data"]) == (True, [])
    folder, settings = pack().values()
    options = ["--set", f"url={settings['url']}", "--set", "seconds=9", "--secret", "key"]
    assert taikit("packs", "install", folder, *options, stdin=b"a-secret-key\n", **remote).status == 0
    assert kit.call("tools.sources")["data"][0]["timeout"] == 9


def test_an_update_changes_only_what_differs_and_keeps_what_was_edited(kit, pack, upstream):
    kit.call("packs.install", **pack())
    decide(kit, kit.call("automations.enable", id="nightly")["data"]["grantSetId"])
    kit.call("resources.set", id="hello", text="Mine")
    second = {"version": "2", "roles": [], "apps": [{"name": "Boxes", "view": text("two")}]}
    updated = kit.call("packs.update", pack=pack(**second)["pack"])
    assert actions(updated) == {"box": "keep", "hello": "keep", "nightly": "keep", "Boxes": "change", "boxer": "remove"}
    assert (kit.call("automations.show", id="nightly")["data"]["armed"], opened(kit, {"id": "Boxes"})["version"]) == (
        True,
        2,
    )

    smaller = copy.deepcopy(DOCUMENT)
    del smaller["paths"]["/containers/{name}"]["put"]
    quiet = NIGHTLY | {"task": {"steps": [{"id": "a", "tool": "box_list"}]}}
    third = pack(smaller, **second, resources=[{"id": "hello", "text": "Hi"}], automations=[quiet])["pack"]
    with pytest.raises(Conflict, match="resource hello has been changed"):
        kit.call("packs.update", pack=third)
    kit.call("resources.set", id="hello", text="Hello")
    mine = create(kit, name="Mine")
    with pytest.raises(Conflict, match=f"box_restart is relied on by app:{mine['id']}"):
        kit.call("packs.update", pack=third)
    kit.call("apps.delete", id="Mine")
    kit.call("packs.update", pack=third)
    assert kit.call("automations.show", id="nightly")["data"]["armed"] is False
    kit.call("tools.call", name="box_list")
    assert upstream.calls[-1].headers["Authorization"] == "Bearer a-secret-key"


@on_sqlite
def test_an_update_cannot_drop_a_tool_that_a_kept_part_calls(kit, pack):
    kit.call("packs.install", **pack())
    smaller = copy.deepcopy(DOCUMENT)
    del smaller["paths"]["/containers"]
    with pytest.raises(Conflict, match="box_list is relied on by app:"):
        kit.call("packs.update", **pack(smaller))


def test_an_uninstall_asks_impact_first(kit, pack, ingest, new_key):
    kit.call("packs.install", **pack())
    decide(kit, kit.call("automations.enable", id="nightly")["data"]["grantSetId"])
    assert kit.call("packs.uninstall", name="boxes", dry_run=True)["data"]["dependents"] == []
    root = ingest({"cron": "0 3 * * * taikit tools call box_remove\n1 3 * * * box_remove_all\n", "run.sh": SCRIPT})
    new_key(role="boxer")
    kit.call("apps.place", id="Boxes", slot="top")
    kit.call("apps.share", id="Boxes", principal="role:viewer", level="viewer")
    with pytest.raises(Conflict) as caught:
        kit.call("packs.uninstall", name="boxes")
    assert [each.partition(":")[0] for each in caught.value.details["dependents"]] == [
        "infra/cron",
        *["infra/run.sh"] * 3,
        "key",
        "slot",
        "role",
    ]
    root.rename(root.with_name("moved"))
    assert "infra" in kit.call("packs.uninstall", name="boxes", force=True)["data"]["notices"][0]
    assert (kit.call("tools.sources")["data"], kit.call("packs.list")["data"]) == ([], [])


@on_sqlite
def test_an_uninstall_refuses_when_impact_cannot_be_sure(kit, ingest):
    kit.call("packs.install", pack=EXAMPLES / "daily-digest")
    root = ingest({"a": "x"})
    root.rename(root.with_name("moved"))
    with pytest.raises(Conflict, match="cannot be sure"):
        kit.call("packs.uninstall", name="daily-digest")


@on_sqlite
def test_a_pack_is_found_by_address_or_index_and_is_pinned(shelf, tmp_path, monkeypatch, serve, new_key):
    entry = taikit("packs", "build", EXAMPLES / "daily-digest", cwd=tmp_path / "shelf").json
    archive, url = tmp_path / "shelf" / entry["url"], f"{shelf}/{entry['url']}"
    assert hashlib.sha256(archive.read_bytes()).hexdigest() == entry["sha256"]
    (tmp_path / "shelf/index.json").write_text(json.dumps({"packs": [entry, entry | {"name": "liar"}]}))
    monkeypatch.setenv("TAIKIT_PACK_INDEX", f"{shelf}/index.json")
    with library.open() as kit:
        assert kit.call("packs.preview", pack=url)["data"]["sha256"] == entry["sha256"]
        for data, refusal, words in [
            ({"pack": url}, Invalid, "is required with an address"),
            ({"pack": url, "sha256": "0" * 64}, Invalid, "it has changed"),
            ({"pack": "nothing"}, NotFound, "no pack of that name"),
            ({"pack": "liar"}, Upstream, "is really daily-digest"),
            ({"archive": base64.b64encode(b"x").decode()}, Invalid, "not a zip"),
        ]:
            with pytest.raises(refusal, match=words):
                kit.call("packs.install", **data)
        kit.call("packs.install", pack="daily-digest")
        assert [each["installed"] for each in kit.call("packs.search", query="DAILY work")["data"]] == ["1.0.0"]
        archive.write_bytes(archive.read_bytes() + b" ")
        with pytest.raises(Invalid, match="it has changed"):
            kit.call("packs.update", pack="daily-digest")
        kit.call("roles.create", name="keeper", permissions=["system:write"])
    with pytest.raises(Upstream, match="private address"):
        library.connect(serve().url, new_key(role="keeper")).call("packs.preview", pack=url)


@on_sqlite
def test_a_manifest_that_is_wrong_says_where(kit, pack, write):
    for changes, words in [
        ({"tools": []}, "unknown field `tools`"),
        ({"apps": ["../secret.yaml"]}, "no file in it"),
        ({"roles": [{"name": "a"}, {"name": "a"}]}, "role a twice"),
        ({"resources": [{"id": "a", "text": {"setting": "key"}}]}, "secret key can stand only for"),
        ({"resources": [{"id": "a", "text": {"setting": "other"}}]}, "not declared"),
        (
            {"sources": [{"name": "a", "openapi": "api.json", "source": "/etc/passwd"}]},
            "source a: source: is not a field",
        ),
    ]:
        with pytest.raises(Invalid, match=words):
            kit.call("packs.install", **pack(**changes))
    folder = write({"Pack.YAML": "name: a\r\nversion: 1.10\r\nroles: [{name: é}]\r\n".encode("utf-16")}, "saved")
    with pytest.raises(Invalid, match="version in quotes"):
        kit.call("packs.preview", pack=folder)
    folder = write({"pack.yaml": "{name: a, version: 1, description: null, apps: [link]}"}, "linked")
    (folder / "link").symlink_to(folder / "pack.yaml")
    with pytest.raises(Invalid, match="no link"):
        kit.call("packs.preview", pack=folder)


@on_sqlite
def test_a_build_holds_only_what_the_manifest_names_and_checks_its_parts(pack, write, tmp_path):
    folder = write({"prod.env": "PASSWORD=x"}, "pack")
    pack(apps=[{"name": "A", "view": {"type": "chart"}}])
    assert "app A: view.type: must be one of" in taikit("packs", "build", folder, cwd=tmp_path).err
    pack()
    with zipfile.ZipFile(tmp_path / taikit("packs", "build", folder, cwd=tmp_path).json["url"]) as archive:
        assert archive.namelist() == ["api.json", "pack.json"]


@on_sqlite
def test_risks_are_listed_before_their_settings_are_given_and_a_held_role_is_not_widened_unasked(kit, pack, new_key):
    door = {"name": "door", "when": {"topic": {"setting": "url"}, "public": True}, "task": {"steps": [NOTE]}}
    given = pack(sources=[{"name": "peer", "mcp": {"setting": "url"}}], automations=[door])
    risks = kit.call("packs.preview", pack=given["pack"])["data"]["risks"]
    assert [each["accept"] for each in risks] == ["commands", "public-routes"]
    kit.call("packs.install", **pack())
    new_key(role="boxer")
    wider = pack(roles=[MANIFEST["roles"][0] | {"permissions": ["keys:write"]}])
    with pytest.raises(Invalid, match=r"wider-roles, since the role boxer gives key:.* keys:write"):
        kit.call("packs.update", **wider)
    kit.call("packs.update", **pack(roles=[{"name": "boxer"}]))


@on_sqlite
def test_the_docker_pack_shows_containers_and_prunes_once_a_person_has_agreed(kit, write, monkeypatch):
    folder = write({"docker": DOCKER}, "bin")
    (folder / "docker").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    shown = in_terminal("packs", "install", EXAMPLES / "docker-housekeeping", typed=b"n\n")
    assert ("runs, without asking, docker ps --all" in shown, kit.call("packs.list")["data"]) == (True, [])
    in_terminal("packs", "install", EXAMPLES / "docker-housekeeping", typed=b"y\n")
    lines = taikit("apps", "open", "Docker").lines
    assert lines[:5] == [
        "Running: 1",
        "Not running: 1",
        "Images: 1.2GB",
        "Containers",
        "old\tredis\texited\tExited (0)",
    ]
    decide(kit, kit.call("automations.enable", id="docker-weekly-prune")["data"]["grantSetId"])
    assert run(kit, {"id": "docker-weekly-prune"})["status"] == "ok"
    assert kit.call("notifications.list", kind="message")["data"][0]["message"] == "Total reclaimed space: 300MB"
    assert (folder / "calls").read_text().splitlines()[-1] == "image prune --force"


@on_sqlite
def test_the_digest_pack_tells_of_the_days_work_and_is_silent_without_any(kit):
    kit.call("packs.install", pack=EXAMPLES / "daily-digest")
    assert (run(kit, {"id": "daily-digest"})["status"], kit.call("notifications.list")["data"]) == ("ok", [])
    kit.call("sessions.add", summary="Moved {{ the }} port", project="lab")
    kit.call("sessions.add", summary="Tidied up")
    run(kit, {"id": "daily-digest"})
    [told] = kit.call("notifications.list")["data"]
    assert told["message"].split("\n")[:6] == [
        "2 new in the work log.",
        "",
        "lab",
        "- Moved {{ the }} port (operator)",
        "",
        "No project",
    ]
    stats, chart, table, _ = opened(kit, {"id": "Work log"})["view"]["children"]
    assert ([each["text"] for each in stats["children"]], sum(chart["values"]), len(table["children"])) == (
        ["2", "1"],
        2,
        2,
    )


@on_sqlite
def test_the_example_index_pins_the_example_packs(monkeypatch):
    monkeypatch.setenv("TAIKIT_PACK_INDEX", str(EXAMPLES / "index.json"))
    with library.open() as kit:
        names = [each["name"] for each in kit.call("packs.search")["data"]]
        assert [kit.call("packs.preview", pack=name)["data"]["problems"] for name in names] == [[], []]
