"""The lane that a file's own name and front matter give it."""

import re
from typing import Any

from taikit.core.documents import parse_document
from taikit.core.errors import Invalid
from taikit.core.fields import LANE
from taikit.core.power import PRIVATE
from taikit.core.regex import regex
from taikit.docs.passage import MARKDOWN
from taikit.docs.secret_names import holds_secrets
from taikit.store.database import Database

MAX_FRONT_MATTER = 64 * 1024

_MARKDOWN_OR_BACKUP = regex(rf"(?:{'|'.join(map(re.escape, MARKDOWN))})(?:[~#]|\.(?:bak|old|orig|save|backup))?$")
_OPENING = regex(r"\s*(---|\+\+\+)[ \t]*\n")
_LOOKS_LIKE_FIELDS = regex(r"""\s*["']?[\w-]+["']?[ \t]*[:=]""")


def own_lane(path: str, text: str, placed: str | None, target: str = "") -> tuple[str | None, str | None]:
    """The file's lane, or None for its root's, and a notice for the user.

    `placed` is what the file's surroundings decided, and `target` what it links to.
    Nothing in a file moves it out of `private`.
    """
    if placed == PRIVATE or holds_secrets(path):
        return PRIVATE, None
    if not _OPENING.match(text) or not any(_MARKDOWN_OR_BACKUP.search(name.lower()) for name in (path, target)):
        return placed, None
    try:
        return _declared_lane(_front_matter(text)) or placed, None
    except Invalid as error:
        return PRIVATE, f"kept private, because {error.message}"


def _front_matter(text: str) -> Any:
    opening = _OPENING.match(text)
    if opening is None:
        return None
    head = text[opening.end() : opening.end() + MAX_FRONT_MATTER]
    closing = re.search(rf"^(?:{re.escape(opening[1])}|\.\.\.)[ \t]*$", head, re.MULTILINE)
    if closing is None:
        if _LOOKS_LIKE_FIELDS.match(head):
            raise Invalid("its front matter is not closed")
        return None
    block = head[: closing.start()]
    fields = _toml(block) if opening[1] == "+++" else parse_document(block, "its front matter")
    if not isinstance(fields, dict) and "scope" in block.lower():
        raise Invalid("its front matter is not a list of `name: value` fields")
    return fields


def _toml(block: str) -> Any:
    import tomllib

    try:
        return tomllib.loads(block)
    except (tomllib.TOMLDecodeError, RecursionError):
        raise Invalid("its front matter is not valid TOML") from None


def _declared_lane(fields: Any) -> str | None:
    if not isinstance(fields, dict):
        return None
    lanes = {str(value).strip().lower() for name, value in fields.items() if name.lower() == "scope" and value}
    if len(lanes) > 1 or not all(re.fullmatch(LANE, lane) for lane in lanes):
        raise Invalid("the scope in its front matter is not one lane name")
    return lanes.pop() if lanes else None


def in_use(db: Database) -> list[str]:
    return [row[0] for row in db.rows("SELECT DISTINCT lane FROM laned_docs ORDER BY lane")]
