"""The examples in the manual and in `--help` run, and print what they are shown to print."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.apps import saying
from support.processes import REPOSITORY, TAIKIT
from taikit.core.errors import CODES
from taikit.docs.walk import SKIPPED_FOLDERS
from taikit.table import table

PAGES = [REPOSITORY / "README.md", REPOSITORY / "CONTRIBUTING.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture
def shell(tmp_path):
    """A shell in a copy of the checkout's examples, in which exported variables last."""
    folder = tmp_path / "checkout"
    shutil.copytree(REPOSITORY / "examples", folder / "examples", symlinks=True)
    variables = os.environ | {"PATH": f"{Path(TAIKIT).parent}:{os.environ['PATH']}"}

    def run(command):
        script = f"touch ../exported; . ../exported\n{command}\nstatus=$?; export -p >../exported; exit $status"
        return subprocess.run(["bash", "-c", script], cwd=folder, env=variables, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")], ids=lambda page: page.name)
def test_a_transcript_prints_what_it_shows(page, carrier, shell, serve):
    """In what is shown, … stands for any text. Port 8000 stands for that of a real server."""
    url = serve().url if ":8000" in "".join(blocks(page, "console")) else ""
    for step in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]:
        command, shown = re.fullmatch(r"((?:.*\\\n)*.*)\n((?s:.*))", step).groups()
        done = shell(command.replace("http://127.0.0.1:8000", url).replace("\\\n", ""))
        pattern = ".*".join(map(re.escape, shown.strip().split("…")))
        printed = (done.stdout + done.stderr).strip()
        assert re.fullmatch(pattern, printed, re.DOTALL) if shown.strip() else done.returncode == 0, (command, printed)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "import taikit" in page.read_text()], ids=lambda page: page.name
)
def test_a_python_example_runs(page, carrier, shell, server, admin, tmp_path):
    code = "".join(block for block in blocks(page, "python") if "taikit." in block)
    (tmp_path / "example.py").write_text(code.replace("http://127.0.0.1:8000", server.url))
    done = shell(f"TAIKIT_API_KEY={admin} {sys.executable} ../example.py")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.databases
@pytest.mark.parametrize(("noun", "name"), [("automations", "port-watch"), ("apps", "memory")])
def test_the_document_shown_is_the_example(noun, name):
    shown = blocks(REPOSITORY / f"docs/{noun}.md", "yaml")
    assert shown == [(REPOSITORY / f"examples/{noun}/{name}.yaml").read_text()]


def test_the_settings_example_loads(write, shell):
    write({"config.toml": blocks(REPOSITORY / "docs/settings.md", "toml")[0]}, "home")
    assert ":8123/" in shell("taikit llms").stdout


@pytest.mark.databases("sqlite")
@pytest.mark.long
def test_every_example_in_help_runs(embedder, model, carrier, shell, serve, tmp_path):
    """In the order of the table, but what others need first, and what deletes last."""
    server = serve("--dev")
    (tmp_path / "checkout/setup-token.txt").write_text(server.setup_token)
    order = {"setup": -3, "db.copy": -2, "docs.ingest": -1, "tools.add": -1, "tools.import": -1, "restore": 2}
    park = """taikit tools call disk-use --args "{\\"path\\": \\"$RANDOM\\"}" --jq .data.approvalId"""
    needs = {"approvals.list": park, "grants.list": f'taikit approvals approve "$({park})" --remember exact'}
    order |= {"mcp.servers.add": -1, "mcp.register": -1, "automations.add": -1, "hooks.add": -1, "runs.resume": 0.5}
    broken = '{"steps": [{"id": "a", "tool": "brief", "argsExpr": "1"}]}'
    needs["threads.list"] = "taikit chat Hello && export THREAD=$(taikit threads list --jq .data[0].id)"
    needs["files.list"] = "echo 1 | taikit files upload - --name notes.txt"
    order |= {"threads.list": -0.5, "apps.export": -0.4, "apps.create": -0.5, "apps.share": -0.4, "apps.unshare": 0}
    order |= {"apps.approve-in-client": 0.2, "apps.baselines.set": -0.5, "apps.seed": -0.4, "apps.edit": 0.3}
    order |= {"apps.import": 0.4}
    needs["apps.approve-in-client"] = "taikit apps share Search admin editor"
    model.otherwise = [saying("Hello", "Memory")]
    needs["runs.stop"] = "taikit automations apply examples/automations"
    needs["runs.resume"] = f"taikit automations edit ask-first --task '{broken}'; taikit automations run ask-first"
    needs["runs.resume"] += "; taikit automations apply examples/automations"
    entries = sorted(table().entries.values(), key=lambda at: order.get(at.name, int(at.route.method == "DELETE")))
    # Each of these is one step of a flow, which that feature's own tests go through.
    steps = {"connections.callback", "approvals.submit", "webhooks.receive", "text.inbound"}
    steps |= {"keys.link", "login.begin", "login.return", "login.finish"}
    steps |= {f"mcp.{name}" for name in ("authorize", "consent", "federate", "vouch", "token", "revoke")}
    for entry in (entry for entry in entries if entry.name not in steps):
        if entry.name in needs:
            shell(needs[entry.name])
        done = shell(entry.example.replace("http://127.0.0.1:8000", server.url).replace("curl", "curl -f"))
        # That run goes on to its question, and waits.
        status = 1 if entry.name.startswith("impact") else 3 if entry.name == "runs.resume" else 0
        assert done.returncode == status, (entry.example, done.stderr)
        if entry.name == "setup":
            (tmp_path / "checkout/key.json").write_text(json.dumps({"key": done.stdout}))
            shell(f"export KEY={done.stdout}")
            server.stop()
        elif entry.name == "db.copy":
            server = serve("--dev")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.databases
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.databases
def test_the_manual_lists_every_error_code_and_skipped_folder():
    assert [code for code in CODES if f"`{code}`" not in (REPOSITORY / "docs/server.md").read_text()] == []
    assert [name for name in SKIPPED_FOLDERS if f"`{name}`" not in (REPOSITORY / "docs/indexing.md").read_text()] == []
