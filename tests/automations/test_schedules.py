import itertools
import random
import subprocess
import threading
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from msgspec import convert

from support.automations import NOTE, add, runs, signed
from support.processes import TAIKIT, taikit, wait_until
from taikit.automations import schedule
from taikit.automations.definition import Definition
from taikit.core.errors import Invalid

NEW_YORK = "America/New_York"
ASK = {"id": "ask", "tool": "ask", "args": {"question": "Go on?"}}


def definition(timezone=None, **when):
    return convert({"when": when, "task": {"steps": [NOTE]}, "timezone": timezone}, Definition)


def slots(cron, start, count, timezone=None):
    zone = ZoneInfo(timezone or "UTC")
    found = schedule.slots_after(definition(timezone, cron=cron), start.replace(tzinfo=zone).timestamp())
    return [datetime.fromtimestamp(slot, zone) for slot in itertools.islice(found, count)]


def put_back(db, seconds):
    """As if that long had passed."""
    with db.transaction():
        db.run("UPDATE automations SET next_at = next_at - ?", seconds)


@pytest.mark.databases
@pytest.mark.parametrize("cron", ["30 1 * * *", "30 2 * * *"])
@pytest.mark.parametrize("change", [datetime(2027, 3, 14), datetime(2027, 11, 7)])
def test_a_daily_slot_fires_once_on_a_day_when_the_clocks_change(cron, change):
    """Through a tick every five minutes, which is how the slots are really worked out."""
    daily, zone = definition(NEW_YORK, cron=cron), ZoneInfo(NEW_YORK)
    begin = (change - timedelta(days=1)).replace(tzinfo=zone).timestamp()
    following, fired = schedule.first_after(daily, begin), []
    for tick in range(int(begin), int(begin) + 70 * 3600, 300):
        if following <= tick:
            due = schedule.due(daily, following, tick)
            assert due.earlier == 0
            fired.append(datetime.fromtimestamp(due.latest, zone).day)
            following = due.following
    assert fired == [change.day - 1, change.day, change.day + 1]


@pytest.mark.databases
def test_arming_in_the_repeated_hour_does_not_fire_what_is_past():
    second_reading = datetime(2027, 11, 7, 1, 10, fold=1, tzinfo=ZoneInfo(NEW_YORK)).timestamp()
    assert schedule.first_after(definition(NEW_YORK, cron="30 1 * * *"), second_reading) > second_reading + 86_400


@pytest.mark.databases
@pytest.mark.parametrize(
    ("cron", "expected"),
    [
        ("@daily", ["01-05 00:00", "01-06 00:00"]),
        ("@WEEKLY", ["01-10 00:00", "01-17 00:00"]),
        ("0 9 * * 7", ["01-10 09:00", "01-17 09:00"]),
        ("0 9 * jan mon-fri", ["01-05 09:00", "01-06 09:00"]),
        # Either day will do when both are given, unless one begins with a star.
        ("0 0 6 * fri", ["01-06 00:00", "01-08 00:00"]),
        ("0 0 */2 * fri", ["01-15 00:00", "01-29 00:00"]),
    ],
)
def test_cron_is_read_as_a_crontab_reads_it(cron, expected):
    assert [f"{slot:%m-%d %H:%M}" for slot in slots(cron, datetime(2027, 1, 4, 12), 2)] == expected


@pytest.mark.databases
def test_what_is_due_accounts_for_every_slot():
    chance = random.Random(8)
    for _ in range(60):
        cron = f"{chance.choice(['*/7', '0', '15,45'])} {chance.choice(['*', '1-3', '*/5'])} * * *"
        zone = chance.choice([NEW_YORK, "Australia/Lord_Howe", None])
        every = [slot.timestamp() for slot in slots(cron, datetime(2027, chance.choice([3, 4, 10, 11]), 1), 300, zone)]
        last = chance.randrange(1, 299)
        due = schedule.due(definition(zone, cron=cron), every[0], every[last] + chance.choice([0, 30]))
        assert (due.earlier, due.last_earlier, due.latest, due.following) == (last, *every[last - 1 : last + 2])


