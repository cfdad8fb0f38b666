"""What the loop asks of a model, and what it hears back, whoever provides it."""

import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any, Literal, Protocol

from msgspec import Struct

from taikit.agent.transcript import ReasoningPart, ToolPart, Usage
from taikit.context import Context
from taikit.core.errors import Unimplemented, Upstream, missing_extra
from taikit.core.settings import Settings
from taikit.store.mentions import clipped

ANTHROPIC_PREFIX = "anthropic:"
RETRIES = 3


class Said(Struct):
    """A user's words; or one step of the model's, with the results of its calls."""

    role: Literal["user", "assistant"]
    text: str = ""
    calls: list[ToolPart] = []
    thoughts: list[ReasoningPart] = []


class Prompt(Struct):
    system: list[str]
    """What changes least comes first, so that a provider can keep it."""
    tools: list[dict[str, Any]]
    said: list[Said]
    max_tokens: int


class Words(Struct):
    kind: Literal["text", "reasoning"]
    text: str
    seal: dict[str, Any] | None = None
    """It ends a thought, and has to be given back with it."""


class Wish(Struct):
    """A call, as the model wrote it."""

    name: str = ""
    arguments: str = ""


class Stop(Struct):
    reason: Literal["stop", "length", "content-filter"]
    wishes: list[Wish]
    usage: Usage


class BrokeOff(Upstream):
    """In the middle of an answer, where the provider's own library does not try again."""


class TooLong(Upstream):
    """The prompt does not fit the model."""


class Provider(Protocol):
    def answer(self, prompt: Prompt) -> Iterator[Words | Stop]: ...

    def close(self) -> None: ...


class _Providers(dict[tuple[object, ...], Provider]):
    def close(self) -> None:
        while self:
            self.popitem()[1].close()


def require_model(settings: Settings) -> str:
    if not settings.model:
        raise Unimplemented(
            "no model is set: set TAIKIT_MODEL, with TAIKIT_MODEL_KEY for OpenAI or Anthropic (anthropic:NAME),"
            " or with TAIKIT_MODEL_URL for Ollama, llama.cpp or vLLM"
        )
    if not _is_installed(_library(settings)):
        raise missing_extra(_library(settings), "chat")
    return settings.model


def provider_of(ctx: Context) -> Provider:
    settings, kept = ctx.settings, ctx.resources.get(_Providers)
    key = require_model(settings), settings.model_url, settings.model_key, settings.turn_timeout
    if key not in kept:
        kept[key] = importlib.import_module(f"taikit.agent.{_library(settings)}_provider").Model(settings)
    return kept[key]


def heard(
    settings: Settings, library: Any, begin: Callable[[], Any], read: Callable[[Any], Iterator[Words | Stop]]
) -> Iterator[Words | Stop]:
    """An answer through either provider's library, whose errors have the same names. Raises Upstream."""
    events = None
    try:
        with begin() as events:
            for each in read(events):
                if isinstance(each, Words):
                    each.text = _whole(each.text)
                for wish in each.wishes if isinstance(each, Stop) else ():
                    wish.arguments = _whole(wish.arguments)
                yield each
    except library.APIConnectionError:
        unreachable = Upstream("the model's provider cannot be reached: check TAIKIT_MODEL_URL, and that it is running")
        raise unreachable if events is None else broke_off() from None
    except library.APIError as error:
        raise _refusal(settings, getattr(error, "status_code", 200), error.body) from None
    except (ValueError, KeyError, TypeError):
        raise broke_off() from None


def _refusal(settings: Settings, status: int, body: object) -> Upstream:
    """A provider's own words for a wrong key quote a part of it."""
    if status in (401, 403):
        return Upstream(f"the model's provider answered {status}: check TAIKIT_MODEL_KEY")
    error = body.get("error", body) if isinstance(body, dict) else body
    told = str(error.get("message", "") if isinstance(error, dict) else error or "")
    told = clipped(_whole(told).replace(settings.model_key or "\0", "…"), 300)
    if status in (400, 413) and any(words in told.lower() for words in ("context", "too long", "too large")):
        return TooLong(f"the prompt is too long for the model, so lower model_context: {told}")
    if status == 200:
        return BrokeOff(f"the model failed in mid-answer: {told}")
    return Upstream(f"the model's provider answered {status}{', a rate limit' * (status == 429)}: {told}")


def broke_off() -> BrokeOff:
    return BrokeOff("the model's answer broke off, or is not in the format of its API")


def _whole(text: str) -> str:
    """JSON can hold half a character, which UTF-8 cannot."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _library(settings: Settings) -> str:
    model = settings.model or ""
    is_anthropics = model.startswith(ANTHROPIC_PREFIX) or (model.startswith("claude") and not settings.model_url)
    return "anthropic" if is_anthropics else "openai"


@functools.cache
def _is_installed(library: str) -> bool:
    from importlib.util import find_spec

    return find_spec(library) is not None
