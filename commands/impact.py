"""`taikit impact`: where its subjects come from, and where they are looked for."""

import os
import sys
from typing import Any

import click

from taikit.commands.generated import command_for, require
from taikit.commands.invocation import Invocation
from taikit.core.errors import Invalid
from taikit.table import table


def _run(
    invocation: Invocation, data: dict[str, Any], paths: tuple[str, ...], stdin: bool, diff: str | None, form: str
) -> int:
    if stdin and diff is not None:
        raise click.UsageError("Give --stdin or --diff, not both.")
    if form != "text" and invocation.wants_json:
        raise click.UsageError("--format cannot go with --json or --jq.")
    if stdin or diff is not None:
        # The subjects come from elsewhere, so the first argument is a PATH too.
        paths = (data.pop("subject"), *paths) if "subject" in data else paths
        data["subjects"] = _from_stdin() if diff is None else _from_diff(diff)
        if diff is not None:
            data["removed"] = True
            paths = paths or (() if "project" in data or invocation.settings.url else (_work_tree(),))
    else:
        require(table().entry("impact"), data)
    reply = _ask(invocation, data, paths, whole=form != "text")
    folders = (
        _as_typed(paths, invocation.settings.home)
        if paths
        else _of_roots(invocation)
        if form in ("github", "sarif")
        else {}
    )
    return invocation.show(f"impact.{form}", reply, folders=folders)


def _ask(invocation: Invocation, data: dict[str, Any], paths: tuple[str, ...], *, whole: bool) -> Any:
    if not paths:
        return invocation.send("impact" if "subject" in data else "impact.many", data, whole=whole)
    if "project" in data:
        raise click.UsageError("--project chooses among indexed roots, so it cannot go with a PATH.")
    data.pop("sources", None)
    if isinstance(data.get("exclude"), tuple):
        # The shell completes a pattern from the working folder, as it did the PATH.
        starts = [os.path.join(path, "") for path in paths]
        data["exclude"] += tuple(
            f"/{glob.removeprefix(start)}" for glob in data["exclude"] for start in starts if glob.startswith(start)
        )
    subjects = {"subjects": [data.pop("subject")]} if "subject" in data else {}
    # The files are on this machine, whatever --url says.
    return invocation.send("impact.scan", data | subjects | {"paths": paths}, invocation.here, whole=whole)


def _from_stdin() -> list[str]:
    from taikit.core.text import require_text

    subjects = [line.strip() for line in require_text(sys.stdin.buffer.read(), "stdin").splitlines() if line.strip()]
    if not subjects:
        # The command before the pipe may have failed, and that must not read as `clear`.
        raise Invalid("stdin holds no subject: give one a line")
    return subjects


def _from_diff(revision: str) -> list[str]:
    from taikit.impact.changes import removed_subjects, work_tree

    return removed_subjects(work_tree(), revision)


def _work_tree() -> str:
    from taikit.impact.changes import work_tree

    return os.path.relpath(work_tree())


def _as_typed(paths: tuple[str, ...], home: str) -> dict[str, str]:
    """By source, the folder that its paths start from, as it can be opened from here."""
    from taikit.docs.roots import at_paths

    typed = {os.path.abspath(os.path.expanduser(path)): os.path.normpath(path) for path in paths}
    roots = at_paths(paths, [], home)
    return {root.source: os.path.dirname(typed[root.path]) if root.is_file else typed[root.path] for root in roots}


def _of_roots(invocation: Invocation) -> dict[str, str]:
    """An annotation needs a path from the working folder, for the indexed roots that lie under it."""
    roots = invocation.session.send_for_all("docs.roots", {})["data"]
    here = {root["source"]: root["path"] for root in roots if root["path"] and os.path.exists(root["path"])}
    folders = {
        source: os.path.relpath(path if os.path.isdir(path) else os.path.dirname(path)) for source, path in here.items()
    }
    return {source: folder for source, folder in folders.items() if not folder.startswith("..")}


command = command_for(
    table().entry("impact"),
    _run,
    [
        click.Argument(["paths"], nargs=-1, type=click.Path(readable=False), metavar="[PATH...]"),
        click.Option(["--stdin"], is_flag=True, help="Read the subjects from stdin, one a line."),
        click.Option(
            ["--diff"],
            is_flag=False,
            flag_value="HEAD",
            metavar="[REV]",
            help="Ask about what `git diff REV` removes or changes; by default, in the work tree against HEAD.",
        ),
        click.Option(
            ["--format", "form"],
            type=click.Choice(["text", "mermaid", "github", "sarif"]),
            default="text",
            help="A graph, or annotations for a pull request.",
        ),
    ],
    "PATH: Search only these folders or files, on the spot, and store nothing.\n\n"
    "Exit status: 0 clear, 1 dependents, 3 uncertain. A pipe gets every hit, as path:line:text.",
)
