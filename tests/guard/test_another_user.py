"""The set-up of docs/guides/approvals.md, with `serve` as one user of the system and the agent as another."""

import os
import re
import shutil
import subprocess
import sys
import tempfile

import pytest

from support.manual import blocks
from support.processes import REPOSITORY, TAIKIT, wait_until

pytestmark = pytest.mark.databases("sqlite")

# The account can read the interpreter wherever that is installed, and write only what is its own.
AS_SERVICE = (
    "setpriv --reuid=65534 --regid=65534 --clear-groups --inh-caps=+dac_read_search --ambient-caps=+dac_read_search"
)
# Root without its capabilities is bound by file modes, as any other user is.
AS_AGENT = "setpriv --bounding-set=-all"


@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("setpriv"), reason="changing user needs root and setpriv")
def test_an_agent_that_is_another_user_is_bound_by_the_guard(tmp_path):
    folder = tempfile.mkdtemp()
    os.chown(folder, 65534, 65534), os.chmod(folder, 0o755)
    operator, agent = blocks(REPOSITORY / "docs/guides/approvals.md", "sh")[-2:]
    variables = os.environ | {
        "PATH": f"{os.path.dirname(TAIKIT)}:{os.environ['PATH']}",
        "TAIKIT_HOME": f"{folder}/home",
    }
    log = tmp_path / "log"

    def run(script, **more):
        script = script.replace("sudo -iu taikit", AS_SERVICE).replace("/var/cache/builds", folder)
        return subprocess.run(["bash", "-ec", script], env=variables | more, cwd=folder, capture_output=True, text=True)

    with (
        log.open("w") as stream,
        subprocess.Popen([*AS_SERVICE.split(), TAIKIT, "serve", "--port", "0"], stderr=stream, env=variables) as server,
    ):
        try:
            wait_until(lambda: "listening" in log.read_text() or server.poll() is not None)
            url, key = re.search(r"http://\S+", log.read_text())[0], run(operator).stdout.split()[-1]
            run(f"{AS_SERVICE} mkdir {folder}/old")
            asked = run(
                agent.replace("http://127.0.0.1:8000", url)
                .replace("tk_…", key)
                .replace("\ntaikit", f"\n{AS_AGENT} taikit")
            )
            approval = re.search(r"apr_\w+", asked.stderr)[0]
            for way in (f"taikit approvals approve {approval}", f"taikit approvals approve {approval} --url {url}"):
                assert run(f"{AS_AGENT} {way}", TAIKIT_API_KEY=key).returncode == 3
            assert run(f"{AS_AGENT} {sys.executable} -c \"open('{folder}/home/operator.key')\"").returncode == 1
            assert os.path.exists(f"{folder}/old")
            assert run(f"sudo -iu taikit taikit approvals approve {approval}").returncode == 0
            assert not os.path.exists(f"{folder}/old")
        finally:
            server.terminate()
    shutil.rmtree(folder)
