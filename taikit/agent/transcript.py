"""What was said and done, as the AI SDK's UI messages."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET

from taikit.core.fields import About, Record


class _Part(Record, kw_only=True, tag_field="type", omit_defaults=True):
    pass


class TextPart(_Part, tag="text", kw_only=True):
    text: str


class ReasoningPart(_Part, tag="reasoning", kw_only=True):
    text: str
    provider_metadata: Annotated[dict[str, Any] | None, About("What its provider wants to be given back.")] = None


class FilePart(_Part, tag="file", kw_only=True):
    url: Annotated[str, About("That of one of the caller's own files.")]
    media_type: str
    filename: str | None = None


class StepPart(_Part, tag="step-start", kw_only=True):
    """The model is asked once more."""


class SteeringPart(_Part, tag="steering-message", kw_only=True):
    """What the user said while the turn went on."""

    id: str
    parts: list[TextPart]


class PartApproval(Record, kw_only=True, omit_defaults=True):
    id: str
    approved: bool | None = None


class ToolPart(_Part, tag="dynamic-tool", kw_only=True):
    tool_name: str
    tool_call_id: str
    state: Literal[
        "input-available",
        "approval-requested",
        "approval-responded",
        "output-available",
        "output-error",
        "output-denied",
    ]
    input: Any
    output: Any = UNSET
    error_text: str | None = None
    approval: PartApproval | None = None

    @property
    def is_settled(self) -> bool:
        return self.state.startswith("output")

    @property
    def result(self) -> str:
        """As the model is told it."""
        if self.state == "output-available":
            return msgspec.json.encode(self.output).decode()
        return f"Error: {self.error_text or 'a person denied this call, so do not make it again'}"


MessagePart = TextPart | ReasoningPart | FilePart | StepPart | SteeringPart | ToolPart
Chunk = dict[str, Any]
"""One event of the AI SDK's UI message stream."""


class Usage(Record, kw_only=True):
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def total(self) -> int:
        return self.input_tokens + self.output_tokens


class MessageMetadata(Record, kw_only=True, omit_defaults=True):
    thread_id: str | None = None
    model: str | None = None
    usage: Annotated[Usage | None, About("Of the whole turn, as the provider counted it.")] = None
    seconds: Annotated[float, About("Of work, without any wait for a person.")] = 0
    finish_reason: Literal["stop", "length", "content-filter", "error", "interrupted"] | None = None
    error: Annotated[str | None, About("Why the turn failed, or was stopped.")] = None
    operator: Annotated[str | None, About("Who wrote it in place of the agent.")] = None


class Message(Record, kw_only=True):
    id: str
    role: Literal["user", "assistant"]
    parts: list[MessagePart]
    metadata: MessageMetadata = msgspec.field(default_factory=MessageMetadata)

    @property
    def calls(self) -> list[ToolPart]:
        return [part for part in self.parts if isinstance(part, ToolPart)]

    @property
    def steps(self) -> int:
        return sum(isinstance(part, StepPart) for part in self.parts)

    @property
    def last_step(self) -> list[MessagePart]:
        starts = [number for number, part in enumerate(self.parts) if isinstance(part, StepPart)]
        return self.parts[starts[-1] + 1 if starts else 0 :]

    @property
    def text(self) -> str:
        """Its last words."""
        return "".join(part.text for part in self.last_step if isinstance(part, TextPart))
