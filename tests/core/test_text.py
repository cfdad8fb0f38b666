import random
import re

import pytest

from support.processes import REPOSITORY
from taikit.core.text import decode

pytestmark = pytest.mark.databases()

WORDS = ["café", "数据库", "Бд", "🎉", "─────", "→", "5432", "port: ", "\n", " ", "✓", "°C", "“x”", "aB3$", "\x1b[0m"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_is_never_taken_for_anything_else(encoding):
    chance = random.Random(1)
    for _ in range(2000):
        text = "".join(chance.choices(WORDS, k=chance.randrange(12))) + "\n"
        assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["cp1251", "cp1252", "gbk"])
def test_a_legacy_encoding_keeps_its_ascii_or_is_known_to_be_unread(encoding):
    chance = random.Random(1)
    for _ in range(200):
        words = [word for word in chance.choices(WORDS, k=chance.randrange(12)) if word.encode(encoding, "ignore")]
        text = decode(("".join(words) + "\nport = 5432\n").encode(encoding, "ignore"))
        assert text is None or "\nport = 5432\n" in text


def test_no_pattern_repeats_a_group_in_the_way_that_debians_python_gets_wrong():
    """taikit/core/regex.py has the rule."""
    unsafe = re.compile(r"(?<!\|\(\?!\))(?<![\\(])\)(?:[*+?]|\{+[0-9,]+\}+)\+")
    assert unsafe.search("(?:a|b){1,3}+")
    sources = [path for top in ("taikit", "commands", "server") for path in (REPOSITORY / top).rglob("*.py")]
    assert [path.name for path in sources if unsafe.search(path.read_text())] == []
