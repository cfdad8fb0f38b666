"""`taikit tools`: a call that asks the operator on the spot, and an import whose file is on this machine."""

import os
import sys
from typing import Any

import click

from taikit.commands import output
from taikit.commands.generated import group_for, require
from taikit.commands.invocation import Invocation
from taikit.commands.output import SAID_NO
from taikit.table import table


def _call(invocation: Invocation, data: dict[str, Any]) -> int:
    require(table().entry("tools.call"), data)
    if "yes" not in data and invocation.settings.url is None and sys.stdin.isatty() and sys.stderr.isatty():
        ruling = invocation.send("guard.explain", data)["data"]
        if ruling["decision"] == "ask" or (ruling["decision"] == "approval" and ruling["impact"]):
            from taikit.commands.render.tools import consequences

            told = [f"{data['name']} ({ruling['risk']}): {ruling['reason']}", *consequences(ruling)]
            output.notices(told)
            if not click.confirm("Run it?", err=True):
                return SAID_NO
            data["yes"] = True
    return invocation.run("tools.call", data)


def _import(invocation: Invocation, data: dict[str, Any]) -> int:
    source = data.get("source")
    if invocation.settings.url and isinstance(source, str) and not data.get("mcp") and "://" not in source:
        from taikit.core.documents import parse_document
        from taikit.core.text import read_text

        data["document"] = parse_document(read_text(os.path.expanduser(data.pop("source"))), source)
    return invocation.run("tools.import", data)


command = group_for("tools", {"tools.call": _call, "tools.import": _import})