@pytest.mark.databases
def test_years_of_slots_are_not_counted_one_by_one():
    end = datetime(2027, 1, 4, tzinfo=UTC).timestamp()
    due = schedule.due(definition(cron="* * * * *"), end - 20 * 365 * 86_400, end + 5)
    assert (due.earlier, due.last_earlier, due.latest, due.following) == (schedule.MAX_COUNTED, end - 60, end, end + 60)


@pytest.mark.parametrize(
    ("when", "more", "path"),
    [
        ({"cron": "0 0 30 2 *"}, {}, "when.cron"),
        ({"cron": "0 0 * *"}, {}, "when.cron"),
        ({"cron": "* * * * * *"}, {}, "when.cron"),
        ({"cron": "@reboot"}, {}, "when.cron"),
        ({"at": "2001-01-01T00:00"}, {}, "when.at"),
        ({"at": "tomorrow"}, {}, "when.at"),
        ({"every": "0s"}, {}, "when.every"),
        ({"every": "1h", "cron": "@daily"}, {}, "when"),
        ({"condition": "true"}, {}, "when"),
        ({"cron": "@daily"}, {"timezone": "Mars/Olympus"}, "timezone"),
        ({"cron": "@daily"}, {"timezone": "../../etc/passwd"}, "timezone"),
    ],
)
@pytest.mark.databases("sqlite")
def test_a_schedule_that_cannot_fire_is_refused(kit, when, more, path):
    with pytest.raises(Invalid) as caught:
        add(kit, when=when, **more)
    assert [field["path"] for field in caught.value.details["fields"]] == [path]


def test_after_downtime_there_is_one_run_and_a_record_and_no_drift(kit, db):
    add(kit, when={"every": "1h"})
    first = db.value("SELECT next_at FROM automations")
    assert taikit("tick", "--json").json["data"]["fired"] == 0
    put_back(db, 5 * 3600 + 1000)
    assert [taikit("tick", "--json").json["data"]["fired"] for _ in range(2)] == [1, 0]
    assert [(run["status"], run["trigger"].get("missed")) for run in runs(kit)] == [("missed", 4), ("ok", None)]
    assert db.value("SELECT next_at FROM automations") == pytest.approx(first - 1000, abs=0.001)
    assert len(kit.call("sessions.list")["data"]) == 1


def test_a_server_fires_by_itself_and_a_single_time_once(kit, server, monkeypatch):
    often, saved_at = add(kit, when={"every": "1s"}), time.time()
    # However long the saving takes, that time is still to come.
    monkeypatch.setattr("taikit.automations.saving.now", lambda: saved_at)
    once = add(kit, when={"at": datetime.fromtimestamp(saved_at + 1.5, UTC).isoformat()})
    for automation, count in ((once, 1), (often, 3)):
        wait_until(lambda: len(runs(kit, automation_id=automation["id"], status="ok")) >= count)  # noqa: B023
    assert [run["status"] for run in runs(kit, automation_id=once["id"])] == ["ok"]
    assert kit.call("automations.show", id=once["id"])["data"]["nextRunAt"] is None


def test_overlap_is_skipped_and_recorded_and_a_disarmed_one_makes_up_for_nothing(kit, db):
    saved = add(kit, ASK, when={"every": "1h"})
    for _ in range(3):
        put_back(db, 3600)
        kit.call("tick")
    assert [(run["status"], run["trigger"].get("missed")) for run in runs(kit)] == [("waiting", None), ("missed", 2)]
    put_back(db, 3600)
    kit.call("automations.disable", id=saved["id"])
    kit.call("automations.enable", id=saved["id"])
    assert kit.call("tick")["data"]["fired"] == 0
    assert [run["status"] for run in runs(kit)] == ["stopped", "missed"]


def test_a_disabled_principals_schedule_stops_at_once(kit, db, agent):
    add(agent, when={"every": "1h"})
    kit.call("principals.disable", id="agent")
    put_back(db, 3600)
    kit.call("tick")
    wait_until(lambda: runs(kit))
    assert ([run["status"] for run in runs(kit)], kit.call("sessions.list")["data"]) == (["missed"], [])
    assert "automations-stranded" in [each["code"] for each in kit.call("doctor")["data"]["findings"]]


