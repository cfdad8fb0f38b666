"""A root belongs to the machine that ingested it."""

import shutil

import pytest

import taikit as library
from support.processes import taikit, wait_until

pytestmark = pytest.mark.databases("postgresql")


@pytest.fixture
def other(monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setenv("TAIKIT_MACHINE", "other")
        with library.open(tmp_path / "other") as kit:
            patch.delenv("TAIKIT_MACHINE")
            yield kit


def verdict(kit, subject="9999"):
    meta = kit.call("impact", subject=subject)["meta"]
    return meta["verdict"], *(reason["code"] for reason in meta["reasons"])


def test_another_machine_answers_from_the_stored_text_and_says_how_old_it_is(kit, db, other, ingest, write):
    ingest({"a": "5432"})
    db.run("UPDATE roots SET ingested_at = ingested_at - 130")
    write({"a": "changed"})
    answer = other.call("impact", subject="5432")
    [copy] = answer["meta"]["copies"]
    assert ([hit["snippet"] for hit in answer["data"]], copy["machine"]) == (["5432"], kit.settings.machine_name)
    assert 130 <= copy["ageSeconds"] < 180
    assert f"infra is as {copy['machine']} had it 2m ago" in taikit("impact", "5432", TAIKIT_MACHINE="other").err
    assert kit.call("impact", subject="5432")["meta"]["copies"] == []
    assert verdict(other, "5432") == ("clear",)


def test_an_old_copy_is_never_clear_until_its_machine_has_looked_again(kit, db, other, ingest):
    ingest({"a": "5432"})
    db.run("UPDATE roots SET ingested_at = ingested_at - 16 * 60")
    assert verdict(other) == ("uncertain", "copy-old")
    other.call("tick")
    assert verdict(other) == ("uncertain", "copy-old")
    kit.call("tick")
    assert verdict(other) == ("clear",)


def test_a_server_keeps_its_machines_roots_fresh(db, other, ingest, write, serve):
    ingest({"a": "x"})
    write({"b": "9999"})
    serve()
    wait_until(lambda: verdict(other) == ("dependents",))


def test_only_its_own_machine_prunes_it(kit, other, ingest):
    shutil.rmtree(ingest({"a": "5432"}))
    assert other.call("docs.prune")["data"]["sources"] == []
    assert other.call("doctor.fix")["data"]["repaired"] == []
    assert verdict(kit) == ("uncertain", "root-missing")
    assert (verdict(other), other.call("docs.prune")["data"]["sources"]) == (("uncertain", "copy-incomplete"), [])
    assert verdict(other, "5432")[0] == "dependents"
    assert kit.call("docs.prune")["data"]["sources"] == ["infra"]


def test_one_path_on_two_machines_is_two_roots(kit, other, ingest, write):
    ingest({"a": "5432"})
    other.call("docs.ingest", paths=[write({"a": "6379"})])
    hits = other.call("impact.many", subjects=["5432", "6379"])["data"]
    assert [(hit["subject"], hit["source"]) for hit in hits] == [("5432", "infra"), ("6379", "infra-2")]


def test_an_upload_cannot_pass_for_a_machines_own_root(kit, other, write):
    root = write({"a": "5432"})
    other.call("docs.ingest", paths=[root])
    with pytest.raises(library.TaikitError, match="ingested straight into the database"):
        kit.call("docs.upload", machine="other", path=root, removed=["a"])
    assert verdict(kit, "5432") == ("dependents",)


def test_a_file_too_large_to_store_makes_other_machines_unsure(kit, other, ingest):
    ingest({"big": "some words\n" * 1_600_000})
    assert (verdict(kit), verdict(other)) == (("clear",), ("uncertain", "file-unreadable"))


@pytest.mark.parametrize("named", ["infra/hr", "link"])
def test_forgetting_an_inner_root_from_elsewhere_does_not_publish_it(kit, other, write, lanes, tmp_path, named):
    root = write({"a": "x", "hr/pay": "5432"})
    (tmp_path / "link").symlink_to(root / "hr")
    kit.call("docs.ingest", paths=[tmp_path / named], scope="private", source="hr")
    kit.call("docs.ingest", paths=[root])
    forgotten = taikit("docs", "forget", "hr", TAIKIT_MACHINE="other").status == 0
    assert (forgotten, lanes()) in [(True, {"a": "global"}), (False, {"a": "global", "pay": "private"})]
