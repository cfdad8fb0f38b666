"""A clock that is set ahead, or back. Only the processes that are given its variables see that."""

import time

import pytest

import taikit as library
from support.automations import add, runs, settled, start
from support.processes import taikit, wait_until
from taikit.store import gate, servers

YEAR = 365 * 86_400

pytestmark = pytest.mark.databases("sqlite")


# libfaketime would do, but it breaks the `time.sleep` of Python 3.11 and later when it spares the monotonic clock.
SITE = """
import os, time
real, link = time.time, os.path.join(os.path.dirname(__file__), "ahead")
time.time = lambda: real() + int(os.readlink(link))
"""


class Clock:
    def __init__(self, folder):
        self._folder = folder
        self.variables = {"PYTHONPATH": str(folder)}
        self.set(0)

    def set(self, ahead):
        (self._folder / "next").symlink_to(str(ahead))
        (self._folder / "next").replace(self._folder / "ahead")


@pytest.fixture
def clock(write):
    return Clock(write({"sitecustomize.py": SITE}, "site"))


def test_a_leap_ahead_takes_no_job_from_its_holder_and_deletes_nothing(clock, serve, admin, box, kit, db):
    server = serve(**clock.variables)
    remote, answered = library.connect(server.url, admin), []
    kit.call("facts.add", fact="Holds for a month", expires_at="30d")
    kit.call("notify", message="Kept")
    remote.call("tick")
    wait_until(lambda: not db.row("SELECT 1 FROM jobs WHERE due_at < ? OR state = 'running'", time.time()))
    hourly = add(remote, when={"every": "1h"})
    box.answer = lambda seen: (wait_until(lambda: answered), (200, [], {}))[1]
    slow = start(remote, add(remote, {"id": "a", "tool": "box_list"}))
    wait_until(lambda: box.calls)
    events = db.value("SELECT count(*) FROM audit")

    clock.set(YEAR)
    later = "SELECT count(*) FROM jobs WHERE kind IN ('retention', 'expiry') AND due_at > ?"
    wait_until(lambda: db.value(later, time.time() + YEAR) == 2)
    wait_until(lambda: [each["status"] for each in runs(kit, automation_id=hourly["id"])] == ["missed", "ok"])
    answered.append(True)
    assert (settled(kit, slow)["status"], len(box.calls)) == ("ok", 1)

    clock.set(0)
    assert db.value("SELECT count(*) FROM audit WHERE at < ?", time.time()) >= events
    assert [each["message"] for each in remote.call("notifications.list")["data"]] == ["Kept"]
    assert len(remote.call("recall", query="month")["data"]) == 1
    assert "Traceback" not in server.log


def test_after_a_step_back_nothing_waits_for_the_clock_to_catch_up(clock, serve, kit, db, new_key):
    clock.set(YEAR)
    server, limited = serve(**clock.variables), new_key(rate_limit="1/m")
    remote = library.connect(server.url, server.operator_key)
    schedules = [add(remote, when=when) for when in ({"every": "1h"}, {"cron": "0 * * * *"})]
    remote.call("tick")
    assert [server.get("/api/facts", key).status for key in (limited, limited, "wrong")] == [200, 429, 401]

    clock.set(0)
    assert [server.get("/api/facts", key).status for key in (limited, limited, "wrong")] == [200, 429, 401]
    assert len(kit.call("activity", outcome="unauthorized")["data"]) == 2
    remote.call("tick")
    for table, column in (("automations", "next_at"), ("jobs", "due_at")):
        assert db.value(f"SELECT max({column}) FROM {table}") <= time.time() + 3601
    assert settled(remote, start(remote, schedules[0]))["status"] == "ok"
    assert "Traceback" not in server.log


def test_a_small_step_back_repeats_no_slot_of_a_cron_schedule(clock, db):
    clock.set(7200)
    task = '{"steps": [{"id": "a", "tool": "brief"}]}'
    body = f'{{"name": "a", "when": {{"cron": "* * * * *"}}, "task": {task}}}'
    taikit("automations", "add", "--file", "-", stdin=body.encode(), **clock.variables)
    taikit("tick", **clock.variables)
    taikit("tick")
    assert db.value("SELECT max(due_at) FROM jobs") <= time.time() + 3601 < db.value("SELECT next_at FROM automations")


@pytest.mark.databases("sqlite", "postgresql")
def test_what_a_dead_process_held_before_a_step_back_is_let_go(kit, db):
    kit.call("tick")
    servers.report(db, servers.Server(id="a/0", machine="", url="", version="", home="", started_at=0))
    gate.shut(db)
    db.run("UPDATE servers SET seen_at = seen_at + ?", YEAR)
    db.run("UPDATE reloads SET shut_until = shut_until + ?", YEAR)
    db.run("UPDATE jobs SET state = 'running', attempts = 1, holder = 'elsewhere:1', due_at = ?", time.time() + YEAR)
    assert (servers.running(db), gate.state(db).is_shut) == ([], False)
    kit.call("tick")
    assert db.value("SELECT max(due_at) FROM jobs") <= time.time() + 30
