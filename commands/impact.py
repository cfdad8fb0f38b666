"""`taikit impact SUBJECT [PATH...]`."""

from typing import Any

import click

from taikit.commands.generated import command_for
from taikit.commands.invocation import Invocation
from taikit.table import table


def _run(invocation: Invocation, data: dict[str, Any], paths: tuple[str, ...]) -> int:
    if not paths:
        return invocation.run("impact", data)
    if "project" in data:
        raise click.UsageError("--project chooses among indexed roots, so it cannot go with a PATH.")
    data.pop("sources", None)
    # The files are on this machine, whatever --url says.
    reply = invocation.send("impact.scan", data | {"paths": paths}, invocation.here)
    return invocation.show("impact", reply, paths=paths, home=invocation.settings.home)


command = command_for(
    table().entry("impact"),
    _run,
    [click.Argument(["paths"], nargs=-1, type=click.Path(readable=False), metavar="[PATH...]")],
    "PATH: Search only these folders or files, on the spot, and store nothing.\n\n"
    "Exit status: 0 clear, 1 dependents, 3 uncertain. A pipe gets every hit, as path:line:text.",
)
