"""What a call could break: the impact of its identifier-like arguments, as one reader may see it."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Annotated, Any

from taikit.context import Context
from taikit.core.errors import Invalid
from taikit.core.fields import About, Record
from taikit.core.power import GLOBAL
from taikit.core.wording import counted, joined
from taikit.impact.models import Hit, Verdict

MAX_SUBJECTS = 8
MAX_HITS = 5

UNFINISHED = "more arguments were not looked up"
IsPartial = Annotated[bool, About("Some arguments were not looked up, and may have dependents.")]

_IDENTIFIER = re.compile(r"(?=.*\w)[^\s\x00-\x1f]{2,200}")
_SECRET_NAME = re.compile(r"(?i)pass(word|wd|phrase)|secret|token|api.?key|credential|authorization")


class Consequence(Record, kw_only=True):
    """What mentions one argument of a call."""

    subject: str
    verdict: Verdict
    summary: str
    mentions: Annotated[dict[str, int], About("How many files, facts and so on.")]
    hits: Annotated[list[Hit], About(f"The first {MAX_HITS}. Outside the reader's lanes they are citation-only.")]


def subjects_of(args: dict[str, Any]) -> tuple[list[str], bool]:
    """The first few, and whether there are more."""
    found = list(islice(dict.fromkeys(_identifiers(args, "")), MAX_SUBJECTS + 1))
    return found[:MAX_SUBJECTS], len(found) > MAX_SUBJECTS


def of_subjects(ctx: Context, subjects: Sequence[str]) -> dict[str, Consequence]:
    if not subjects or not ctx.caller.may("docs:read"):
        return {}
    from taikit.docs.lanes import in_use
    from taikit.impact.operations import each_on_its_own

    lanes = list(filter(ctx.caller.holds, in_use(ctx.db)))
    found = {}
    try:
        for subject, page in each_on_its_own(ctx, subjects, [GLOBAL, *lanes], MAX_HITS):
            [summary] = page.meta.subjects
            told = _in_words(summary.mentions, summary.verdict)
            found[subject] = Consequence(
                subject=subject,
                verdict=summary.verdict,
                summary=f"{subject}: {told}",
                mentions=summary.mentions,
                hits=page.data,
            )
    except Invalid:
        return found
    return found


def _in_words(mentions: dict[str, int], verdict: Verdict) -> str:
    if mentions:
        named = joined([counted(count, noun) for noun, count in mentions.items()])
        return f"{named} mention{'s' if sum(mentions.values()) == 1 else ''} it"
    return "nothing mentions it" if verdict == "clear" else "no mention was found, but that is not certain"


def _identifiers(value: Any, name: str) -> Iterator[str]:
    if _SECRET_NAME.search(name):
        return
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _identifiers(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _identifiers(item, name)
    elif isinstance(value, str) and _IDENTIFIER.fullmatch(value):
        yield value
    elif type(value) is int and (value >= 1000 or (value > 0 and "port" in name.lower())):
        # A small number is a count or an id far more often than it is anything that a file names.
        yield str(value)
