"""The example plugin, installed by pip, at every door."""

import json
import subprocess
import sys

import openapi_spec_validator
import pytest

from support.door import Door
from support.model import Call
from support.processes import REPOSITORY, taikit, wait_until
from taikit import TaikitError, connect, schemas

pytestmark = pytest.mark.databases("sqlite")

ISSUES = "/api/plugins/gitea/issues"


def python(code):
    done = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_its_files_are_what_its_code_gives():
    folder = REPOSITORY / "examples/plugin/taikit_gitea"
    checked = taikit("plugins", "build", folder, "--check", PYTHONDONTWRITEBYTECODE="1")
    assert (checked.status, checked.out) == (0, "")
    openapi_spec_validator.validate(json.loads((folder / "openapi.json").read_text()))


def test_it_has_commands_with_help_and_completion(gitea):
    assert "  gitea  " in taikit("--help").out
    words = {"_TAIKIT_COMPLETE": "bash_complete", "COMP_WORDS": "taikit gitea ", "COMP_CWORD": "2"}
    assert taikit(**words).lines == ["plain,admit", "plain,issues", "plain,open"]
    assert taikit("gitea", "open", "ops/lab", "Late").lines == ["number: 1", "title: Late", f"url: {gitea.url}/1"]
    refused = taikit("gitea", "issues", "../x")
    assert (refused.status, refused.err) == (2, "error: repository: must be OWNER/NAME\n")
    [listed] = taikit("plugins", "list", "--json").json["data"]
    assert (listed["distribution"], listed["version"], listed["status"]) == ("taikit-gitea", "0.1.0", "ok")
    assert (listed["memberActions"], listed["channels"], listed["providers"]) == (["gitea.admit"], ["gitea"], ["gitea"])


def test_http_holds_it_to_permissions_conditions_its_bundle_and_the_trail(gitea, kit, server, admin, new_key):
    issue = {"repository": "ops/lab", "title": "Late"}
    bound = new_key(role="admin", condition='.request.body.repository != "ops/lab"')
    assert [server.post(ISSUES, issue, key).status for key in (None, new_key(), bound, admin)] == [401, 403, 403, 201]
    events = kit.call("activity", limit=2)["data"]
    assert [(at["operation"], at["outcome"], at["target"]) for at in events] == [
        ("gitea.open", "ok", "ops/lab#1"),
        ("gitea.open", "forbidden", None),
    ]
    assert server.post(ISSUES, issue | {"title": "", "x": 1}, admin).json["fields"] == [
        {"path": "title", "type": "minLength"},
        {"path": "x", "type": "additionalProperties"},
    ]
    assert [server.get(path, admin).status for path in (f"{ISSUES}/1", "/api/plugins/other/issues")] == [404, 404]

    door = Door(server, new_key(role="admin"))
    assert door.tools["gitea_issues"]["annotations"]["readOnlyHint"]
    assert "gitea_open" not in Door(server, new_key()).tools
    assert door.call("gitea_issues", repository="ops/lab", limit=5)["structuredContent"]["meta"]["available"] == 1

    # This process has no plugin, and learns the route from the server.
    with connect(server.url, admin) as remote:
        assert remote.call("gitea.issues", repository="ops/lab", limit=5)["meta"]["returned"] == 1
        with pytest.raises(TaikitError, match="no operation has that name"):
            remote.call("gitea.close")
    both = f"taikit.open(), taikit.connect({server.url!r}, {admin!r})"
    called = "print(kit.call('gitea.issues', repository='ops/lab', limit=5)['data'][0]['title'])"
    assert python(f"import taikit\nfor kit in {both}: {called}") == ["Late", "Late"]


def test_a_tool_of_its_that_writes_waits_for_a_person(gitea, server, admin, new_key):
    door = Door(server, new_key(role="admin"))
    assert door.tools["gitea_open"]["annotations"]["openWorldHint"]
    door.call("gitea_open", repository="ops/lab", title="Late")
    with connect(server.url, admin) as person:
        [waiting] = person.call("approvals.list")["data"]
        assert gitea.issues == []
        person.call("approvals.decide", ids=[waiting["id"]], decision={"approve": True})
    wait_until(lambda: door.call("gitea_open", repository="ops/lab", title="Late")["isError"] is False)
    assert [at["title"] for at in gitea.issues] == ["Late"]


def test_the_live_document_has_it_and_the_committed_contract_does_not(gitea, server):
    live, core = server.get("/openapi.json").json, json.loads(schemas.read(schemas.OPENAPI))
    assert {path: at for path, at in live["paths"].items() if "/gitea/" not in path} == core["paths"]
    components = live["components"]["schemas"]
    assert {name: at for name, at in components.items() if not name.startswith("gitea.")} == core["components"][
        "schemas"
    ]
    # The rest is taikit's own, which its own test validates.
    added = {path: at for path, at in live["paths"].items() if path not in core["paths"]}
    used = schemas.reachable([added, live["components"]["responses"]], components, schemas.COMPONENTS)
    openapi_spec_validator.validate(live | {"paths": added, "components": live["components"] | {"schemas": used}})
    assert {"gitea.Issue", "gitea.PageMeta", "Error"} <= set(used)
    assert f"`GET {ISSUES}`: List a repository's open issues." in server.get("/llms.txt").body.decode()
    findings = server.get("/api/doctor", server.operator_key).json["data"]["findings"]
    assert {"contract", "plugin", "gitea.token"} <= {at["code"] for at in findings if at["status"] == "ok"}


def test_the_generated_files_are_about_taikit_alone(gitea):
    done = subprocess.run([sys.executable, REPOSITORY / "scripts/generate.py", "--check"], capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")


def test_its_channel_takes_notifications_until_it_is_uninstalled(gitea, kit):
    address = gitea.url.replace("//", "//:a-token@") + "/ops/lab"
    assert "webhook, slack, ntfy, smtp, gitea" in taikit("channels", "add", "a", "irc", stdin=address.encode()).err
    assert taikit("channels", "add", "tracker", "gitea", stdin=address.encode()).status == 0
    taikit("notify", "@everyone the disk is full")
    assert [at["body"].strip("\n") for at in gitea.issues] == ["    @everyone the disk is full"]
    kit.call("notify", message="This process has no plugin")
    assert "no installed plugin has the kind gitea" in kit.call("channels.list")["data"][0]["error"]


def test_the_agent_is_offered_its_tools(gitea, model):
    gitea.issues.append({"number": 1, "title": "The backup is late", "html_url": gitea.url})
    model.will(Call("gitea_issues", {"repository": "ops/lab"}))
    assert taikit("chat", "Any issues?").status == 0
    assert "gitea_issues" in model.offered
    assert "The backup is late" in model.heard


def test_other_commands_run_none_of_its_code_and_most_do_not_look_for_it(gitea):
    script = """
import contextlib, io, sys
from taikit.commands.main import run
for words in ["health"], ["facts", "add", "a"], ["impact", "a"], ["--help"], ["gitea", "--help"], ["tools", "list"]:
    sys.argv[1:] = words
    with contextlib.redirect_stdout(io.StringIO()):
        run()
    print(*(name in sys.modules for name in ("taikit.plugins.discovery", "importlib.metadata", "taikit_gitea")))
"""
    *quick, listing = python(script)
    assert quick == ["False False False"] * 3 + ["True False False"] * 2
    assert listing.endswith("False")
