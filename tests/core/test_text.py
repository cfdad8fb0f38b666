import random

import pytest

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
