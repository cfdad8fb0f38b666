"""Chat Completions, as OpenAI, Ollama, llama.cpp and vLLM serve it."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
import openai
from msgspec import Struct

from taikit.agent import provider
from taikit.agent.provider import Prompt, Said, Stop, Wish, Words
from taikit.agent.transcript import Usage
from taikit.core.settings import Settings

OPENAI = "https://api.openai.com/v1"


class _Function(Struct):
    name: str | None = None
    arguments: Any = None


class _Call(Struct):
    index: int = 0
    id: str | None = None
    function: _Function | None = None


class _Delta(Struct):
    content: str | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(Struct):
    delta: _Delta | None = None
    finish_reason: str | None = None


class _Counted(Struct):
    prompt_tokens: int = 0
    completion_tokens: int = 0


class _Chunk(Struct):
    choices: list[_Choice] | None = None
    usage: _Counted | None = None


class Model:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._url = (settings.model_url or OPENAI).rstrip("/")
        # The library would take a key from OPENAI_API_KEY, and send it to whatever address this is.
        self._client = openai.OpenAI(
            api_key=settings.model_key or "none",
            base_url=self._url,
            max_retries=provider.RETRIES,
            timeout=settings.turn_timeout,
        )

    def answer(self, prompt: Prompt) -> Iterator[Words | Stop]:
        def begin() -> openai.Stream[Any]:
            # `chat.completions.create` walks the whole body against its type hints, which is slow for a long thread.
            body, kind = self._body(prompt), openai.Stream[Any]
            return self._client.post("/chat/completions", body=body, cast_to=object, stream=True, stream_cls=kind)

        return provider.heard(self._settings, openai, begin, _heard)

    def close(self) -> None:
        self._client.close()

    def _body(self, prompt: Prompt) -> dict[str, Any]:
        system = {"role": "system", "content": "\n\n".join(prompt.system)}
        tools = [
            {"name": tool["name"], "description": tool["description"], "parameters": tool["inputSchema"]}
            for tool in prompt.tools
        ]
        return {
            "model": self._settings.model,
            "messages": [system, *(message for said in prompt.said for message in _messages(said))],
            "stream": True,
            "stream_options": {"include_usage": True},
            # OpenAI's reasoning models refuse the older name, and not every other server knows the newer.
            "max_completion_tokens" if self._url == OPENAI else "max_tokens": prompt.max_tokens,
        } | ({"tools": [{"type": "function", "function": tool} for tool in tools]} if tools else {})


def _messages(said: Said) -> Iterator[dict[str, Any]]:
    calls = [
        {
            "id": call.tool_call_id,
            "type": "function",
            "function": {"name": call.tool_name, "arguments": msgspec.json.encode(call.input).decode()},
        }
        for call in said.calls
    ]
    yield {"role": said.role, "content": said.text} | ({"tool_calls": calls} if calls else {})
    yield from ({"role": "tool", "tool_call_id": call.tool_call_id, "content": call.result} for call in said.calls)


def _heard(chunks: Iterable[Any]) -> Iterator[Words | Stop]:
    reason, counted, wishes = None, _Counted(), list[Wish]()
    latest: dict[int, tuple[str | None, Wish]] = {}
    for chunk in (msgspec.convert(each, _Chunk) for each in chunks):
        counted = chunk.usage or counted
        for choice in chunk.choices or ():
            reason, delta = choice.finish_reason or reason, choice.delta or _Delta()
            if thought := delta.reasoning_content or delta.reasoning:
                yield Words("reasoning", thought)
            if text := delta.content or delta.refusal:
                yield Words("text", text)
            for call in delta.tool_calls or ():
                # Some servers give each call the index 0, and only its id tells it from the last.
                if call.index not in latest or (call.id and call.id != latest[call.index][0]):
                    wishes.append(Wish())
                    latest[call.index] = call.id, wishes[-1]
                wish, function = latest[call.index][1], call.function or _Function()
                given = function.arguments or ""
                wish.name = wish.name or function.name or ""
                wish.arguments += given if isinstance(given, str) else msgspec.json.encode(given).decode()
    if reason is None:
        raise provider.broke_off()
    usage = Usage(input_tokens=counted.prompt_tokens, output_tokens=counted.completion_tokens)
    yield Stop(
        "length" if reason == "length" else "content-filter" if reason == "content_filter" else "stop", wishes, usage
    )
