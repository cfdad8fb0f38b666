"""Regular expressions that cost nothing until they are used. Compiling all of ours would slow each command.

A group that is repeated possessively ends in `|(?!)`. Before Python 3.11.5, and so on Debian 12, a repetition that
fails keeps what it has consumed, and an alternative that fails at once gives that back.
"""

import re
from typing import Any, cast


class _Deferred:
    def __init__(self, pattern: str, flags: int) -> None:
        self._source = pattern, flags

    def __getattr__(self, name: str) -> Any:
        value = getattr(re.compile(*self._source), name)
        setattr(self, name, value)
        return value


def regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """As `re.compile`, at the first use."""
    return cast("re.Pattern[str]", _Deferred(pattern, flags))
