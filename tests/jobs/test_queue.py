import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec import Struct

from support.processes import taikit, wait_until
from taikit.context import Context
from taikit.core import job as jobs
from taikit.core.caller import Caller
from taikit.core.errors import Conflict
from taikit.jobs import queue, runner


class Note(Struct):
    text: str = ""


@pytest.fixture
def ctx(kit):
    return kit.context(Caller.operator("python"))


@pytest.fixture
def declare(kit, monkeypatch):
    """Declares the kind `note`, and gives the list of the notes that it is run with."""
    monkeypatch.setattr(kit.table, "job_names", {"note": __name__})

    def declare_with(work=lambda text: None, **options):
        ran = []
        monkeypatch.setattr(kit.table, "queued", {"note": ("jobs", "every" in options)})

        @jobs.job("note", **options)
        def handle(ctx: Context, payload: Note) -> None:
            ran.append(payload.text)
            work(payload.text)

        return ran

    return declare_with


def make_due(db):
    db.run("UPDATE jobs SET due_at = 0")


def test_each_job_runs_once_however_many_race_and_in_order_within_its_key(kit, ctx, declare):
    ran = declare()
    for number in range(60):
        queue.enqueue(ctx, "note", Note(f"{number % 3} {number:02}"), ordering_key=str(number % 3))
    with ThreadPoolExecutor(6) as threads:
        assert sum(threads.map(lambda _: kit.call("tick")["data"]["ran"], range(6))) == 60
    assert sorted(ran, key=lambda text: text[0]) == sorted(set(ran))
    assert kit.call("jobs.list")["data"] == []


def test_a_job_waits_for_its_time_and_goes_with_its_transaction(kit, ctx, declare):
    ran = declare()
    queue.enqueue(ctx, "note", Note("later"), delay=600)

    def fail_halfway():
        with ctx.db.transaction():
            queue.enqueue(ctx, "note", Note("undone"))
            raise KeyError

    with pytest.raises(KeyError):
        fail_halfway()
    assert kit.call("tick")["data"]["ran"] == 0
    make_due(ctx.db)
    kit.call("tick")
    assert ran == ["later"]


def test_a_dedupe_key_merges_with_a_waiting_job_but_not_with_a_running_one(ctx, declare):
    declare()
    first = queue.enqueue(ctx, "note", dedupe_key="a", delay=600)
    assert queue.enqueue(ctx, "note", dedupe_key="a") == first == queue.claim(ctx).id
    assert queue.enqueue(ctx, "note", dedupe_key="a") != first


def test_a_failing_job_backs_off_holds_its_line_and_is_then_given_up(kit, ctx, declare, monkeypatch):
    monkeypatch.setattr(queue, "FIRST_RETRY", 600)

    def fail(text):
        if text == "bad":
            raise Conflict("it clashes")

    ran = declare(fail, attempts=2)
    for text in ("bad", "next"):
        queue.enqueue(ctx, "note", Note(text), ordering_key="line")
    assert [kit.call("tick")["data"] for _ in range(2)] == [{"fired": 0, "ran": n, "failed": n} for n in (1, 0)]
    make_due(ctx.db)
    kit.call("tick")
    [left] = kit.call("jobs.list")["data"]
    assert (ran, left["state"], left["attempts"], left["error"]) == (["bad", "bad", "next"], "failed", 2, "it clashes")


def test_a_dead_workers_job_is_taken_over_and_the_dead_cannot_finish_it(ctx, declare):
    declare()
    queue.enqueue(ctx, "note")
    lost = queue.claim(ctx)
    assert queue.claim(ctx) is None
    make_due(ctx.db)
    assert (queue.claim(ctx).attempt, lost.attempt) == (2, 1)
    queue.finish(ctx, lost, None)
    assert ctx.db.rows("SELECT state FROM jobs") == [("running",)]


def test_a_job_of_one_attempt_never_starts_twice(ctx, declare):
    declare(attempts=1)
    queue.enqueue(ctx, "note")
    queue.claim(ctx)
    make_due(ctx.db)
    assert (queue.claim(ctx), ctx.db.rows("SELECT state FROM jobs")) == (None, [("failed",)])


def test_a_long_job_keeps_its_lease(kit, ctx, declare, monkeypatch):
    monkeypatch.setattr(queue, "LEASE", 0.15)
    release = threading.Event()
    ran = declare(lambda text: release.wait(60))
    queue.enqueue(ctx, "note")
    job = queue.claim(ctx)
    first_ends = ctx.db.value("SELECT due_at FROM jobs")
    with ThreadPoolExecutor(1) as threads:
        running = threads.submit(runner.run, ctx, job)
        wait_until(lambda: ctx.db.value("SELECT due_at FROM jobs") > first_ends + queue.LEASE)
        taken = queue.claim(ctx, due_by=first_ends + queue.LEASE)
        release.set()
    assert (taken, running.result(), len(ran)) == (None, True, 1)


def test_a_recurring_job_stands_in_the_queue_once(kit, ctx, declare):
    declare(every="1h")
    assert [kit.call("tick")["data"]["ran"] for _ in range(2)] == [1, 0]
    [(state, due_at)] = ctx.db.rows("SELECT state, due_at FROM jobs")
    assert (state, round((due_at - time.time()) / 3600)) == ("queued", 1)


@pytest.fixture
def aged(kit, db, new_key):
    """Old rows beside new ones. Gives a function that says what is left."""
    kit.call("tokens.create", ephemeral=True)
    owner = kit.call("tokens.create", ephemeral=True)["data"]["principal"]["id"]
    kit.call("docs.upload", machine="nas", path="/etc")
    db.run("UPDATE roots SET owner = ?", owner)
    db.run("UPDATE audit SET at = at - 91 * 86400")
    db.run("UPDATE tokens SET expires_at = 1")
    db.run("UPDATE principals SET expires_at = 1 WHERE expires_at IS NOT NULL")
    new_key()
    counts = ("audit WHERE operation <> 'tick'", "tokens", "principals WHERE expires_at = 1")
    return lambda: [db.value(f"SELECT count(*) FROM {source}") for source in counts]


def test_tick_prunes_by_each_tables_rule(db, aged):
    taikit("tick", TAIKIT_AUDIT_RETENTION="1y")
    assert aged() == [4, 1, 1]
    make_due(db)
    taikit("tick")
    assert aged() == [1, 1, 1]


def test_a_server_prunes_by_itself(aged, serve):
    serve("--no-auth")
    wait_until(lambda: aged() == [1, 1, 1])


def test_with_no_server_the_command_that_queues_a_job_runs_it(db, aged):
    with db.transaction():
        db.skip_serials("audit", "id", 999)
    taikit("roles", "create", "ops")
    assert aged() == [2, 1, 1]
