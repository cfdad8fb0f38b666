import subprocess
import sys

import pytest

from support.machine import wait_for_end
from support.processes import wait_until
from taikit.core.errors import Invalid
from taikit.tools import command
from taikit.tools.child import Child
from taikit.tools.definition import Failure

pytestmark = pytest.mark.databases()

STUBBORN = ["sh", "-c", 'trap "" TERM; sleep 60 & echo $$ $! > "$1.new"; mv "$1.new" "$1"; wait', "sh", "{path}"]


def run(argv, args=None, **options):
    return command.run(argv, args or {}, **{"cwd": None, "env": {}, "timeout": 30, "max_bytes": 100_000} | options)


def failure(*arguments, **options):
    with pytest.raises(Failure) as raised:
        run(*arguments, **options)
    return raised.value


def test_only_an_identifier_in_braces_is_a_placeholder():
    argv = ["x", "{b}", "{{.Names}}", "{{end}}", "{}", "{print $1}", "{a: .b}", "--to={a}:{b}"]
    assert command.placeholders(argv) == ["b", "a"]
    assert command.command_line(argv, {"a": "{b}", "b": "1"}) == ["x", "1", *argv[2:-1], "--to={b}:1"]


@pytest.mark.parametrize(
    "argv",
    [
        ["{program}"],
        ["sh", "-c", "echo {x}"],
        ["/bin/bash", "-lc", "{x}"],
        ["bash", "-euo", "pipefail", "-c", "--", "echo {x}"],
        ["sudo", "-u", "app", "sh", "-c", "echo {x}"],
        ["python3.11", "-W", "ignore", "-uc", "print({x})"],
        ["python", "-cprint({x})"],
        ["node", "--eval=f({x})"],
        ["perl", "-e", "1;", "-ne", "print {x}"],
        ["awk", "-F", ":", "/{x}/"],
        ["su", "app", "-c", "echo {x}"],
    ],
)
def test_a_placeholder_is_never_the_program_or_its_code(argv):
    with pytest.raises(Invalid, match=r"^command: .*pass .*argument"):
        command.placeholders(argv)


@pytest.mark.parametrize(
    "argv",
    [
        ["sh", "-c", 'echo "$1"', "sh", "{x}"],
        ["python", "-c", "print(1)", "{x}"],
        ["python", "tool.py", "-c", "{x}"],
        ["bash", "tool.sh", "-c", "{x}"],
        ["awk", "-v", "x={x}", "{ print x }"],
        ["grep", "-c", "{x}"],
    ],
)
def test_a_placeholder_may_be_a_further_argument(argv):
    assert command.placeholders(argv) == ["x"]


def test_each_kind_of_value_becomes_its_elements():
    args = {"many": ["a b", 2**70], "null": None, "flag": False, "object": {"k": [1]}, "number": -1, "empty": ""}
    argv = ["x", "{many}", "{null}", "{absent}", "--n={absent}", "{flag}", "{object}", "{number}", "{empty}"]
    assert command.command_line(argv, args) == ["x", "a b", str(2**70), "false", '{"k":[1]}', "-1", ""]


@pytest.mark.parametrize(
    ("element", "value"),
    [
        ("{v}", "-hush"),
        ("{v}", ["a", "-hush"]),
        ("{v}.txt", "-hush"),
        ("{v}-x", ""),
        ("a{v}", "hush\0"),
        ("/{v}", None),
    ],
)
def test_a_value_that_changes_the_commands_meaning_is_refused_and_not_repeated(element, value):
    with pytest.raises(Invalid, match=r"^args\.v: ") as raised:
        command.command_line(["x", element], {"v": value})
    assert "hush" not in raised.value.message


def test_a_value_may_begin_with_a_dash_where_it_cannot_be_an_option():
    assert command.command_line(["x", "--a={v}", "--", "{v}"], {"v": "-r"}) == ["x", "--a=-r", "--", "-r"]


def test_a_command_gets_its_values_as_they_are_and_no_input(tmp_path):
    output = run(["sh", "-c", 'cat; printf %s "$1"; pwd -P >&2', "sh", "{v}"], {"v": "é; $(id)"}, cwd=str(tmp_path))
    assert output == {"exitCode": 0, "stdout": "é; $(id)", "stderr": f"{tmp_path.resolve()}\n"}


def test_a_command_sees_only_safe_variables_and_its_own(monkeypatch):
    monkeypatch.setenv("CLOUD_SECRET", "hush")
    names = {line.partition("=")[0] for line in run(["env"], env={"GIVEN": "1"})["stdout"].splitlines()}
    assert {"PATH", "HOME", "GIVEN"} <= names
    assert not {"CLOUD_SECRET", "TAIKIT_HOME"} & names


def test_each_way_to_fail_has_its_code(tmp_path):
    failed = failure(["sh", "-c", "echo no >&2; exit 3"])
    assert (failed.code, failed.output) == ("upstream", {"exitCode": 3, "stdout": "", "stderr": "no\n"})
    assert failure([str(tmp_path / "missing")]).code == "unreachable"
    assert "missing" in failure(["true"], cwd=str(tmp_path / "missing")).message
    assert failure(["yes"]).code == "too-large"
    assert failure(["sh", "-c", "exec >&- 2>&-; sleep 60"], timeout=0.2).code == "timeout"


def test_a_timeout_ends_children_and_grandchildren_that_ignore_sigterm(tmp_path, monkeypatch):
    pids = tmp_path / "pids"

    def settled_child(*arguments, **options):
        """Its time begins once it ignores the signal."""
        child = Child(*arguments, **options)
        wait_until(pids.exists)
        return child

    monkeypatch.setattr(command, "Child", settled_child)
    assert failure(STUBBORN, {"path": str(pids)}, timeout=0.01).code == "timeout"
    wait_for_end(pids.read_text())


def test_what_a_command_leaves_in_the_background_is_ended_and_not_waited_for():
    pid = run(["sh", "-c", "sleep 60 & echo $!"])["stdout"]
    wait_for_end(pid)


def test_nothing_outlives_a_killed_parent(tmp_path):
    pids = tmp_path / "pids"
    script = f"""
import time
from taikit.tools.child import Child
child = Child({[*STUBBORN[:-1], str(pids)]}, cwd=None, env=dict(), stdin=None)
print("started", flush=True)
time.sleep(60)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        wait_until(pids.exists)
        parent.kill()
    wait_for_end(pids.read_text())
