"""What turns texts into vectors."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from taikit.core.errors import Invalid, Unavailable, missing_extra
from taikit.core.settings import Settings

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Vectors = NDArray[np.float32]

DEFAULT_MODEL = "all-MiniLM-L6-v2"


class Refused(Unavailable):
    """The provider answered, but not with vectors. The fault may lie with one of the texts."""


class Provider(Protocol):
    def embed(self, texts: Sequence[str]) -> "Vectors": ...


def model_of(settings: Settings) -> str:
    """What stored vectors are filed under. Those of two models are never compared."""
    if settings.embed_provider == "local":
        return f"local:{settings.embed_model or DEFAULT_MODEL}"
    return f"remote:{settings.embed_model or ''}"


def is_remote(settings: Settings) -> bool:
    """An address on loopback is too, since it may be a tunnel or a proxy."""
    return settings.embed_provider != "local"


def embed(settings: Settings, texts: Sequence[str]) -> "Vectors":
    """One row of unit length for each text."""
    import numpy as np

    if settings.embed_provider == "none":
        raise Invalid("no embedding provider is set: set embed_provider to local, or to an address")
    vectors = _provider(
        settings.embed_provider, settings.embed_model, settings.embed_key, settings.embed_timeout
    ).embed(texts)
    if not np.isfinite(vectors).all():
        raise Refused("the embedding provider gave numbers that are not finite")
    unit: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return unit


@functools.lru_cache(maxsize=4)
def _provider(kind: str, model: str | None, key: str | None, timeout: float) -> Provider:
    if kind != "local":
        from taikit.memory.embedding.endpoint import Endpoint

        return Endpoint(kind, model, key, timeout)
    try:
        from taikit.memory.embedding.local import Local
    except ImportError:
        raise missing_extra("onnxruntime", "embed") from None
    return Local(model or DEFAULT_MODEL)
