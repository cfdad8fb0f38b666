"""A sentence-transformers model in ONNX form, run in this process."""

import contextlib
import logging
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import onnxruntime
from tokenizers import Tokenizer, Truncation

from taikit.core.errors import Unavailable

if TYPE_CHECKING:
    from taikit.memory.embedding.provider import Vectors

MAX_TOKENS = 256
# Texts of like length go together, since each is padded to the longest.
GROUP = 8

_WEIGHTS = ("onnx/model.onnx", "model.onnx")
_POOLING = "1_Pooling/config.json"


class Local:
    def __init__(self, model: str) -> None:
        folder = os.path.expanduser(model)
        folder = folder if os.path.isdir(folder) else _downloaded(model)
        try:
            tokenizer = Tokenizer.from_file(os.path.join(folder, "tokenizer.json"))
            tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=MAX_TOKENS)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(_weights(folder), providers=["CPUExecutionProvider"])
        except Exception:
            # The errors of onnxruntime share no base class.
            raise Unavailable("embed_model has no model.onnx and tokenizer.json that load: check it") from None
        self._by_first_token = False
        with contextlib.suppress(OSError, ValueError), open(os.path.join(folder, _POOLING), "rb") as file:
            self._by_first_token = msgspec.json.decode(file.read(), type=dict).get("pooling_mode_cls_token", False)

    def embed(self, texts: Sequence[str]) -> "Vectors":
        tokens = [self._tokenizer.encode(text).ids for text in texts]
        order = sorted(range(len(tokens)), key=lambda at: len(tokens[at]))
        groups = (order[start : start + GROUP] for start in range(0, len(order), GROUP))
        vectors: Vectors = np.concatenate([self._run([tokens[at] for at in group]) for group in groups])[
            np.argsort(order)
        ]
        return vectors

    def _run(self, tokens: list[list[int]]) -> Any:
        width = max(map(len, tokens))
        ids = np.array([each + [0] * (width - len(each)) for each in tokens], dtype=np.int64)
        mask = np.array([[1] * len(each) + [0] * (width - len(each)) for each in tokens], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {each.name: given[each.name] for each in self._session.get_inputs()})[0]
        if states.ndim == 2:
            return states
        return states[:, 0] if self._by_first_token else (states * mask[:, :, None].astype(np.float32)).sum(axis=1)


def _weights(folder: str) -> str | None:
    return next((path for name in _WEIGHTS if os.path.isfile(path := os.path.join(folder, name))), None)


def _downloaded(model: str) -> str:
    """Its folder in the Hugging Face cache. The hub is asked only for what is not there."""
    from huggingface_hub import hf_hub_download

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    owner, _, name = model.rpartition("/")
    # Xenova publishes the ONNX forms of the sentence-transformers models.
    repositories = (
        [f"sentence-transformers/{name}", f"Xenova/{name}"] if owner in ("", "sentence-transformers") else [model]
    )
    for cached_only in (True, False):
        for repository, weights in ((repository, weights) for repository in repositories for weights in _WEIGHTS):
            with contextlib.suppress(Exception):
                hf_hub_download(repository, weights, local_files_only=cached_only)
                with contextlib.suppress(Exception):
                    hf_hub_download(repository, _POOLING, local_files_only=cached_only)
                return os.path.dirname(hf_hub_download(repository, "tokenizer.json", local_files_only=cached_only))
    raise Unavailable("embed_model is no folder, and no ONNX model of that name could be fetched from Hugging Face")