def test_doctor_says_when_nothing_fires_the_schedules(kit, db):
    add(kit, when={"every": "1h"})
    put_back(db, 7200)
    assert "schedules-overdue" in [each["code"] for each in kit.call("doctor")["data"]["findings"]]


def test_a_tick_from_outside_takes_a_bearer_or_a_signature(kit, db, serve, new_key):
    secret = "whsec_" + "QUJD" * 8
    server = serve(TAIKIT_TICK_SECRET=secret, TAIKIT_SCHEDULER="false")
    add(kit, when={"every": "1h"})
    bearer = {"Authorization": f"Bearer {secret}"}
    for headers in (bearer, signed(secret, b"")):
        put_back(db, 3600)
        replies = [server.post("/api/tick", b"", headers=headers) for _ in range(2)]
        assert [(reply.status, reply.json["data"]["fired"]) for reply in replies] == [(202, 1), (202, 0)]
        wait_until(lambda: runs(kit)[-1]["status"] == "ok")
    wrong = [
        {},
        {"Authorization": "Bearer " + "x" * 38},
        signed("whsec_" + "WFla" * 8, b""),
        signed(secret, b"", age=400),
    ]
    assert {server.post("/api/tick", b"", headers=headers).status for headers in wrong} == {401}
    assert server.get("/api/automations", headers=bearer).status == 401
    assert server.post("/api/tick", b"", new_key(role="editor")).status == 403


@pytest.mark.databases("postgresql")
def test_with_racing_ticks_and_a_killed_server_each_slot_fires_once(kit, db, box, serve, admin):
    count = 1000
    steps = [[{"id": "a", "tool": "box_show", "args": {"name": f"n{number}"}}] for number in range(count)]
    drafts = [{"name": f"n{at}", "when": {"every": "1d"}, "task": {"steps": each}} for at, each in enumerate(steps)]
    kit.call("automations.apply", folder="fleet", automations=drafts)
    doomed, other = (serve(TAIKIT_TOOL_CALL_RATE="100000/m") for _ in range(2))
    held, killed = threading.Semaphore(0), threading.Event()

    def answer(seen):
        # Each server has four runs going, so with eight held here both are in mid-call.
        if len(box.calls) > 100:
            held.release()
            killed.wait(60)
        return 200, {}, {}

    box.answer = answer
    put_back(db, 86_400)
    ticks = [threading.Thread(target=at.post, args=("/api/tick", b"", admin)) for at in (doomed, other) * 3]
    for thread in ticks:
        thread.start()
    assert all(held.acquire(timeout=60) for _ in range(8))
    for thread in ticks:
        thread.join()
    doomed.kill()
    killed.set()
    subprocess.run([TAIKIT, "tick"], check=True, capture_output=True)
    wait_until(lambda: not db.value("SELECT count(*) FROM runs WHERE finished_at IS NULL"), 240, pause=0.2)
    every = runs(kit)
    assert Counter(run["status"] for run in every) == {"ok": count - 4, "interrupted": 4}
    assert len({run["automationId"] for run in every}) == len({seen.target for seen in box.calls}) == len(box.calls)
    assert len(box.calls) == count


def test_a_process_that_is_killed_while_it_fires_loses_no_slot(kit, db):
    drafts = [{"name": f"n{at}", "when": {"every": "1d"}, "task": {"steps": [NOTE]}} for at in range(400)]
    kit.call("automations.apply", folder="fleet", automations=drafts)
    put_back(db, 86_400)
    with subprocess.Popen([TAIKIT, "tick"], stdout=subprocess.DEVNULL) as ticking:
        wait_until(lambda: db.value("SELECT count(*) FROM runs"), pause=0.001)
        ticking.kill()
    with db.snapshot():
        due = db.value("SELECT count(*) FROM automations WHERE next_at < ?", time.time())
        assert due + db.value("SELECT count(DISTINCT automation_id) FROM runs") == 400
