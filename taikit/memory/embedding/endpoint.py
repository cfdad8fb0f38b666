"""An OpenAI-compatible `/embeddings` route."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec
import numpy as np
from msgspec import Struct

from taikit.core.errors import Unavailable
from taikit.core.outbound import Limits, NoReply, Outbound
from taikit.memory.embedding.provider import Refused

if TYPE_CHECKING:
    from taikit.memory.embedding.provider import Vectors

_FIXES = {
    401: "check embed_key",
    404: "check embed_model, and that embed_provider ends in /v1",
    **dict.fromkeys((408, 429, 502, 503, 504), "try again later"),
}


class _Item(Struct):
    embedding: list[float]
    index: int = 0


class _Reply(Struct):
    data: list[_Item]


class Endpoint:
    def __init__(self, url: str, model: str | None, key: str | None, timeout: float) -> None:
        self._url = url.rstrip("/").removesuffix("/embeddings") + "/embeddings"
        self._model = {"model": model} if model else {}
        self._headers = {"Content-Type": "application/json"}
        if key:
            if not key.isascii() or not key.isprintable():
                raise Unavailable("embed_key holds characters that no key has: copy it again")
            self._headers["Authorization"] = f"Bearer {key}"
        self._outbound, self._limits = Outbound(), Limits(timeout)

    def embed(self, texts: Sequence[str]) -> "Vectors":
        try:
            body = msgspec.json.encode({**self._model, "input": texts})
            reply = self._outbound.send("POST", self._url, self._headers, body, self._limits)
        except NoReply as error:
            raise Unavailable(f"the embedding provider is down ({error.message.partition(': is')[0]})") from None
        # Its own message is not passed on: it may repeat the text, or the key.
        if reply.status in _FIXES:
            raise Unavailable(f"the embedding provider answered {reply.status}: {_FIXES[reply.status]}")
        if reply.status != 200:
            fix = ": check embed_key" if reply.status == 403 else "" if self._model else ": set embed_model"
            raise Refused(f"the embedding provider answered {reply.status}{fix}")
        try:
            items = sorted(msgspec.json.decode(reply.body, type=_Reply).data, key=lambda item: item.index)
            vectors = np.array([item.embedding for item in items], dtype=np.float32)
        except (ValueError, RecursionError):
            vectors = np.empty(0, dtype=np.float32)
        if len(vectors) != len(texts) or not vectors.size:
            raise Refused("the embedding provider did not answer with one vector for each text")
        return vectors
