"""One line for each request. It has the route's template and no query, so no token can land in it."""

import contextlib
import functools
import re
import sys
import time

from taikit.core.caller import Caller

_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})


def write(address: str, caller: Caller | None, method: str, path: str, status: int, seconds: float) -> None:
    who = (caller and (caller.key or caller.principal)) or "-"
    when = _stamp(int(time.time()))
    line = f"{when} {address} {who} {method if method in _METHODS else '-'} {path} {status} {seconds * 1000:.1f}ms\n"
    # A log that cannot be written fails no request.
    with contextlib.suppress(OSError):
        sys.stderr.write(line)


def without_secrets(path: str) -> str:
    """A path that is no route, with a star for each segment that is not a plain word."""
    return "/".join(part if re.fullmatch(r"[a-z.-]{0,12}", part) else "*" for part in path.split("/")[:8])


@functools.lru_cache(maxsize=1)
def _stamp(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(second))
