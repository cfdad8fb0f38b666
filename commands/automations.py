"""`taikit automations`: a folder to apply is read here, and a run is followed."""

import os
import re
from typing import Any

import click

from taikit.commands.generated import group_for, own_command
from taikit.commands.invocation import Invocation
from taikit.commands.runs import starting
from taikit.core.errors import Invalid
from taikit.table import table

SUFFIXES = (".yaml", ".yml", ".json")


def _apply(invocation: Invocation, folder: str, label: str | None, dry_run: bool) -> int:
    found = [(path, draft) for path in _files(folder) for draft in _drafts(path)]
    data = {
        "folder": label or os.path.realpath(folder),
        "automations": [draft for _, draft in found],
        "dryRun": dry_run,
    }
    try:
        return invocation.run("automations.apply", data)
    except Invalid as error:
        error.message = re.sub(r"\bautomations\.(\d+)(?:\.|: )", lambda at: f"{found[int(at[1])][0]}: ", error.message)
        raise


def _files(folder: str) -> list[str]:
    """A part that cannot be read must not pass for automations that have gone."""

    def refuse(error: OSError) -> None:
        raise Invalid(f"cannot read {error.filename}: {error.strerror}")

    found = []
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        wanted = (name for name in names if name.lower().endswith(SUFFIXES) and not name.startswith("."))
        found += [os.path.join(parent, name) for name in wanted]
    return sorted(found)


def _drafts(path: str) -> list[Any]:
    """One automation, which by default has the file's name, or a list of them."""
    from taikit.core.documents import parse_document
    from taikit.core.text import read_text

    document = parse_document(read_text(path), path)
    if isinstance(document, dict):
        return [{"name": os.path.splitext(os.path.basename(path))[0]} | document]
    if document is not None and not isinstance(document, list):
        raise Invalid(f"{path} must hold an automation, or a list of them")
    return document or []


_entry = table().entry("automations.apply")

command = group_for("automations", {"automations.run": starting("automations.run")})
command.add_command(
    own_command(
        "apply",
        _apply,
        [
            click.Argument(["folder"], type=click.Path(readable=False), metavar="DIR"),
            click.Option(["--dry-run"], is_flag=True, help="Show the plan, and change nothing."),
            click.Option(
                ["--as", "label"], metavar="NAME", help="What the folder is known by. [default: its real path]"
            ),
        ],
        _entry.summary,
        _entry.example,
        _entry.description,
    )
)
