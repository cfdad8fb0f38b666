"""rich, set up so that stored text is never read as markup or control codes."""

import re
from collections.abc import Iterable, Mapping, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from taikit.commands.output import harmless


def new_console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def text(*parts: str | tuple[str, str]) -> Text:
    """Text made of plain parts and (text, style) parts."""
    styled = (part if isinstance(part, tuple) else (part, "") for part in parts)
    return Text.assemble(*((harmless(content), style) for content, style in styled))


def table(columns: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> Table:
    drawn = Table(box=None, pad_edge=False, header_style="bold")
    for column in columns:
        drawn.add_column(_heading(column), overflow="fold", no_wrap=column in ("id", "typedId"))
    for row in rows:
        drawn.add_row(*(text(_short(value)) if isinstance(value, str) else value for value in row))
    return drawn


def grid(rows: Iterable[Sequence[Text]], *, numbered: bool = False) -> Table:
    """Two columns with no heading, of which only the second wraps."""
    drawn = Table.grid(padding=(0, 2))
    drawn.add_column(no_wrap=True, justify="right" if numbered else "left")
    drawn.add_column(overflow="fold")
    for row in rows:
        drawn.add_row(*row)
    return drawn


def fields(values: Mapping[str, str]) -> Table:
    return grid((text((_heading(name), "dim")), text(value)) for name, value in values.items())


def _short(value: str) -> str:
    """A timestamp to the minute, with a space at which it can wrap."""
    return re.sub(r"^(\d{4}-\d\d-\d\d)T(\d\d:\d\d):\d\dZ$", r"\1 \2Z", value)


def _heading(name: str) -> str:
    return re.sub("(?=[A-Z])", " ", name).capitalize()
