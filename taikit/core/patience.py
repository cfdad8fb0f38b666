"""Waiting out a reload of the settings."""

import time
from collections.abc import Callable
from typing import Any

from taikit.core.errors import Unavailable

RELOAD_PATIENCE = 60


def past_reloads(call: Callable[[], Any]) -> Any:
    """A call that a reload turned away has done nothing, so it is made again."""
    deadline, pause = time.monotonic() + RELOAD_PATIENCE, 0.02
    while True:
        try:
            return call()
        except Unavailable as error:
            if not error.details.get("reloading") or time.monotonic() > deadline:
                raise
        # Most reloads are over well within Retry-After.
        time.sleep(pause := min(2 * pause, 1))
