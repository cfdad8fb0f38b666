"""The agent's words, as they come."""

import sys
from typing import TYPE_CHECKING

from taikit.commands import output

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live


class PlainSpeech:
    """For a pipe: the words alone, and all else on stderr."""

    def __init__(self) -> None:
        self._text = ""

    def add(self, words: str) -> None:
        self._text += words
        output.write_part(output.harmless(words).encode(sys.stdout.encoding, "backslashreplace"))

    def end(self) -> None:
        if self._text and not self._text.endswith("\n"):
            output.write_part(b"\n")
        self._text = ""

    def aside(self, line: str) -> None:
        self.end()
        output.notices([line])


class DrawnSpeech(PlainSpeech):
    """Markdown. While it grows its last lines are shown, since a terminal cannot redraw what has scrolled away."""

    def __init__(self) -> None:
        from taikit.commands.render.terminal import new_console

        super().__init__()
        self._console = new_console()
        self._live: Live | None = None

    def add(self, words: str) -> None:
        from rich.live import Live

        self._text += words
        if self._live is None:
            self._live = Live(get_renderable=self._tail, console=self._console, transient=True, refresh_per_second=12)
            self._live.start()

    def end(self) -> None:
        if self._live:
            self._live.stop()
            self._console.print(self._drawn())
        self._live, self._text = None, ""

    def aside(self, line: str) -> None:
        self.end()
        self._console.print(output.harmless(line), style="dim")

    def _tail(self) -> "RenderableType":
        from rich.segment import SegmentLines

        lines = self._console.render_lines(self._drawn(), pad=False)
        return SegmentLines(lines[-max(1, self._console.height - 2) :], new_lines=True)

    def _drawn(self) -> "RenderableType":
        from markdown_it import MarkdownIt
        from rich.markdown import Markdown

        # A link's words could hide where it leads, and `&#13;` would be read as the control that it names.
        drawn = Markdown("", hyperlinks=False)
        parser = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).disable("entity")
        drawn.parsed = parser.parse(output.harmless(self._text))
        return drawn
