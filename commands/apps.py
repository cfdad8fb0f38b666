"""`taikit apps`: a build is waited for, and an app's file is read and written here."""

import sys
import time
from typing import Any

import click

from taikit.commands import output
from taikit.commands.files import read_bytes
from taikit.commands.generated import Run, group_for, own_command, require
from taikit.commands.invocation import Invocation
from taikit.table import table

PAUSE_SECONDS = 0.5
# What `apps show` prints beside the design. A new app has its own.
_OF_ANOTHER = ("id", "version", "seed", "forkedFrom")


def _built(name: str) -> Run:
    def run(invocation: Invocation, data: dict[str, Any]) -> int:
        require(table().entry(name), data)
        reply = invocation.send(name, {field: value for field, value in data.items() if field not in _OF_ANOTHER})
        while reply["data"]["status"] == "pending" and reply["data"]["version"] == 0:
            time.sleep(PAUSE_SECONDS)
            reply = invocation.send("apps.show", {"id": reply["data"]["id"]})
        return invocation.show(name, reply, instruction=data.get("instruction"))

    return run


def _export(invocation: Invocation, data: dict[str, Any]) -> int:
    require(table().entry("apps.export"), data)
    if sys.stdout.isatty() or invocation.wants_json:
        raise click.UsageError("This writes a zip file: send it to one, as in >NAME.taikitapp.")
    output.write_part(invocation.send("apps.export", data))
    return 0


def _import(invocation: Invocation, path: str) -> int:
    invocation.check_filter()
    return invocation.show("apps.import", invocation.session.import_app(read_bytes(path)))


command = group_for(
    "apps", {"apps.create": _built("apps.create"), "apps.seed": _built("apps.seed"), "apps.export": _export}
)
command.add_command(
    own_command(
        "import",
        _import,
        [click.Argument(["path"], type=click.Path(readable=False, allow_dash=True))],
        "Make an app of your own from a .taikitapp file. - is stdin.",
        "taikit apps import memory.taikitapp",
    )
)
