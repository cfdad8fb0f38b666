"""Telling a port that a program listens on from one that it connects to."""

import re

from taikit.core.regex import regex

_LISTENING = regex(
    r"""(?: (?:listen|bind)[\w.-]* | (?<![\w-])(?:(?:http|https|web|webui|app|server|service|grpc)_)?port
          | (?<![\w-])-{1,2}(?:[\w.]*\.|http-|web-)?(?:port|addr|address) | (?<!\S)-b
        ) ["']?[\s=:,]+["']? (?:\S*:)? (?:\$\{?)? \Z
      | (?:0\.0\.0\.0|\[::\]|(?<=[\s="'])):(?:\$\{?)?\Z""",
    re.VERBOSE | re.IGNORECASE,
)
_CLIENT = regex(
    r"\b(?:psql|pg_\w+|mysql|mysqldump|mysqladmin|redis-cli|mongo(?:sh|dump)|curl|wget|ssh|nc|wait-for\S*)\s"
    r"|(?:--host|\s-h)[= ](?!0\.0\.0\.0|::|127\.|localhost)"
)


def listens(line: str, column: int) -> bool:
    before = line[max(0, column - 120) : column]
    return bool(_LISTENING.search(re.sub(r"\$\{\w+:?-$", "", before))) and not _CLIENT.search(line)
