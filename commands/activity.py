"""`taikit activity`, which can go on printing events as they happen."""

from typing import Any

import click

from taikit.commands import output
from taikit.commands.generated import command_for
from taikit.commands.invocation import Invocation
from taikit.commands.polling import Poll
from taikit.commands.render.views import view_of
from taikit.core.page import MAX_LIMIT
from taikit.table import table

BACKLOG = 10


def _run(invocation: Invocation, data: dict[str, Any], follow: bool) -> int:
    if not follow:
        return invocation.run("activity", data)
    if "cursor" in data:
        raise click.UsageError("--follow goes on from --after, not from --cursor.")
    events = invocation.send("activity", {"limit": BACKLOG} | data)["data"]
    after = data.get("after")
    events = events if after else events[::-1]
    poll = Poll(invocation)
    while True:
        _print(invocation, events)
        after = events[-1]["id"] if events else after or "evt_0"
        if poll.reader_has_left():
            return 0
        events = poll.send("activity", data | {"after": after, "limit": MAX_LIMIT}) or []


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
