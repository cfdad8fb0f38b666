"""Asking again and again, for a command that prints what happens until its reader leaves."""

import select
import sys
from typing import Any

from taikit.commands import output
from taikit.commands.invocation import Invocation
from taikit.core.errors import RateLimited, Unavailable

PAUSE_MILLISECONDS = 500


class Poll:
    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        # Asking for no event still tells of the end of a pipe, so `| head` ends the command too.
        self._reader = select.poll()
        self._reader.register(sys.stdout.fileno(), 0)

    def reader_has_left(self) -> bool:
        """After a pause."""
        return bool(self._reader.poll(PAUSE_MILLISECONDS))

    def send(self, name: str, data: dict[str, Any]) -> Any:
        """The reply's data. An outage is waited out, unless the reader leaves first, which gives None."""
        told = False
        while True:
            try:
                return self._invocation.session.send(name, data)["data"]
            except (Unavailable, RateLimited) as error:
                output.notices([] if told else [f"waiting: {error.message}"])
                told = True
            if self.reader_has_left():
                return None
