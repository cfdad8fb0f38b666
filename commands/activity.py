"""`taikit activity`, which can go on printing events as they happen."""

import select
import sys
from typing import Any

import click

from taikit.commands import output
from taikit.commands.generated import command_for
from taikit.commands.invocation import Invocation
from taikit.commands.render.views import view_of
from taikit.core.errors import RateLimited, Unavailable
from taikit.core.page import MAX_LIMIT
from taikit.table import table

POLL_MILLISECONDS = 500
BACKLOG = 10


def _run(invocation: Invocation, data: dict[str, Any], follow: bool) -> int:
    if not follow:
        return invocation.run("activity", data)
    if "cursor" in data:
        raise click.UsageError("--follow goes on from --after, not from --cursor.")
    events = invocation.send("activity", {"limit": BACKLOG} | data)["data"]
    after = data.get("after")
    events = events if after else events[::-1]
    # Asking for no event still tells of the end of a pipe, so `| head` ends this too.
    reader = select.poll()
    reader.register(sys.stdout.fileno(), 0)
    while True:
        _print(invocation, events)
        after = events[-1]["id"] if events else after or "evt_0"
        if reader.poll(POLL_MILLISECONDS):
            return 0
        events = _next(invocation, data | {"after": after, "limit": MAX_LIMIT}, reader)


def _next(invocation: Invocation, data: dict[str, Any], reader: "select.poll") -> list[Any]:
    """An outage is waited out, and nothing is missed meanwhile."""
    told = False
    while True:
        try:
            return list(invocation.session.send("activity", data)["data"])
        except (Unavailable, RateLimited) as error:
            output.notices([] if told else [f"waiting: {error.message}"])
            told = True
        if reader.poll(2 * POLL_MILLISECONDS):
            return []


def _print(invocation: Invocation, events: list[Any]) -> None:
    if invocation.wants_json:
        for event in events:
            invocation.print_json({"data": event})
    else:
        output.write(view_of("activity")({"data": events, "meta": {"truncated": False}}).lines())


command = command_for(
    table().entry("activity"),
    _run,
    [click.Option(["-f", "--follow"], is_flag=True, help=f"Print the last {BACKLOG}, and then each new one.")],
    "With --follow, --json prints one envelope a line, each with one event.",
)
