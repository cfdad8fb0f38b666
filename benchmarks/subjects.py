"""Subjects drawn from a folder's own text, of the kinds that people ask about."""

import random
import re
from collections.abc import Iterator
from pathlib import Path

KINDS = [
    r"(?<![\w.])[0-9]{4,5}(?![\w.])",
    r"\b(?:[0-9]{1,3}\.){3}[0-9]{1,3}\b",
    r"(?<![\w/:])(?:/[a-z][\w-]*){2,4}",
    r"\b[a-z][a-z0-9-]+(?:\.[a-z0-9-]+){0,2}\.(?:com|org|net|io|local|lan)\b",
    r"\b[A-Z]{2,}(?:_[A-Z0-9]+)+\b",
    r"\b[a-z]+[_-][a-z0-9]+\b",
    r"\b[A-Za-z]{2,12}\b",
    r"\b[^\W\d_]*[^\W\d_\x00-\x7f][^\W\d_]+\b",
]


def texts(folder: Path) -> Iterator[tuple[str, str]]:
    """Each UTF-8 file with no NUL, outside cache folders."""
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not {".pytest_cache", "__pycache__"} & set(path.parts):
            try:
                text = path.read_bytes().decode("utf-8-sig")
            except UnicodeDecodeError:
                continue
            if "\0" not in text:
                yield str(path.relative_to(folder)), text


def sample(folder: Path, count: int, seed: int) -> list[str]:
    """The kinds take turns. Each subject comes from a random file, so common ones are not left out."""
    chance = random.Random(seed)
    files = [text for _, text in texts(folder)]
    chosen: dict[str, None] = {}
    for _ in range(count * 1000):
        if found := re.findall(KINDS[len(chosen) % len(KINDS)], chance.choice(files)):
            chosen[chance.choice(found)] = None
        if len(chosen) == count:
            return list(chosen)
    raise SystemExit(f"{folder} is too small to give {count} subjects of every kind")
