"""The examples in the manual and in `--help` run, and print what they are shown to print."""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.apps import saying
from support.manual import blocks, prose
from support.processes import REPOSITORY, TAIKIT
from taikit.core.errors import CODES
from taikit.docs.walk import SKIPPED_FOLDERS
from taikit.table import table

GUIDES = sorted((REPOSITORY / "docs/guides").glob("*.md"))
REFERENCE = sorted((REPOSITORY / "docs").glob("*.md"))
PAGES = [REPOSITORY / "README.md", REPOSITORY / "CONTRIBUTING.md", *REFERENCE, *GUIDES]
# What these show is the same on either database, or is shown on both by a reference page.
ON_SQLITE_ALONE = [REPOSITORY / "README.md", *GUIDES]
NEEDS_A_MODEL = re.compile(r"taikit (chat|text) |/api/threads|threads\.send")
# These only look at what a server does in the background, which is quicker than a reader but not than a test.
AWAITED = ("taikit inbox", "taikit jobs list")
NODE_MODULES = REPOSITORY / "tests/node/node_modules"

# A reader begins with an empty database.
pytestmark = pytest.mark.unmigrated


def with_transcripts(pages):
    return pytest.mark.parametrize("page", [at for at in pages if blocks(at, "console")], ids=lambda page: page.name)


@pytest.fixture
def shell(tmp_path):
    """A shell in a copy of the checkout's examples, in which exported variables, functions and `cd` last."""
    folder = tmp_path / "checkout"
    built = shutil.ignore_patterns("node_modules", "dist")
    shutil.copytree(REPOSITORY / "examples", folder / "examples", symlinks=True, ignore=built)
    (folder / "schemas").symlink_to(REPOSITORY / "schemas")
    (tmp_path / "user/.gitconfig").write_text("[user]\nname = test\nemail = test@example.com\n")
    state = tmp_path / "state"
    state.touch()
    keep = f'{{ export -p; declare -f; printf "cd %q" "$PWD"; }} >{state}'

    def run(command, stderr=subprocess.PIPE):
        variables = os.environ | {"PATH": f"{Path(TAIKIT).parent}:{os.environ['PATH']}"}
        script = f". {state}\n{command}\nstatus=$?; {keep}; exit $status"
        streams = {"stdout": subprocess.PIPE, "stderr": stderr}
        return subprocess.run(["bash", "-c", script], cwd=folder, env=variables, text=True, timeout=120, **streams)

    return run


@pytest.fixture
def containers():
    command = [sys.executable, REPOSITORY / "examples/containers/api.py", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as running:
        yield running.stdout.readline().strip()
        running.terminate()


@pytest.fixture
def follow(request, shell, serve, tmp_path):
    """Runs a page's transcripts, and starts only what they need. In what is shown, … stands for any text."""

    def run(page, stderr=subprocess.PIPE):
        text = "".join(blocks(page, "console"))
        if NEEDS_A_MODEL.search(text):
            request.getfixturevalue("carrier")
        if "$ npm" in text:
            if not shutil.which("npm") or not NODE_MODULES.is_dir():
                pytest.skip("no npm on PATH, or no packages in tests/node")
            (tmp_path / "checkout/node_modules").symlink_to(NODE_MODULES)
        if ":8001" in text:
            text = text.replace("http://127.0.0.1:8001", request.getfixturevalue("containers"))
        if ":8000" in text or "run `taikit serve` in a terminal" in page.read_text():
            url = serve().url
            text = text.replace("http://127.0.0.1:8000", url).replace("$ npm start", f"$ TAIKIT_URL={url} npm start")
        for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
            command, shown = re.fullmatch(r"((?:.*\\\n)*.*)\n((?s:.*))", step).groups()
            pattern = ".*".join(map(re.escape, shown.strip().split("…")))
            deadline = time.monotonic() + (30 if command.startswith(AWAITED) else 0)
            while True:
                done = shell(command.replace("\\\n", ""), stderr)
                printed = (done.stdout + (done.stderr or "")).strip()
                if re.fullmatch(pattern, printed, re.DOTALL) if shown.strip() else done.returncode == 0:
                    break
                assert time.monotonic() < deadline, (command, printed)
                time.sleep(0.2)

    return run


@with_transcripts(page for page in PAGES if page not in ON_SQLITE_ALONE)
def test_a_transcript_prints_what_it_shows(page, follow):
    follow(page)


@pytest.mark.databases("sqlite")
@with_transcripts(ON_SQLITE_ALONE)
def test_a_guide_leads_to_its_result(page, follow):
    """With notices among the output, in the order in which a reader sees them."""
    follow(page, subprocess.STDOUT)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "import taikit" in page.read_text()], ids=lambda page: page.name
)
def test_a_python_example_runs(page, request, shell, serve, tmp_path):
    code = "".join(block for block in blocks(page, "python") if "taikit." in block)
    if NEEDS_A_MODEL.search(code):
        request.getfixturevalue("model")
    if ":8000" in code:
        shell(f"export TAIKIT_API_KEY={request.getfixturevalue('admin')}")
        code = code.replace("http://127.0.0.1:8000", serve().url)
    (tmp_path / "example.py").write_text(code)
    done = shell(f"{sys.executable} ../example.py")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.databases
@pytest.mark.parametrize(
    ("page", "language", "example"),
    [
        ("guides/automate.md", "yaml", "automations/port-watch.yaml"),
        ("guides/typescript.md", "ts", "typescript/main.ts"),
        ("apps.md", "yaml", "apps/memory.yaml"),
    ],
)
def test_what_is_shown_is_in_the_example(page, language, example):
    [shown] = blocks(REPOSITORY / "docs" / page, language)
    assert shown in (REPOSITORY / "examples" / example).read_text()


@pytest.mark.databases
def test_the_typescript_example_is_tested_with_the_packages_that_it_names():
    example = json.loads((REPOSITORY / "examples/typescript/package.json").read_text())
    installed = json.loads((REPOSITORY / "tests/node/package.json").read_text())["dependencies"]
    assert (example["dependencies"] | example["devDependencies"]).items() <= installed.items()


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
    # The draft's goal names the work log, which is also the name of the app in the pack that is uninstalled.
    order |= {"apps.import": 0.4, "automations.draft": 0.6}
    needs["packs.search"] = "export TAIKIT_PACK_INDEX=$PWD/examples/packs/index.json"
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


@functools.cache
def anchors(page):
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.databases
def test_links_lead_to_a_file_and_to_a_heading_in_it():
    def leads_somewhere(page, path, anchor):
        target = (page.parent / path).resolve() if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = [(page, *link) for page in PAGES for link in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))]
    assert [link for link in links if not leads_somewhere(*link)] == []


@pytest.mark.databases
def test_the_readme_links_to_every_page():
    readme = (REPOSITORY / "README.md").read_text()
    assert [page.name for page in (*GUIDES, *REFERENCE) if f"]({page.relative_to(REPOSITORY)})" not in readme] == []


@pytest.mark.databases
def test_the_manual_lists_every_error_code_and_skipped_folder():
    assert [code for code in CODES if f"`{code}`" not in (REPOSITORY / "docs/server.md").read_text()] == []
    assert [name for name in SKIPPED_FOLDERS if f"`{name}`" not in (REPOSITORY / "docs/indexing.md").read_text()] == []
