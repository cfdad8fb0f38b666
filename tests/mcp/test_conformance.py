"""The protocol's own suite. What it cannot apply to a server of tools alone is listed in the manual."""

import json
import re
import sys
from fnmatch import fnmatch

import pytest

from support.door import node
from support.processes import REPOSITORY

MANUAL = (REPOSITORY / "docs/mcp.md").read_text()
EXCUSED = re.findall(r"`([\w*-]+)`", " ".join(re.findall(r"(?m)^\| (`.*?) \|", MANUAL.partition("## Conformance")[2])))


@pytest.mark.databases("sqlite")
def test_every_scenario_that_applies_passes(kit, serve, tmp_path):
    for prefix in ("test", "json"):
        command = f"{sys.executable} {REPOSITORY}/tests/support/conformance_server.py {prefix}"
        kit.call("tools.import", source=command, name=prefix, mcp=True, trust=True)
    server = serve("--no-auth")
    url, checks = f"{server.url}/api/mcp", []
    for version in ("2026-07-28", "2025-11-25", "2025-06-18"):
        folder = tmp_path / version
        node("conformance.js", "server", "--url", url, "--suite", "all", "--spec-version", version, "-o", str(folder))
        for file in folder.glob("*/checks.json"):
            scenario = re.fullmatch(r"server-(.*)-\d{4}-\d\d-\d\dT.*", file.parent.name)[1]
            checks += [(scenario, check["id"], check["status"]) for check in json.loads(file.read_text())]

    def excuses(scenario, check):
        return {each for each in EXCUSED if fnmatch(scenario, each) or check == each}

    failed = [(scenario, check) for scenario, check, status in checks if status == "FAILURE"]
    assert [each for each in failed if not excuses(*each)] == []
    assert set(EXCUSED) == set().union(*(excuses(*each) for each in failed))
    assert sum(status == "SUCCESS" and not excuses(scenario, check) for scenario, check, status in checks) > 120
