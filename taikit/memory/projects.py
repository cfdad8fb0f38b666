"""Which project a working folder is in."""

import contextlib
import os
import re

from taikit.store.database import Database


def of_checkout(folder: str) -> str | None:
    """The name of the git root around a folder of this machine. A linked work tree has its main one's."""
    folder = os.path.abspath(os.path.expanduser(folder))
    while not os.path.lexists(os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    with contextlib.suppress(OSError), open(os.path.join(folder, ".git"), errors="replace") as file:
        if main := re.match(r"gitdir: (.*?)/?\.git/worktrees/", file.readline(4096)):
            folder = os.path.normpath(os.path.join(folder, main[1]))
    name = " ".join(os.path.basename(folder).split())[:128]
    return name if name and name.isprintable() else None


def named_in(db: Database, folder: str) -> str | None:
    """For a folder of another machine: the innermost of its parts that is the name of a known project."""
    known = (
        "SELECT 1 FROM fact_counts WHERE scope = ? UNION ALL SELECT 1 FROM visions WHERE scope = ?"
        " UNION ALL SELECT 1 FROM sessions WHERE project = ? UNION ALL SELECT 1 FROM roots WHERE project = ? LIMIT 1"
    )
    parts = filter(None, reversed(re.split(r"[/\\]", folder)[-64:]))
    return next((part for part in parts if db.row(known, *[f"project:{part}"] * 2, part, part)), None)
