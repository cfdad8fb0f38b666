"""`taikit studio`."""

import html
import os
import sys
from pathlib import Path
from typing import Any

import click

from taikit.commands import output
from taikit.commands.generated import command_for
from taikit.commands.invocation import Invocation
from taikit.core.errors import Unavailable
from taikit.core.files import write_private
from taikit.table import table


def _run(invocation: Invocation, data: dict[str, Any], only_print: bool) -> int:
    if invocation.settings.url is None and not invocation.is_served and not invocation.wants_json:
        raise Unavailable("no server is running on this home: start one with `taikit serve`")
    reply = invocation.send("studio", data)
    if invocation.wants_json:
        return invocation.show("studio", reply)
    output.write([reply["data"]["url"]])
    if not only_print and sys.stdout.isatty():
        _open(invocation.settings.home, reply["data"]["url"])
    return 0


def _open(home: str, url: str) -> None:
    """Through a private file, since every user of the machine can read a browser's arguments."""
    import webbrowser

    os.makedirs(home, 0o700, exist_ok=True)
    page = Path(home, "studio.html").absolute()
    write_private(str(page), f'<!doctype html><meta http-equiv="refresh" content="0; url={html.escape(url)}">')
    if not webbrowser.open(page.as_uri()):
        output.notices(["no browser could be started: open the link yourself, within two minutes"])


command = command_for(
    table().entry("studio"),
    _run,
    [click.Option(["--print", "only_print"], is_flag=True, help="Only print the link, as in a pipe.")],
)
