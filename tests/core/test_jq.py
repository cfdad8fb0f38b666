"""CI runs these on both engines: JQ_ENGINE=pyjq chooses the other."""

import importlib.util
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from support.machine import children
from support.processes import wait_until
from taikit.core.errors import Unimplemented
from taikit.core.jq.pool import Jq, JqError
from taikit.core.settings import Settings

pytestmark = pytest.mark.databases()

ENGINE = os.environ.get("JQ_ENGINE", "jq")
FOREVER = "def f: f; f"


@pytest.fixture
def jq():
    with closing(Jq(Settings(jq_engine=ENGINE))) as workers:
        yield workers


@pytest.mark.parametrize(
    ("expression", "value", "outputs"),
    [
        (".a", {"a": "é\n数"}, ["é\n数"]),
        (".[]", [1, None, {}], [1, None, {}]),
        ("empty", None, []),
        ("true # a comment at the end", None, [True]),
        ("def twice: . * 2; twice", 2, [4]),
        ("fromdate", "2027-01-04T00:00:00Z", [1799020800]),
        ('test("^a.c$")', "abc", [True]),
    ],
)
def test_an_expression_gives_its_outputs(jq, expression, value, outputs):
    assert jq.run(expression, value) == outputs


@pytest.mark.skipif(ENGINE == "pyjq", reason="pyjq's older jq has only floating point numbers")
def test_large_integers_survive(jq):
    assert jq.run(".id", {"id": 2**63 + 1}) == [2**63 + 1]


def test_the_environment_is_empty(jq, monkeypatch):
    monkeypatch.setenv("SECRET", "hunter2")
    assert jq.run("env", None) == [{}]
    # pyjq's older jq has no $ENV.
    assert ENGINE == "pyjq" or jq.run("$ENV", None) == [{}]


@pytest.mark.parametrize(
    "expression",
    [
        'import "data" as $d {{search: "{folder}"}}; $d',
        'include "code" {{search: "{folder}"}}; leak',
        '# comment\nimport "data" as $d {{search: "{folder}"}}; $d',
        '"code" | modulemeta',
    ],
)
def test_files_cannot_be_read(jq, write, expression):
    folder = write({"data.json": '"hunter2"', "code.jq": 'def leak: "hunter2";'})
    with pytest.raises(JqError, match=r"syntax error|not available"):
        jq.run(expression.format(folder=folder), None)


@pytest.mark.parametrize("expression", [".[", "nosuch(1)", "false) | (true", "$undefined", "true\0"])
def test_what_is_not_a_program_does_not_compile(jq, expression):
    with pytest.raises(JqError):
        jq.compile(expression)


def test_a_compile_error_does_not_repeat_the_program(jq):
    with pytest.raises(JqError) as caught:
        jq.compile('.a == "hunter2" and and')
    assert "syntax error" in str(caught.value)
    assert "hunter2" not in str(caught.value)


def test_a_runaway_expression_is_stopped_and_the_next_one_runs(jq):
    with pytest.raises(JqError, match=r"more than 0\.5 s"):
        jq.run(FOREVER, None)
    assert jq.run("1", None) == [1]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_memory_is_capped(jq):
    with pytest.raises(JqError, match="memory"):
        jq.run('reduce range(30) as $_ ("x"; . + .) | length', None, timeout=60)
    assert jq.run("1", None) == [1]


def test_threads_get_their_own_answers(jq):
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(lambda n: jq.run(". + 1", n), range(400))) == [[n + 1] for n in range(400)]


def test_copies_of_a_runaway_expression_do_not_queue_up(jq):
    def failure(_):
        with pytest.raises(JqError) as caught:
            jq.run(FOREVER, None)
        return str(caught.value)

    with ThreadPoolExecutor(12) as threads:
        assert sum("more than" in each for each in threads.map(failure, range(12))) <= 4


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_killed_worker_is_replaced(jq):
    before = children(os.getpid())
    jq.run("1", None)
    [worker] = children(os.getpid()) - before
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: "zombie" in Path(f"/proc/{worker}/status").read_text())
    assert jq.run("2", None) == [2]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_busy_worker_does_not_outlive_a_killed_parent():
    script = "from taikit.core.jq.pool import Jq; from taikit.core.settings import Settings\n"
    script += f"jq = Jq(Settings(jq_engine={ENGINE!r})); jq.run('1', 0); print(flush=True); jq.run({FOREVER!r}, 0, 2)"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        [worker] = children(parent.pid)
        time.sleep(0.2)
        parent.kill()

    def ended():
        try:
            return "zombie" in Path(f"/proc/{worker}/status").read_text()
        except OSError:
            return True

    wait_until(ended, 20)


@pytest.mark.skipif(importlib.util.find_spec("pyjq") is not None, reason="pyjq is installed")
def test_a_missing_engine_gives_the_install_command():
    with pytest.raises(Unimplemented, match=r'pip install "\.\[pyjq\]"'):
        Jq(Settings(jq_engine="pyjq")).run("1", None)
