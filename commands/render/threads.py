"""Threads, and the calls in them."""

from collections.abc import Iterable
from typing import Any

from taikit.commands.render.view import LinesView, cell, exactly, shortened

MAX_SHOWN = 160


class ThreadView(LinesView):
    def lines(self) -> Iterable[str]:
        for message in self.data["messages"]:
            told = message["metadata"]
            yield cell(self.data["owner"] if message["role"] == "user" else told.get("operator", "agent")) + ":"
            yield from (f"  {line}" for part in message["parts"] for line in _part_lines(part))
            yield from [f"  ({cell(told['error'])})"] if "error" in told else []

    def notices(self) -> Iterable[str]:
        thread = self.data
        yield "{inputTokens:,} tokens in, {outputTokens:,} out.".format_map(thread["usage"])
        yield from [f"It waits for {thread['waitingFor']}: see `taikit inbox`."] if thread["waitingFor"] else []


class CodeView(LinesView):
    def lines(self) -> Iterable[str]:
        return [f"LINK {self.data['code']}"]

    def notices(self) -> Iterable[str]:
        return [f"Text that to {self.data['number']} before {self.data['expiresAt']}."]


def call_line(call: dict[str, Any]) -> str:
    return f"→ {call['toolName']} {_short(call['input'])}"


def result_line(result: dict[str, Any]) -> str:
    return f"  {_short(result['output']) if 'output' in result else _short(result.get('errorText', 'denied'))}"


def _part_lines(part: dict[str, Any]) -> Iterable[str]:
    match part["type"]:
        case "text":
            yield from part["text"].splitlines()
        case "file":
            yield f"attached: {cell(part['filename'])}"
        case "steering-message":
            yield from (f"> {line}" for each in part["parts"] for line in _part_lines(each))
        case "dynamic-tool":
            yield call_line(part)
            yield result_line(part) if part["state"].startswith("output") else f"  {part['state']}"


def _short(value: Any) -> str:
    return shortened(cell(value if isinstance(value, str) else exactly(value)), MAX_SHOWN)
