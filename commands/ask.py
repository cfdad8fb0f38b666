"""`taikit ask`, which can wait for the answer."""

import base64
import contextlib
import signal
import time
from pathlib import Path
from typing import Any

import click

from taikit.commands import output
from taikit.commands.generated import command_for, require
from taikit.commands.interactions import as_answer
from taikit.commands.invocation import Invocation
from taikit.core.errors import Invalid, RateLimited, TaikitError, Unavailable
from taikit.table import table

PAUSE = 0.25


def _run(invocation: Invocation, data: dict[str, Any], confirm: bool, wait: bool, attach: tuple[str, ...]) -> int:
    require(table().entry("ask"), data)
    if confirm and data.setdefault("format", "confirm") != "confirm":
        raise click.UsageError("--confirm contradicts --format.")
    if "default" in data:
        data["default"] = as_answer(
            data["default"], data.get("format") or ("form" if data.keys() & {"schema", "link"} else "text")
        )
    if attach:
        data["attachments"] = [*data.get("attachments", ()), *map(_upload, attach)]
    reply = invocation.send("ask", data)
    if not wait:
        return invocation.show("ask", reply)
    return invocation.show("ask.answer", {"data": _settled(invocation, reply["data"])})


def _settled(invocation: Invocation, asked: dict[str, Any]) -> dict[str, Any]:
    """A question that nobody waits for any more is cancelled."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        output.notices([f"Waiting for {asked['id']}: a person answers in `taikit inbox`."])
        output.notices(filter(None, [asked.get("callbackUrl")]))
        while asked["state"] == "pending":
            time.sleep(PAUSE)
            with contextlib.suppress(Unavailable, RateLimited):
                asked = invocation.session.send("interactions.show", {"id": asked["id"]})["data"]
    except KeyboardInterrupt:
        with contextlib.suppress(TaikitError):
            invocation.session.send("interactions.cancel", {"id": asked["id"]})
        raise
    return asked


def _upload(path: str) -> dict[str, str]:
    try:
        return {"name": Path(path).name, "data": base64.b64encode(Path(path).read_bytes()).decode()}
    except OSError as error:
        raise Invalid(f"cannot read {path}: {error.strerror}") from None


command = command_for(
    table().entry("ask"),
    _run,
    [
        click.Option(["--confirm"], is_flag=True, help="Ask for a yes or a no."),
        click.Option(["--wait"], is_flag=True, help="Wait, and print the answer."),
        click.Option(["--attach"], multiple=True, type=click.Path(readable=False), help="A file to show. Repeatable."),
    ],
    "With --wait it exits 1 for a no, and 3 if there is no answer.",
)
