"""A progress bar on stderr, for work that turns out to be slow."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING

from taikit.commands.output import harmless

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

DELAY = 0.3


class ProgressBar:
    def __init__(self) -> None:
        self._due = time.monotonic() + DELAY if sys.stderr.isatty() and sys.stdout.isatty() else None
        self._shown: tuple[Progress, TaskID] | None = None

    def __call__(self, label: str, done: float, total: float) -> None:
        if self._due is None or time.monotonic() < self._due:
            return
        self._due = time.monotonic() + 0.05
        self._shown = self._shown or _start()
        bar, task = self._shown
        bar.update(task, description=harmless(label), completed=done, total=total)

    def finish(self) -> None:
        if self._shown:
            self._shown[0].stop()
            self._shown = None


def _start() -> tuple[Progress, TaskID]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (
        TextColumn("Reading {task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
    )
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.start()
    return bar, bar.add_task("")
