"""Setting or removing one value in JSON that may have comments and trailing commas, and changing nothing else."""

import json
import re
from collections.abc import Sequence
from typing import Any

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|//[^\r\n]*|/\*.*?\*/|[^\s"/{}\[\],:]+|\S', re.DOTALL)

Token = re.Match[str]


def parse(text: str) -> Any:
    """Raises ValueError."""
    words = [token[0] for token in _tokens(text)]
    kept = (
        at
        for before, at, after in zip(["", *words], words, [*words[1:], ""], strict=False)
        if at != "," or after not in ("}", "]") or before in ("{", "[")
    )
    return json.loads(" ".join(kept))


def has_value(text: str) -> bool:
    return bool(_tokens(text))


def with_value(text: str, path: Sequence[str], value: Any) -> str:
    """`text` has to parse, to an object. So has each value on the way that is there."""
    tokens, newline = _tokens(text), "\r\n" if "\r\n" in text else "\n"
    found = re.search(r'\n([ \t]+)"', text)
    step, opening = found[1] if found else "  ", 0

    def written(item: Any, depth: int) -> str:
        return json.dumps(item, indent=step, ensure_ascii=False).replace("\n", newline + step * depth)

    for depth, name in enumerate(path, 1):
        members, closing = _members(tokens, opening)
        if name not in members:
            for inner in reversed(path[depth:]):
                value = {inner: value}
            last, end = tokens[closing - 1], tokens[closing].start()
            comma = "" if last[0] in ("{", ",") else ","
            member = f"{newline}{step * depth}{written(name, 0)}: {written(value, depth)}{newline}{step * (depth - 1)}"
            return text[: last.end()] + comma + text[last.end() : end].rstrip() + member + text[end:]
        opening, last_of_value = members[name]
    return text[: tokens[opening].start()] + written(value, len(path)) + text[tokens[last_of_value].end() :]


def without(text: str, path: Sequence[str]) -> str:
    """The member at `path` has to be there."""
    tokens, first, last = _tokens(text), 0, 0
    for name in path:
        first, last = _members(tokens, first)[0][name]
    before, after = tokens[first - 3], tokens[last + 1]
    head = text[: tokens[first - 2].start()]
    head = head if head.rstrip()[before.end() :] else head.rstrip()
    if after[0] == ",":
        return head + text[tokens[last].end() : after.start()] + text[after.end() :]
    return (head[: before.start()] + head[before.end() :] if before[0] == "," else head) + text[tokens[last].end() :]


def _tokens(text: str) -> list[Token]:
    return [token for token in _TOKEN.finditer(text) if not token[0].startswith(("//", "/*"))]


def _members(tokens: list[Token], opening: int) -> tuple[dict[str, tuple[int, int]], int]:
    """Where each value of an object starts and ends, and where the object does."""
    members, at = {}, opening + 1
    while tokens[at][0] != "}":
        first = last = at + 2
        level = int(tokens[first][0] in ("{", "["))
        while level:
            last += 1
            level += (tokens[last][0] in ("{", "[")) - (tokens[last][0] in ("}", "]"))
        members[json.loads(tokens[at][0])] = first, last
        at = last + 1 + (tokens[last + 1][0] == ",")
    return members, at
