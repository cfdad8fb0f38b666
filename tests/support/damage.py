"""Seeded damage to sound input. `TEST_THOROUGH=1` does twenty times as much."""

import os
import random

SCALE = 20 if os.environ.get("TEST_THOROUGH") else 1
ODD = [
    *"\0\t\r\n\x0b\x0c\x1c\x7f\x85\xa0\u2028\ufeffé迁😀٣²\"'\\/{}[](),:;=&%#*?@!|<>-+.~ 09",
    "\r\n",
    "9" * 5000,
    "%ff",
]
ODD += [
    "\\ud83d",
    "\\ude00",
    "\\U00110000",
    ".nan",
    ".inf",
    "1e999",
    "&a ",
    "*a",
    "<<: ",
    "? ",
    "---\n",
    "[" * 300,
    "null",
]
ODD += [f"!!{tag} " for tag in "set omap pairs int float bool binary timestamp null str seq map".split()]


def damaged(samples, count, seed=1):
    """Each is a sample with up to three pieces cut, repeated or put in."""
    chance = random.Random(seed)
    for _ in range(count * SCALE):
        text = chance.choice(samples)
        for _ in range(chance.randint(1, 3)):
            start = chance.randrange(len(text) + 1)
            end, odd = start + chance.choice((0, 0, 1, 1, 2, 8)), chance.choice(ODD)
            odd = chance.choice((odd.encode(), chance.randbytes(2))) if isinstance(text, bytes) else odd
            text = text[:start] + chance.choice((odd, odd, text[:0], text[start:end] * 2)) + text[end:]
        yield text
