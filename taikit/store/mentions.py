"""Mentions: the searchable text of each record, which it writes in its own transaction.

`impact` and `recall` read these and no feature's own tables.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, get_args

from msgspec import Struct
from msgspec.structs import asdict

from taikit.core.clock import now
from taikit.core.folding import index_terms
from taikit.core.power import Permission, matches
from taikit.store.database import Database, among
from taikit.store.text_index import MENTIONS
from taikit.store.word_index import WORDS

RecalledType = Literal["doc", "fact", "session", "vision"]
SourceType = Literal[
    RecalledType,
    "source",
    "connection",
    "grant",
    "key",
    "role",
    "rule",
    "server",
    "automation",
    "resource",
    "app",
    "baseline",
]
RECALLED_TYPES: tuple[RecalledType, ...] = get_args(RecalledType)
SOURCE_TYPES: tuple[SourceType, ...] = get_args(SourceType)

MAX_TITLE = 120
DISARMED = "disarmed"

# Their expressions are about their data, and their tools are all known.
_DECLARING = ("automation", "app", "baseline")
_RELYING = ("grant", "key", "role", "rule", "server", *_DECLARING)
_PARTIAL_TEST = re.compile(
    r"\b(startswith|endswith|contains|test|match|capture|scan|r?index|[lr]trimstr|splits?)\b|:\d*\]"
)


class Mention(Struct):
    typed_id: str
    source_type: SourceType
    text: str
    reader: Permission
    """To a caller without this, it is citation-only."""
    project: str | None
    updated_at: float
    expires_at: float | None = None
    weight: float = 0.5
    """From 0 to 1: how much it matters, beside others that match as well."""
    scope: str | None = None
    about: str = ""
    """What else it names, such as its machine. It is searched as one more line."""
    tools: str = ""
    """The patterns of the tools that it relies on, with spaces between."""
    owner: str | None = None
    """The principal that may read it whatever it holds."""

    @property
    def searched(self) -> str:
        return f"{self.text}\n{self.about}" if self.about else self.text

    @property
    def title(self) -> str:
        return clipped(self.text.partition("\n")[0], MAX_TITLE)

    def applies(self, project: str | None) -> bool:
        """It has not expired, and is not another project's."""
        is_ours = not project or not self.project or self.project.casefold() == project.casefold()
        return is_ours and (self.expires_at is None or self.expires_at > now())


_COLUMNS = ", ".join(Mention.__struct_fields__)


def clipped(text: str, length: int) -> str:
    """On one line, and cut at a word if it is longer."""
    line = " ".join(text[: 8 * length].split())
    if len(line) <= length:
        return line
    return (line[: length - 1] if line.find(" ", length // 2, length) < 0 else line[:length].rpartition(" ")[0]) + "…"


def lines_of(value: Any, name: str = "") -> Iterator[str]:
    """Each literal as a file of settings would have it, so that `impact` reads and masks it alike."""
    if isinstance(value, dict | list | tuple):
        yield from [f"{name}:"] * bool(name)
        for key, item in value.items() if isinstance(value, dict) else ((name, item) for item in value):
            yield from lines_of(item, key)
    else:
        yield f"{name}: {value}" if name else str(value)


def write(db: Database, mention: Mention, labels: str = "") -> None:
    """One with no text is erased. `labels` are found by `recall` alone."""
    mention.text = mention.text.replace("\0", " ")
    before = db.row("SELECT id, text FROM mentions WHERE typed_id = ?", mention.typed_id)
    if before and before[1] == mention.text:
        # It keeps its id, and so its vectors.
        mention_id = before[0]
        db.update("mentions", asdict(mention), id=mention_id)
        _unindex(db, mention_id, mention.source_type)
    else:
        if before:
            erase(db, mention.typed_id)
        if not mention.text:
            return
        mention_id = db.insert("mentions", asdict(mention), returning="id")
    MENTIONS.add(db, {mention_id: index_terms(mention.searched)})
    if mention.source_type in WORDS:
        from taikit.core.words import terms

        WORDS[mention.source_type].add(db, {mention_id: terms(f"{mention.searched}\n{labels}")})


def erase(db: Database, typed_id: str) -> None:
    for mention_id, source_type in db.rows(
        "DELETE FROM mentions WHERE typed_id = ? RETURNING id, source_type", typed_id
    ):
        _unindex(db, mention_id, source_type)


def _unindex(db: Database, mention_id: int, source_type: str) -> None:
    MENTIONS.remove(db, [mention_id])
    if source_type in WORDS:
        WORDS[source_type].remove(db, [mention_id])


def relying_on(db: Database, tools: Sequence[str]) -> dict[str, list[Mention]]:
    """By tool: what matches it by a pattern, or names it in a condition. A bare `*` relies on no tool in particular."""
    rows = (
        db.rows(f"SELECT {_COLUMNS} FROM mentions WHERE source_type IN ? ORDER BY id", among(_RELYING)) if tools else []
    )
    found: dict[str, list[Mention]] = {tool: [] for tool in tools}
    for mention in (mention for row in rows if (mention := Mention(*row)).applies(None)):
        patterns = [pattern for pattern in mention.tools.split() if "*" in pattern and pattern.strip("*")]
        conditions = "" if mention.source_type in _DECLARING else mention.text
        patterns += [f"*{part}*" for part in _parts_of_names(conditions)]
        named = found.keys() & {*mention.tools.split(), *re.findall(r'"([\w-]+)"', conditions)}
        for tool in named.union(tool for tool in (found if patterns else ()) if matches(patterns, tool)):
            found[tool].append(mention)
    return found


def _parts_of_names(text: str) -> list[str]:
    """What a condition may be looking for within a tool's name. Which string meets which value is not worked out."""
    if not _PARTIAL_TEST.search(text):
        return []
    parts = re.findall(r"[\w-]+", " ".join(re.findall(r'"([^"]*)"', re.sub(r"\\\\?.", " ", text))))
    return [part for part in parts if part.strip("_-") and ("$tool" in text or "_" in part)]


def naming(db: Database, principal: str) -> list[str]:
    """The grants, keys, roles and rules that quote a principal's id."""
    rows = db.rows("SELECT typed_id, text FROM mentions WHERE source_type IN ? ORDER BY id", among(_RELYING))
    return [typed_id for typed_id, text in rows if f'"{principal}"' in text]


def with_line(db: Database, line: str) -> list[str]:
    """The records that rely on what this line of their text names."""
    found = by_id(db, MENTIONS.holding(db, index_terms(line).split()))
    return [each.typed_id for each in found.values() if each.source_type in _RELYING and line in each.text.split("\n")]


def owned_by(db: Database, principal: str) -> list[str]:
    sql = "SELECT typed_id FROM mentions WHERE owner = ? AND (expires_at IS NULL OR expires_at > ?) ORDER BY id"
    return [row[0] for row in db.rows(sql, principal, now())]


def by_id(db: Database, ids: Iterable[int]) -> dict[int, Mention]:
    rows = db.each(f"SELECT id, {_COLUMNS} FROM mentions WHERE id IN ?", among(ids))
    return {row[0]: Mention(*row[1:]) for row in rows}


def indexed(db: Database) -> dict[str, bool]:
    """By typed id, whether each mention is in its indexes."""
    spelled, worded = MENTIONS.ids(db), {kind: index.ids(db) for kind, index in WORDS.items() if kind != "doc"}
    rows = db.each("SELECT id, typed_id, source_type FROM mentions")
    return {typed_id: at in spelled and at in worded.get(kind, spelled) for at, typed_id, kind in rows}
