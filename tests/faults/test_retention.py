"""No table grows for ever by itself."""

import time

import pytest

from support.automations import add, run
from support.model import talk
from taikit.store.tables import KEPT_VERSIONS, TABLES

YEAR = 365 * 86_400

# Each row is something that somebody asked to have kept, and a command removes or ends it.
ASKED_FOR = """
    keys roles roots facts sessions visions apps baselines packs sources connectors rules mcp_servers resources channels
    automations phones
"""
# Each row stands for a record or a file that is there now, or the table has a fixed number of them.
DERIVED = "docs doc_texts tools mentions fact_counts word_totals milestones reloads switches"
# The job `tidy-grants` prunes it, since each grant has a mention to take along.
TIDIED = "grants"


@pytest.mark.databases("sqlite")
def test_each_table_has_a_rule_or_goes_with_its_parent_or_is_listed_here(db):
    cascade = "SELECT 1 FROM pragma_foreign_key_list(?) WHERE on_delete = 'CASCADE' AND \"table\" <> 'principals'"
    listed = f"{ASKED_FOR} {DERIVED} {TIDIED}".split()
    assert [at.name for at in TABLES if not (at.retention or db.row(cascade, at.name) or at.name in listed)] == []


def counts(db):
    return {table.name: db.value(f"SELECT count(*) FROM {table.name}") for table in TABLES}


def test_all_that_daily_work_leaves_behind_is_gone_in_time(model, kit, db, box, monkeypatch):
    def prune():
        with monkeypatch.context() as patch:
            for module in ("jobs", "guard"):
                patch.setattr(f"taikit.{module}.jobs.trusted_now", lambda: time.time() + 2 * YEAR)
            db.run("UPDATE jobs SET due_at = 0")
            kit.call("tick")

    hook = add(kit, {"id": "a", "tool": "box_list"})
    prune()
    before = counts(db)
    kit.call("tokens.create", ephemeral=True)
    kit.call("notify", message="Hello")
    kit.call("emit", topic="go", id="once")
    kit.call("slots.report", slots=[{"id": "home", "label": "Home"}])
    asked = kit.call("ask", question="Go on?", callback=True, attachments=[{"name": "a.txt", "data": "eA=="}])["data"]
    kit.call("interactions.answer", id=asked["id"], answer="yes")
    parked = kit.call("tools.call", name="box_restart", args={"name": "web"})["data"]["approvalId"]
    kit.call(
        "approvals.decide", ids=[parked], decision={"approve": True, "remember": {"reach": "tool", "duration": "1h"}}
    )
    run(kit, hook)
    talk(kit)
    gone = kit.call("principals.create", name="gone")["data"]["id"]
    db.run("UPDATE threads SET owner = ?", gone)
    kit.call("principals.delete", id=gone)
    grown = {name for name, count in counts(db).items() if count > before[name]}
    assert grown >= {"approvals", "deliveries", "grants", "media", "messages", "run_calls", "tokens", "turn_events"}
    prune()
    # A deleted principal stays, so that records can name their author.
    assert counts(db) == before | {"principals": before["principals"] + 1}


def test_a_history_keeps_its_recent_versions_and_its_last_hundred(kit, db):
    with db.transaction():
        kit.call("facts.add", fact="Old, and never changed")
        busy = kit.call("facts.add", fact="Version 1")["data"]["id"]
        for number in range(2, KEPT_VERSIONS + 11):
            kit.call("facts.edit", id=busy, fact=f"Version {number}")
    for aged, first in ((5, 6), (999, 11)):
        db.run("UPDATE versions SET created_at = 0 WHERE number <= ?", aged)
        db.run("UPDATE jobs SET due_at = 0")
        kit.call("tick")
        assert db.rows("SELECT min(number) FROM versions GROUP BY record_id ORDER BY record_id") == [(1,), (first,)]


def test_a_client_that_was_allowed_goes_once_it_has_long_held_no_token(kit, db):
    for name, consented_at in (("forgotten", 1), ("in use", 1), ("recent", time.time())):
        db.insert("mcp_clients", {"id": name, "body": "{}", "created_at": 1, "consented_at": consented_at})
    kit.call("keys.create", name="any")
    db.run("UPDATE tokens SET via = 'in use'")
    kit.call("tick")
    assert sorted(db.rows("SELECT id FROM mcp_clients")) == [("in use",), ("recent",)]
