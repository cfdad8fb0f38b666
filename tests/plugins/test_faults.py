"""Plugins that are wrong in some way, beside one that is not."""

import importlib.metadata
import json
import shutil

import pytest

from support.door import Door
from support.processes import taikit
from taikit.plugins import discovery

pytestmark = pytest.mark.databases("sqlite")

CODE = '''
from __future__ import annotations
from typing import Annotated
from msgspec import Meta
from taikit.sdk import *

class Halve(Request):
    size: Annotated[float, Meta(gt=0), Argument("A size.")]

class Error(Record):
    size: float

@operation("NAME.halve", "GET /api/plugins/NAME/half", needs="docs:read", mcp=True)
def halve(ctx: Context, request: Halve) -> Error:
    """Halve a size.

    Example: taikit NAME halve 3
    """
    return Error(request.size / 2)
'''


def code(name, more=""):
    return (CODE + more).replace("NAME", name)


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_each_broken_one_is_set_aside_and_explained_and_the_rest_goes_on(install, serve, admin):
    good = install("good", code("good"))

    def copy(name, package=None):
        folder = install(name, code(name), package=package, build=False)
        for file in good.glob("*.json"):
            (folder / file.name).write_text(file.read_text().replace("taikit_good", folder.name).replace("good", name))
        return folder

    (copy("unbuilt") / "taikit-plugin.json").unlink()
    (copy("bare") / "contract-schema.json").unlink()
    (copy("torn") / "openapi.json").write_text("{")
    shutil.rmtree(copy("gone"))
    replace(copy("future") / "taikit-plugin.json", '"interface": 1', '"interface": 2')
    replace(copy("lacking") / "__init__.py", "from typing", "import no_such_module\nfrom typing")
    replace(copy("exiting") / "__init__.py", "class Halve", "print('noise')\nraise SystemExit(1)\nclass Halve")
    replace(copy("riskier") / "__init__.py", "mcp=True", "mcp=True, destructive=True")
    replace(copy("shadow") / "__init__.py", '"shadow.halve"', '"health"')
    replace(copy("astray") / "taikit-plugin.json", "/api/plugins/astray/half", "/api/docs")
    for name, package in (("keys", None), ("serve", None), ("twin", None), ("twin", "other_twin")):
        copy(name, package)
    expected = dict.fromkeys(("unbuilt", "bare"), "unbuilt") | dict.fromkeys(("torn", "astray"), "invalid")
    expected |= dict.fromkeys(("gone", "lacking", "exiting"), "import") | dict.fromkeys(("riskier", "shadow"), "stale")
    expected |= dict.fromkeys(("keys", "serve", "twin"), "clash") | {"future": "incompatible"}

    examined = taikit("doctor", "--json")
    failed = [at for at in examined.json["data"]["findings"] if at["status"] == "fail"]
    assert {at["message"].split()[2]: at["code"].removeprefix("plugin-") for at in failed} == expected
    listed = taikit("plugins", "list")
    assert [line.split("\t")[0] for line in listed.lines if "\tok\t" in line] == ["good"]
    assert "No module named 'no_such_module'; to fix it, install what it lacks" in listed.err
    assert "  good  " in taikit("--help").out
    assert (taikit("keys", "list").status, taikit("good", "halve", "3").out) == (0, "size: 1.5\n")
    for name in ("unbuilt", "lacking"):
        refused = taikit(name, "halve", "3")
        assert (refused.status, "`taikit plugins list` says why" in refused.err) == (3, True)

    server = serve()
    assert server.get("/health").json["data"]["status"] == "ok"
    assert server.get("/api/plugins/good/half?size=0.5", admin).json == {"data": {"size": 0.25}}
    assert server.get("/api/plugins/good/half?size=0", admin).json["error"] == "size: must be over 0"
    assert server.get("/api/plugins/lacking/half?size=1", admin).status == 503
    assert [at for at in server.get("/openapi.json").json["paths"] if at.endswith("/half")] == [
        "/api/plugins/good/half"
    ]
    assert [name for name in Door(server, admin).tools if name.endswith("_halve")] == ["good_halve"]


def test_build_refuses_what_could_not_be_served_and_says_all_of_it(install):
    wrong = code("x").replace('"x.halve", "GET /api/plugins/x/half"', '"keys.create", "GET /api/docs/{id}"')
    folder = install("x", wrong.replace('Argument("A size.")', 'Option("A size.", "--url")'), build=False)
    refused = taikit("plugins", "build", folder)
    assert refused.status == 2
    for rule in ("must be named x.WORD", "must be /api/plugins/x", "be a field of its request", "the option --url"):
        assert rule in refused.err
    assert list(folder.glob("*.json")) == []
    assert "is no Python package" in taikit("plugins", "build", folder.parent).err


def test_one_whose_contract_has_drifted_is_served_and_held_to_the_bundle_that_it_shipped(install, serve, admin):
    folder = install("old", code("old", '\n@doctor_check("old")\ndef check(ctx): yield ok("a", "b"); 1 / 0\n'))
    replace(folder / "__init__.py", "gt=0", "gt=-5")
    checked = taikit("plugins", "build", folder, "--check")
    assert (checked.status, "contract-schema.json: component Halve differs" in checked.lines) == (1, True)
    server = serve()
    assert [server.get(f"/api/plugins/old/half?size={size}", admin).status for size in (1, -1)] == [200, 422]
    findings = {at["code"]: at["status"] for at in server.get("/api/doctor", admin).json["data"]["findings"]}
    assert [findings[at] for at in ("plugin-drift", "old.a", "plugin-check-failed")] == ["warn", "ok", "fail"]


def test_an_imported_tool_keeps_its_name(kit, install):
    kit.call("tools.add", name="late_halve", command=["echo", "mine"], risk="read")
    install("late", code("late"))
    listed = taikit("tools", "list", "--limit", "500", "--json").json["data"]
    assert [at["source"] != "taikit" for at in listed if at["name"] == "late_halve"] == [True]
    assert "mine" in taikit("tools", "call", "late_halve").out


def test_a_job_waits_for_a_process_that_has_its_plugin(kit, install):
    recurring = '\n@job("beat", every="1h")\ndef beat(ctx: Context, payload: NoInput) -> None:\n'
    install("beat", code("beat", recurring + '    ctx.call("facts.add", {"fact": "It ran"})\n'))
    kit.call("tick")
    assert kit.call("facts.list")["data"] == []
    assert taikit("tick").status == 0
    assert "It ran" in json.dumps(kit.call("facts.list")["data"])


def test_entry_points_are_those_that_the_standard_library_finds(install, write, tmp_path, monkeypatch):
    for name in ("one", "two"):
        install(name, "", build=False)
    earlier = {"Taikit.One.egg-info/entry_points.txt": "[taikit.plugins]\n# a = b\nfirst=a.b\n  more = c \n"}
    write(earlier | {"Taikit.One.egg-info/PKG-INFO": "Name: Taikit.One\nVersion: 3\n"}, "earlier")
    for folder in ("site", "earlier", "missing"):
        monkeypatch.syspath_prepend(tmp_path / folder)
    theirs = {(at.name, at.value, at.dist.version) for at in importlib.metadata.entry_points(group=discovery.GROUP)}
    assert {(at.name, at.package, at.version) for at in discovery.entry_points()} == theirs
    assert {name for name, _, _ in theirs} == {"first", "more", "two"}
