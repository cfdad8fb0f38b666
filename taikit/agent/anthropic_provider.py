"""Anthropic's Messages."""

from collections.abc import Iterable, Iterator
from typing import Any

import anthropic

from taikit.agent import provider
from taikit.agent.provider import Prompt, Said, Stop, Wish, Words
from taikit.agent.transcript import Usage
from taikit.core.settings import Settings

ANTHROPIC = "https://api.anthropic.com"

_KEPT = {"cache_control": {"type": "ephemeral"}}
_READ = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_REASONS: dict[str, Any] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "content-filter",
}


class Model:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # The library would take credentials from the environment, and send them to whatever address this is.
        self._client = anthropic.Anthropic(
            api_key=settings.model_key or "none",
            default_headers={"Authorization": anthropic.omit},  # type: ignore[dict-item]
            base_url=(settings.model_url or ANTHROPIC).rstrip("/").removesuffix("/v1"),
            max_retries=provider.RETRIES,
            timeout=settings.turn_timeout,
        )

    def answer(self, prompt: Prompt) -> Iterator[Words | Stop]:
        def begin() -> anthropic.Stream[Any]:
            body, kind = self._body(prompt), anthropic.Stream[Any]
            return self._client.post("/v1/messages", body=body, cast_to=object, stream=True, stream_cls=kind)

        return provider.heard(self._settings, anthropic, begin, _heard)

    def close(self) -> None:
        self._client.close()

    def _body(self, prompt: Prompt) -> dict[str, Any]:
        system: list[dict[str, Any]] = [{"type": "text", "text": text} for text in prompt.system]
        messages = [message for said in prompt.said for message in _messages(said)]
        for kept in (system[0], messages[-1]["content"][-1]):
            kept |= _KEPT
        tools = [
            {"name": tool["name"], "description": tool["description"], "input_schema": tool["inputSchema"]}
            for tool in prompt.tools
        ]
        model = (self._settings.model or "").removeprefix(provider.ANTHROPIC_PREFIX)
        body = {"model": model, "system": system, "messages": messages, "max_tokens": prompt.max_tokens, "stream": True}
        return body | ({"tools": tools} if tools else {})


def _messages(said: Said) -> Iterator[dict[str, Any]]:
    """It joins messages of one role that follow each other, and refuses a blank text."""
    sealed = ((each.text, (each.provider_metadata or {}).get("anthropic")) for each in said.thoughts)
    blocks: list[dict[str, Any]] = [
        {"type": "thinking", "thinking": text, "signature": seal["signature"]}
        if "signature" in seal
        else {"type": "redacted_thinking", "data": seal["redactedData"]}
        for text, seal in sealed
        if seal
    ]
    blocks += [{"type": "text", "text": said.text}] * bool(said.text.strip())
    blocks += [
        {"type": "tool_use", "id": at.tool_call_id, "name": at.tool_name, "input": at.input} for at in said.calls
    ]
    yield {"role": said.role, "content": blocks}
    if said.calls:
        results = [
            {"tool_use_id": call.tool_call_id, "content": call.result, "is_error": call.state != "output-available"}
            for call in said.calls
        ]
        yield {"role": "user", "content": [{"type": "tool_result"} | result for result in results]}


def _heard(events: Iterable[Any]) -> Iterator[Words | Stop]:
    reason, counted, wishes = None, dict[str, Any](), dict[int, Wish]()
    for event in events:
        match event:
            case {"type": "message_start", "message": {"usage": usage}}:
                counted = usage
            case {"content_block": {"type": "tool_use", "name": name}, "index": index}:
                wishes[index] = Wish(name)
            case {"content_block": {"type": "redacted_thinking", "data": data}}:
                yield Words("reasoning", "", {"anthropic": {"redactedData": data}})
            case {"delta": {"type": "text_delta", "text": text}}:
                yield Words("text", text)
            case {"delta": {"type": "thinking_delta", "thinking": text}}:
                yield Words("reasoning", text)
            case {"delta": {"type": "signature_delta", "signature": signature}}:
                yield Words("reasoning", "", {"anthropic": {"signature": signature}})
            case {"delta": {"type": "input_json_delta", "partial_json": text}, "index": index}:
                wishes[index].arguments += text
            case {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}:
                reason, counted = stop_reason, counted | {name: at for name, at in usage.items() if at is not None}
    if reason is None:
        raise provider.broke_off()
    read = sum(counted.get(name) or 0 for name in _READ)
    usage = Usage(input_tokens=read, output_tokens=counted.get("output_tokens", 0))
    yield Stop(_REASONS.get(reason, "stop"), list(wishes.values()), usage)
