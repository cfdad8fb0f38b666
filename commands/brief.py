"""`taikit brief`, which knows where it is run, and can be a coding agent's start-up hook."""

import contextlib
import os
import select
import threading
import time
from typing import Any

import click

from taikit.commands import output
from taikit.commands.generated import command_for
from taikit.commands.invocation import Invocation
from taikit.core.errors import TaikitError
from taikit.table import table

HOOK_SECONDS = 3
INPUT_SECONDS = 0.3


def _run(invocation: Invocation, data: dict[str, Any], hook: bool) -> int:
    if hook:
        _as_hook(invocation, data)
    if not invocation.wants_json:
        data.setdefault("format", "markdown")
    return invocation.run("brief", _from_here(data))


def _from_here(data: dict[str, Any]) -> dict[str, Any]:
    """The folder is on this machine, whatever --url says."""
    from taikit.memory.projects import of_checkout

    here: dict[str, Any] = {"machine": os.uname().nodename}
    with contextlib.suppress(OSError, TypeError, ValueError):
        cwd = os.path.abspath(os.path.expanduser(data.pop("cwd", ".")))
        here |= {"project": project} if (project := of_checkout(cwd)) else {"cwd": cwd} if cwd.isprintable() else {}
    return here | data


def _as_hook(invocation: Invocation, data: dict[str, Any]) -> None:
    """Whatever goes wrong, and however long it would take, the agent starts: this exits 0, and in time."""
    deadline, event, texts = time.monotonic() + HOOK_SECONDS, _event(), list[str]()
    roots = event.get("workspace_roots")
    cwd = event.get("cwd") or (roots[0] if isinstance(roots, list) and roots else None)

    def ask() -> None:
        try:
            wanted = _from_here(({"cwd": cwd} if isinstance(cwd, str) else {}) | data) | {"format": "markdown"}
            # Docs may have to be read again, which can take long. So first comes a brief without them.
            for request in (wanted | {"skipDocs": True}, wanted):
                texts.append(invocation.session.send("brief", request)["data"]["text"])
        except TaikitError as error:
            output.notices([f"taikit gave no brief: {error.with_id}"])

    asking = threading.Thread(target=ask, daemon=True)
    asking.start()
    asking.join(deadline - time.monotonic())
    with contextlib.suppress(TaikitError):
        if texts:
            # Cursor reads JSON. Claude Code and others take the text as it is.
            is_cursor = event.get("hook_event_name") == "sessionStart"
            output.write([output.as_json({"additional_context": texts[-1]}) if is_cursor else texts[-1]])
        elif asking.is_alive():
            output.notices([f"taikit gave no brief within {HOOK_SECONDS} s"])
    # A call may still be under way, and closing its connection would wait for it.
    os._exit(0)


def _event() -> dict[str, Any]:
    """What the agent says of its session on stdin, which it may leave open, or not use at all."""
    import msgspec

    received, deadline = b"", time.monotonic() + INPUT_SECONDS
    with contextlib.suppress(OSError):
        while not os.isatty(0) and (left := deadline - time.monotonic()) > 0 and select.select([0], [], [], left)[0]:
            if not (chunk := os.read(0, 65_536)):
                break
            received += chunk
            with contextlib.suppress(ValueError, RecursionError):
                return msgspec.json.decode(received.removeprefix(b"\xef\xbb\xbf"), type=dict[str, Any])
    return {}


command = command_for(
    table().entry("brief"),
    _run,
    [click.Option(["--hook"], is_flag=True, help="Run as an agent's start-up hook: never fail, and never take long.")],
    "It prints Markdown. The machine is this one, and the project that of the working folder, unless you name others.",
)
