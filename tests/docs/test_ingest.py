import gzip
import os
import random
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.processes import TAIKIT, in_terminal, taikit, wait_until
from taikit.commands.progress import DELAY
from taikit.docs.reading import MAX_STORED_BYTES
from taikit.docs.storing import BATCH_FILES, WORTH_WORKERS

CONFIG = "# café\nservices:\n\n  db:\n    ports: ['5432:5432']\n"


def report(kit, *roots, **options):
    return kit.call("docs.ingest", paths=list(roots), **options)["data"]


def counts(data):
    return [data[name] for name in ("added", "updated", "unchanged", "removed")]


def skipped(data):
    return {item["path"]: item["reason"] for item in data["skipped"]}


def many_files(count):
    """They are read in the order of their numbers, and stored BATCH_FILES at a time."""
    return {f"f{n:04}": "port 5432\n" + f"{random.Random(n).randbytes(32).hex(' ', 8)}\n" * 90 for n in range(count)}


def test_every_kind_of_text_file_is_read(ingest, places):
    names = ["compose.yml", ".env", "a.service", "crontab", "main.tf", ".hidden/x", "build/out", "dist/a.js", "a.png"]
    ingest(dict.fromkeys(names, "port 5432\n"))
    assert sorted(places("5432")) == sorted(f"{name}:1" for name in names)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_as_people_save_it_gives_the_same_hits(kit, ingest, places, encoding, newline):
    ingest({"a.yml": CONFIG.replace("\n", newline).encode(encoding)})
    assert (places("5432"), places("café")) == (["a.yml:5"], ["a.yml:1"])
    assert kit.call("docs.get", id="infra/a.yml")["data"]["text"] == CONFIG


@pytest.mark.parametrize(
    "content",
    [
        b"#!/bin/sh\0\npsql -p 5432\n",
        b"\x1b[32mok\x1b[0m\x07\n\x1b[1m5432\x1b[0m\n",
        "café ".encode() + b"\xff\nport 5432\n",
        "# сервер базы данных\nport 5432\n".encode("cp1251"),
        "# 数据库服务器的配置文件\nport = 5432\nhost = db\n".encode("gbk"),
        "a\x0cb\u2028c\x85d\re\n5432".encode(),
    ],
)
def test_stray_bytes_do_not_hide_a_line(ingest, places, content):
    ingest({"a": content})
    assert places("5432") == ["a:2"]


@pytest.mark.databases("sqlite")
def test_what_is_skipped_is_reported_with_the_reason(kit, write, monkeypatch):
    root = write(
        {
            "kept": "5432",
            ".git/config": "5432",
            "app/node_modules/a.js": "5432",
            ".taikitignore": "*.log\nold/\n!keep.log\n",
            "a.log": "5432",
            "keep.log": "5432",
            "old/a": "5432",
            "a.gz": gzip.compress(random.Random(1).randbytes(999)),
            "a.out": b"\x7fELF\x02\x01\x01" + bytes(40) + b" 5432 " + bytes(range(256)),
            "zeros": bytes(4000) + b" 5432 ",
        }
    )
    os.mkfifo(root / "pipe")
    for name, target in {"dangling": "nowhere", "self": "self", "up": "..", "zero": "/dev/zero"}.items():
        (root / name).symlink_to(target)
    ran = taikit("docs", "ingest", root, "--json", TAIKIT_HOME=str(root / "state"))
    assert skipped(ran.json["data"]) == {
        ".git/": "folder",
        "app/node_modules/": "folder",
        "a.log": "ignored",
        "old/": "ignored",
        "a.gz": "binary",
        "a.out": "binary",
        "zeros": "binary",
        "pipe": "special",
        "zero": "special",
        "dangling": "dangling-link",
        "self": "link-loop",
        "up": "link-loop",
        "state/": "home",
    }
    assert taikit("impact", "5432", TAIKIT_HOME=str(root / "state")).lines == ["kept:1:5432", "keep.log:1:5432"]


def test_files_and_folders_behind_links_are_read(kit, write, places):
    outside = write({"site": "5432", "deep/er": "5432"}, "outside")
    root = write({"available/a": "5432", "enabled/.keep": ""})
    (root / "enabled/a").symlink_to("../available/a")
    (root / "mirror").symlink_to("available")
    (root / "elsewhere").symlink_to(outside)
    (outside / "deep/back").symlink_to(root)
    (outside / "deep/round").symlink_to(outside)
    report(kit, root)
    assert places("5432") == ["available/a:1", "elsewhere/deep/er:1", "elsewhere/site:1", "enabled/a:1"]


def test_a_name_that_is_not_utf8_is_still_read(ingest, places):
    ingest({os.fsdecode(b"caf\xe9/\xff.conf"): "5432"})
    assert places("5432") == ["caf\\xe9/\\xff.conf:1"]


