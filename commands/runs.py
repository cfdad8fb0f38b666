"""`taikit runs`, which can follow a run until it ends."""

from typing import Any

import click

from taikit.commands import output
from taikit.commands.generated import Run, group_for, own_command, require
from taikit.commands.invocation import Invocation
from taikit.commands.polling import Poll
from taikit.commands.render.automations import RunView, call_line
from taikit.table import table


def follow(invocation: Invocation, run_id: str, *, through_waits: bool) -> int:
    """Print each call as its state changes, and give the run's exit status."""
    poll, printed = Poll(invocation), set[str]()
    run = invocation.send("runs.show", {"id": run_id})["data"]
    while True:
        view = RunView({"data": run})
        if not invocation.wants_json:
            output.write(lines := [line for line in map(call_line, run["steps"]) if line not in printed])
            printed.update(lines)
        if run["finishedAt"] or (run["status"] == "waiting" and not through_waits):
            if invocation.wants_json:
                invocation.print_json({"data": run})
            else:
                output.notices([view.headline, *view.notices()])
            return view.status()
        if poll.reader_has_left() or (run := poll.send("runs.show", {"id": run_id})) is None:
            return 0


def starting(name: str) -> Run:
    """A person sees the run through, or up to where it waits. `--json` gives its id at once."""

    def start(invocation: Invocation, data: dict[str, Any]) -> int:
        require(table().entry(name), data)
        reply = invocation.send(name, data)
        if invocation.wants_json:
            return invocation.show(name, reply)
        return follow(invocation, reply["data"]["runId"], through_waits=False)

    return start


def _follow(invocation: Invocation, run_id: str) -> int:
    return follow(invocation, run_id, through_waits=True)


command = group_for("runs", {name: starting(name) for name in ("runs.rerun", "runs.resume")})
command.add_command(
    own_command(
        "follow",
        _follow,
        [click.Argument(["run_id"], metavar="RUN")],
        "Print a run's calls as they happen, until it ends. With --json, print the run when it has.",
        'taikit runs follow "$(taikit runs list --jq .data[0].id)"',
    )
)
