"""Long docs, and more files than one process should read."""

import os
import random
import re
import signal
import sys

import pytest

from support import processes
from support.machine import children
from taikit.core.folding import fold
from taikit.core.sources import Sources
from taikit.docs import index, storing
from taikit.kit import Kit
from taikit.store.text_index import PART_LENGTH, PARTS, TEXTS


def long_text(words):
    return "".join(f"w{number:06x}.example\n" for number in range(words))


def test_each_word_of_a_long_doc_is_found_until_it_is_replaced(db, ingest, write, places):
    ingest({"a.conf": "", "long.conf": f"aaa zzz 5000-6000\n{long_text(1000)}", "z.conf": "ab\n"})
    assert all(TEXTS.holding(db, [f"w{number:06x}.example"]) == {2} for number in range(0, 1000, 27))
    assert places("aaa zzz") == ["long.conf:1"]
    write({"long.conf": "short\n"})
    assert (places("w0003e7.example"), places("ab"), places("short")) == ([], ["z.conf:1"], ["long.conf:1"])
    assert db.value("SELECT count(*) FROM doc_text_index") == 3


@pytest.mark.databases("sqlite")
def test_the_longest_docs_keep_to_their_own_rows_and_are_copied_whole(db, ingest, new_database):
    words = PARTS * PART_LENGTH // 14
    ingest({"a.conf": long_text(words), "b.conf": long_text(words // 2), "c.conf": long_text(words // 2)})
    assert index.inconsistent(db) == set()
    copy = new_database("sqlite")
    assert processes.taikit("db", "copy", "--to", copy).status == 0
    for number, docs in ((words - 1, 1), (words // 2 - 1, 3)):
        assert len(processes.taikit("impact", f"w{number:06x}.example", TAIKIT_DATABASE_URL=copy).lines) == docs


@pytest.mark.databases("sqlite")
@pytest.mark.skipif(sys.platform != "linux", reason="it finds the workers in /proc")
@pytest.mark.parametrize("fate", ["living", "killed", "unstartable"])
def test_workers_store_what_one_process_would(db, ingest, tmp_path, monkeypatch, fate):
    files = {f"{number}.conf": f"password = hunter{number}\nport {number} Größe\n" for number in range(40)}
    root, others, seen = ingest(files | {"binary": b"\0\1\2\3" * 9}), children(os.getpid()), set()

    def progress(label, done, total):
        for pid in children(os.getpid()) - others - seen:
            seen.add(pid)
            if fate == "killed":
                os.kill(pid, signal.SIGKILL)

    monkeypatch.setattr(storing, "WORTH_WORKERS", 0)
    monkeypatch.setattr(storing, "BATCH_BYTES", 400)
    if fate == "unstartable":
        monkeypatch.setattr(sys, "executable", str(tmp_path / "none"))
    with Kit(Sources(str(tmp_path / "other")), progress=progress) as other:
        other.call("docs.ingest", paths=[root])
        for table in ("doc_texts", "doc_text_index", "doc_word_index"):
            assert other.store.database().rows(f"SELECT * FROM {table}") == db.rows(f"SELECT * FROM {table}")
    assert (bool(seen), children(os.getpid())) == (fate != "unstartable", others)


@pytest.mark.databases
def test_a_long_text_folds_as_its_lines_do():
    chance = random.Random(1)
    pieces = ["A" * 300, "\n", "\n", "İ", "I", "\u0307", "\u0323", "ß", "É", "ﬁ", "한"]
    for _ in range(200):
        text = "".join(chance.choices(pieces, k=150))
        assert fold(text) == "".join(fold(cluster) for cluster in re.split("(?=[A\n])", text))
