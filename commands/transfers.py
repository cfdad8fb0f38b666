"""Commands that take long or move whole files: `export` and `import` through a pipe, and `embed` on a server."""

import os
import shutil
import sys
import tempfile
from typing import Any

from taikit.commands.generated import Run, require
from taikit.commands.invocation import Invocation
from taikit.core.errors import Invalid, Unavailable
from taikit.table import table

# Well within the time that a command, or a proxy, waits for an answer.
EMBED_SLICE = 20


def _export(invocation: Invocation, data: dict[str, Any]) -> int:
    if data.get("path", "-") != "-":
        return invocation.run("export", data)
    if invocation.wants_json:
        raise Invalid("--json and --jq print the summary, so they need a FILE for the export")
    with tempfile.TemporaryDirectory() as folder:
        invocation.send("export", {"path": (path := os.path.join(folder, "export.jsonl"))})
        try:
            with open(path, "rb") as file, open(sys.stdout.fileno(), "wb", closefd=False) as stdout:
                shutil.copyfileobj(file, stdout)
        except BrokenPipeError:
            pass
        except OSError as error:
            raise Unavailable(f"the output could not be written: {error.strerror}") from None
    return 0


def _import(invocation: Invocation, data: dict[str, Any]) -> int:
    require(table().entry("import"), data)
    if data["path"] != "-":
        return invocation.run("import", data)
    with tempfile.TemporaryDirectory() as folder:
        with open(path := os.path.join(folder, "stdin"), "wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        return invocation.run("import", {"path": path})


def _embed(invocation: Invocation, data: dict[str, Any]) -> int:
    if invocation.settings.url is None or "seconds" in data:
        return invocation.run("embed", data)
    whole = part = invocation.send("embed", data | {"seconds": EMBED_SLICE})["data"]
    while part["remaining"] and part["embedded"] + part["refused"]:
        done = whole["embedded"] + whole["refused"]
        invocation.progress("embedding", done, done + part["remaining"])
        part = invocation.send("embed", {"seconds": EMBED_SLICE})["data"]
        whole = part | {name: whole[name] + part[name] for name in ("embedded", "refused")}
    return invocation.show("embed", {"data": whole})


RUNS: dict[str, Run] = {"export": _export, "import": _import, "embed": _embed}
