"""Fitting a transcript into a model's context. What is stored stays whole."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from taikit.agent.provider import Said
from taikit.agent.transcript import FilePart, Message, ReasoningPart, SteeringPart, StepPart, TextPart, ToolPart

# English takes about four, and JSON and other scripts fewer.
BYTES_PER_TOKEN = 3

LEFT_OUT = "[Earlier messages are left out.]\n\n"
CUT = "… [the rest is left out]"


def fitted(messages: list[Message], room: int) -> list[Said]:
    """Within `room` bytes. The oldest exchanges go first, then this turn's oldest results, then the ends of texts."""
    last_asked = max(number for number, message in enumerate(messages) if message.role == "user")
    # A provider takes thoughts back only within their own turn.
    earlier = [replace(said, thoughts=[]) for said in _said(messages[:last_asked])]
    current = list(_said(messages[last_asked:]))
    left = room - size(current)
    kept = len(earlier)
    for number in reversed(range(len(earlier))):
        if (left := left - size(earlier[number])) < 0:
            break
        kept = number if earlier[number].role == "user" else kept
    said = earlier[kept:] + (_shrunk(current, room) if size(current) > room else current)
    return [replace(said[0], text=LEFT_OUT + said[0].text), *said[1:]] if kept else said


def size(value: Any) -> int:
    return len(msgspec.json.encode(value))


def cut(text: str, room: int, mark: str = CUT) -> str:
    """To `room` bytes of UTF-8, between characters."""
    data = text.encode()
    return text if len(data) <= room else data[: max(0, room - len(mark.encode()))].decode(errors="ignore") + mark


def _shrunk(turn: list[Said], room: int) -> list[Said]:
    turn, over = [replace(said, calls=list(said.calls)) for said in turn], size(turn) - room
    for said in turn:
        for number, call in enumerate(said.calls):
            if over > 0 and call.state == "output-available" and len(call.result) > 2 * len(CUT):
                said.calls[number] = replace(call, output=cut(call.result, (size(call.output) - over) // 2))
                over -= size(call) - size(said.calls[number])
    for said in sorted(turn, key=lambda said: -len(said.text)):
        if over > 0 and len(said.text) > 2 * len(CUT):
            before, said.text = size(said.text), cut(said.text, len(said.text.encode()) - over)
            over -= before - size(said.text)
    return turn


def _said(messages: Iterable[Message]) -> Iterator[Said]:
    for message in messages:
        steps = [Said(message.role)]
        for part in message.parts:
            match part:
                case StepPart():
                    steps.append(Said("assistant"))
                case SteeringPart():
                    steps.append(Said("user", "\n".join(each.text for each in part.parts)))
                case TextPart():
                    steps[-1].text += "\n" * (message.role == "user" and bool(steps[-1].text)) + part.text
                case FilePart():
                    steps[-1].text += f"\n[Attached, for files_read: {part.url.split('/')[3]}, named {part.filename}]"
                case ReasoningPart() if part.provider_metadata:
                    steps[-1].thoughts.append(part)
                case ToolPart():
                    steps[-1].calls.append(part if isinstance(part.input, dict) else replace(part, input={}))
        yield from (step for step in steps if step.text.strip() or step.calls)
