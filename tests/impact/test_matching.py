"""The table of exact and partial hits is in the conformance vectors. These are its edges."""

import random
import unicodedata

import pytest

from support.oracle import lines_with_hits
from taikit.docs.passage import Passage
from taikit.impact.matcher import search
from taikit.impact.snippet import snippet
from taikit.impact.subject import Subject


def judged(subject, line):
    found = list(search(Subject(subject, ["/home/me"]), Passage(line, "a"), inside_secrets=True))
    return found[0][2][0].name.lower() if found else "none"


@pytest.mark.parametrize(
    ("subject", "line", "expected"),
    [
        ("5432", "15432 54321 5432", "exact"),
        ("5432", "on port 5432.", "exact"),
        ("5432", "port5432", "partial"),
        ("5432", "db%3A5432 a%205432", "partial"),
        ("5432", "-p15432", "none"),
        ("5432", "abcdef5432abcde", "partial"),
        ("5432", "abcdef5432abcdef", "none"),
        ("5432", "数据库的端口是5432请不要修改它谢谢大家了", "exact"),
        ("5432", "５４３２", "exact"),
        ("5432", "5432²", "partial"),
        ("1234567890123456", "id 1234567890123456", "exact"),
        ("postgres", "a\\npostgres", "partial"),
        ("postgres", "\x1b[31mpostgres\x1b[0m", "partial"),
        ("postgres", "myPostgres", "partial"),
        ("postgres", "postgres16", "partial"),
        ("postgres", "postgres™", "exact"),
        ("postgres", "postgres를", "exact"),
        ("postgres", "POSTGRESQL", "near"),
        ("postgres", "--xpostgres", "near"),
        ("cafe", "cafe\u0301", "none"),
        ("café", "caf%C3%A9", "exact"),
        ("café", "caf\\u00e9", "exact"),
        ("cafe\u0301", "CAFÉ", "exact"),
        ("straße", "STRASSE", "exact"),
        ("ΟΔΟΣ", "οδος", "exact"),
        ("istanbul", "İSTANBUL", "exact"),
        ("가", "각", "none"),
        ("한글", unicodedata.normalize("NFD", "한글"), "exact"),
        ("/srv/data/", "/srv/data", "exact"),
        ("/srv/data", "nas:/srv/data file:///srv/data", "exact"),
        ("/srv/data", "${ROOT}/srv/data ./srv/data", "partial"),
        ("/srv/data", '"\\/srv\\/data"', "exact"),
        ("/srv/data", "%2fsrv%2fdatabase", "near"),
        ("/srv/my data", "/srv/my\\ data", "exact"),
        ("/srv/my data", "/srv/my\\040data", "exact"),
        ("nas.lan", '"nas\\\\.lan" nas[.]lan', "exact"),
        ("nas.lan", "nasXlan", "none"),
        ("my-disk", "my\\x2ddisk.mount", "exact"),
        ("C:\\data", '"C:\\\\data"', "exact"),
        ("\\\\nas\\share", '"\\\\\\\\nas\\\\share"', "exact"),
        ("~/data", "/home/me/data", "exact"),
        ("/home/me/data", "${HOME}/data", "exact"),
        ("$HOME/data", "~/data", "exact"),
        ("~/data", '"$HOME"/data %h/data', "exact"),
        ("~/data", "/home/meg/data", "none"),
        ('a" OR "b', "a b", "none"),
        ("a*", "aaa", "none"),
    ],
)
def test_an_occurrence_is_judged_by_its_neighbours(subject, line, expected):
    assert judged(subject, line) == expected


SUBJECTS = [
    "5432",
    "10.0.0.5",
    "/srv/data",
    "postgres",
    "nas.lan",
    "café",
    "数据库",
    "db",
    "C++",
    "x",
    "a b",
    'q"t',
    "Бд_1",
]
NOISE = [*" \n\n:/.-_=1aZé数\"'", "-p", " -U", "\\n", "%20", "ql", "0123456789ab"]


def respelled(subject, chance):
    return chance.choice(
        [
            subject,
            subject.upper(),
            subject.title(),
            unicodedata.normalize("NFD", subject),
            subject.replace(".", "\\.").replace("/", "%2F"),
            subject[:-1],
        ]
    )


@pytest.mark.parametrize("seed", range(6))
def test_the_index_the_disk_and_a_brute_force_scan_give_the_same_lines(kit, ingest, seed):
    chance = random.Random(seed)

    def piece():
        return respelled(chance.choice(SUBJECTS), chance) if chance.random() < 0.3 else chance.choice(NOISE)

    files = {f"f{n}": "\ufeff" + "".join(piece() for _ in range(chance.randrange(300))) for n in range(30)}
    root = ingest(files)
    for subject in SUBJECTS:
        expected = {(name, line) for name, text in files.items() for line in lines_with_hits(subject, text[1:])}
        assert expected
        for name, more in (("impact.many", {}), ("impact.scan", {"paths": [root]})):
            hits = kit.call(name, subjects=[subject], direct=True, limit=10_000, **more)["data"]
            assert {(hit["path"], hit["line"]) for hit in hits} == expected, subject


def test_a_snippet_is_short_and_holds_its_match():
    chance = random.Random(1)
    for _ in range(2000):
        before, after = (" " * chance.randrange(9) + "a" * chance.choice([0, 5, 99, 190, 999]) for _ in range(2))
        match = "m" * chance.choice([1, 9, 197, 400])
        text, (start, end) = snippet(before + match + after, len(before), len(before + match))
        assert len(text) < 200
        assert set(text[start:end]) == {"m"}
        assert end - start == text.count("m") >= min(len(match), 197)