def test_a_single_file_can_be_a_root(kit, write, places):
    root = write({"crontab": "5432", "other": "5432"})
    report(kit, root / "crontab")
    assert places("5432") == ["crontab:1"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_text_over_the_limit_is_not_stored_but_is_scanned(kit, db, write, encoding):
    filler = "é" + "x" * 98 + "\r\n"
    lines = MAX_STORED_BYTES // len(filler) + 1
    root = write({"big.log": (filler * lines + "password=hunter2 port=5432\r\n").encode(encoding)})
    assert "too large to store" in report(kit, root)["notices"][0]
    assert db.value("SELECT count(*) FROM doc_texts") == 0
    [hit] = kit.call("impact", subject="5432")["data"]
    assert (hit["line"], hit["snippet"]) == (lines + 1, "password=******** port=5432")
    assert kit.call("docs.get", id=hit["typedId"])["data"]["text"] is None


@pytest.mark.databases("sqlite")
def test_large_plain_text_is_passed_over_only_if_no_spelling_is_in_it(ingest, places):
    lines = MAX_STORED_BYTES // 100 + 1
    ingest({"big.log": ("x" * 99 + "\n") * lines + "DB.LAN\nurl=%2Fsrv%2Fdata"})
    assert (places("db.lan"), places("/srv/data")) == ([f"big.log:{lines + 1}"], [f"big.log:{lines + 2}"])
    assert places("5432") == []


def test_ingesting_again_counts_what_changed_and_keeps_ids(kit, write):
    root = write({"same": "1", "edited": "1", "touched": "1", "deleted": "1"})
    assert counts(report(kit, root)) == [4, 0, 0, 0]
    edited = kit.call("docs.get", id="infra/edited")["data"]["id"]
    write({"edited": "2", "touched": "1", "new": "1"})
    (root / "deleted").unlink()
    assert counts(report(kit, root)) == [1, 1, 2, 1]
    assert kit.call("docs.get", id=f"doc:{edited}")["data"]["text"] == "2"


def test_an_unchanged_file_is_not_opened_again(kit, write, monkeypatch):
    root = write({"a": "1", "b": "1", "binary": bytes(99)})
    time.sleep(0.05)
    report(kit, root)
    write({"b": "2"})
    opened, real_open = [], os.open
    monkeypatch.setattr(os, "open", lambda path, *more: opened.append(path) or real_open(path, *more))
    report(kit, root)
    assert [path for path in opened if os.path.isfile(path)] == [str(root / "b")]


def test_a_dry_run_reports_and_creates_nothing(write, home):
    data = taikit("docs", "ingest", write({"a": "1", "b": bytes(99)}), "--dry-run", "--json").json["data"]
    assert (counts(data), skipped(data), home.exists()) == ([1, 0, 0, 0], {"b": "binary"}, False)


def test_a_path_that_does_not_exist_stops_it_before_anything_is_stored(kit, write):
    ran = taikit("docs", "ingest", write({"a": "1"}), "/no/such/folder")
    assert (ran.status, "/no/such/folder does not exist" in ran.err) == (2, True)
    assert kit.call("docs.roots")["data"] == []


def test_roots_of_one_name_stay_apart_and_labels_stay_until_changed(kit, write):
    first, second = write({"a": "1"}, "x/etc"), write({"a": "2"}, "y/etc")
    report(kit, first, scope="ops", project="p")
    report(kit, second, first)
    labels = [(root["source"], root["scope"], root["project"]) for root in kit.call("docs.roots")["data"]]
    assert labels == [("etc", "ops", "p"), ("etc-2", "global", None)]


def test_a_root_inside_another_answers_for_its_own_files(kit, ingest, lanes, places):
    root = ingest({"a": "5432", "team/b": "5432"})
    report(kit, root / "team", scope="team")
    assert (places("5432"), lanes()) == (["a:1", "b:1"], {"a": "global", "b": "team"})
    kit.call("docs.forget", id="team")
    assert lanes() == {"a": "global"}


@pytest.mark.parametrize("emptied", [False, True])
def test_a_vanished_root_is_kept_until_it_is_pruned(kit, ingest, places, emptied):
    ingest({"b": "x"}, "other")
    root = ingest({"a": "5432"})
    shutil.rmtree(root)
    if emptied:
        root.mkdir()
    assert "is kept" in report(kit, root)["notices"][0]
    assert kit.call("docs.prune", dry_run=True)["data"] == {"sources": ["infra"], "docs": 1, "dryRun": True}
    assert places("5432") == ["a:1"]
    kit.call("docs.prune")
    assert kit.call("impact", subject="5432")["meta"]["verdict"] == "clear"


@pytest.mark.parametrize("what", ["infra", "{root}", "infra/ｑжя.txt", "{root}/ｑжя.txt", "doc:2"])
def test_forget_leaves_no_trace_in_the_home(kit, home, server, ingest, write, places, what):
    ingest({"kept": "5432"}, "other")
    root = ingest({"ｑжя.txt": "an earlier ΩΨΦ version"})
    write({"ｑжя.txt": "zebra-quartz ЖЮЯ\n" * 3000})
    assert len(places("zebra-quartz")) == 50
    assert server.get("/health").status == 200
    assert kit.call("docs.forget", id=what.format(root=root))["data"]["docs"] == 1
    assert (places("zebra-quartz"), places("5432")) == ([], ["kept:1"])
    kept = b"".join(file.read_bytes() for file in home.iterdir() if file.is_file())
    assert not [trace for trace in ("zebra-quartz", "ЖЮЯ", "жюя", "ΩΨΦ", "ωψφ") if trace.encode() in kept]
    report(kit, root)
    assert len(places("zebra-quartz")) == 50


def test_a_killed_ingest_lets_others_write_meanwhile_and_loses_nothing(kit, db, write, hold_at):
    files = many_files(3 * BATCH_FILES)
    assert sum(map(len, files.values())) > WORTH_WORKERS
    root = write(files)
    hold = hold_at(root / max(files))
    with subprocess.Popen([TAIKIT, "docs", "ingest", root], stdout=subprocess.DEVNULL) as process, hold:
        wait_until(lambda: db.value("SELECT count(*) FROM docs"))
        kit.call("keys.create", name="meanwhile")
        process.send_signal(signal.SIGKILL)
    assert 0 < db.value("SELECT count(*) FROM docs") < len(files)
    assert kit.call("impact", subject="5432")["meta"]["available"] == len(files)
    assert kit.call("doctor")["data"]["status"] == "ok"


def test_two_ingests_at_once_agree(kit, write, hold_at):
    files = many_files(1200)
    root = write(files)
    with hold_at(root / min(files)) as hold:
        processes = [subprocess.Popen([TAIKIT, "docs", "ingest", root], stdout=subprocess.DEVNULL) for _ in range(2)]
        hold.wait_for(2)
    assert [process.wait() for process in processes] == [0, 0]
    assert kit.call("impact", subject="5432")["meta"]["available"] == len(files)
    assert kit.call("doctor")["data"]["status"] == "ok"


@pytest.mark.databases("sqlite")
def test_a_terminal_gets_a_progress_bar(write, hold_at):
    root = write({"a": "1", "b": "2"})
    with ThreadPoolExecutor() as threads, hold_at(root / "a") as hold:
        shown = threads.submit(in_terminal, "docs", "ingest", root)
        hold.wait_for(1)
        time.sleep(DELAY)
    assert "Reading infra" in shown.result()


def test_a_citation_fetches_the_chunk_that_holds_its_line(kit, ingest):
    ingest({"a#b.md": "# Ports\n" + "\n" * 98 + "db 5432\n"})
    [hit] = kit.call("impact", subject="5432")["data"]
    doc = kit.call("docs.get", id=hit["citation"])["data"]
    assert (hit["citation"], hit["title"], doc["chunks"]) == ("doc:infra/a#b.md#chunk2", "Ports", 3)
    assert doc["text"].split("\n")[hit["line"] - doc["firstLine"]] == "db 5432"


def test_utf8_with_a_stray_byte_keeps_both_spellings(ingest, places):
    ingest({"a": "/srv/café 数据库\n".encode() + b"# Ren\xe9e\n"})
    assert (places("café"), places("数据库"), places("Renée")) == (["a:1"], ["a:1"], ["a:2"])


def test_padding_and_appended_utf16_hide_nothing(ingest, places):
    appended = b"# a list of the hosts that are backed up each night\n" + "redis-cli\r\n".encode("utf-16-le")
    ingest({"crashed": b"#!/bin/sh\nredis-cli ping\n".ljust(4096, b"\0"), "appended": appended})
    assert sorted(places("redis-cli")) == ["appended:2", "crashed:2"]


def test_a_link_whose_folder_has_gone_is_uncertain_and_its_target_is_a_hit(kit, write, places):
    disk, root = write({"a": "rabbit"}, "disk"), write({"b": "x"})
    (root / "data").symlink_to(disk)
    (root / "never").symlink_to("/mnt/nas/share")
    report(kit, root)
    assert places("/mnt/nas") == ["never:None"]
    disk.rename(disk.with_name("off"))
    for _ in range(2):
        assert kit.call("impact", subject="rabbit")["meta"]["verdict"] == "uncertain"
    disk.with_name("off").rename(disk)
    assert places("rabbit") == ["data/a:1"]


def test_an_earlier_inner_root_takes_the_lane_and_project_of_the_outer(kit, write, lanes, places):
    root = write({"a": "x", "b": "kafka"})
    report(kit, root / "b")
    assert "answers for its own files" in report(kit, root, project="p", scope="private")["notices"][0]
    assert (places("kafka", project="p"), set(lanes().values())) == (["b:1"], {"private"})
