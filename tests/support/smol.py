"""SmolLM2-135M-Instruct, by Hugging Face, behind llama.cpp's server. Its publisher gives it only as safetensors."""

import contextlib
import json
import os
import shutil
import subprocess
import urllib.request
from pathlib import Path

import gguf
import numpy
import pytest
from huggingface_hub import hf_hub_download

from support.processes import unused_port, wait_until

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT = 8192


@contextlib.contextmanager
def served(folder):
    """Its address."""
    program = (
        os.environ.get("TEST_LLAMA_SERVER") or shutil.which("llama-server") or pytest.skip("no llama-server on PATH")
    )
    _convert(folder / "smol.gguf")
    port = unused_port()
    command = [program, "-m", folder / "smol.gguf", "--host", "127.0.0.1", "--port", str(port), "-c", str(CONTEXT)]
    with (
        (folder / "llama.log").open("w") as log,
        subprocess.Popen(
            [*command, "-np", "1", "-t", "1", "--jinja", "--temp", "0"], stdout=log, stderr=log
        ) as process,
    ):
        try:
            wait_until(lambda: process.poll() is not None or _is_ready(port), pause=0.1)
            assert process.poll() is None, (folder / "llama.log").read_text()[-2000:]
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def _is_ready(port):
    with contextlib.suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
        return True
    return False


def _convert(target):
    config, tokenizer, chat = (
        json.loads(Path(hf_hub_download(NAME, f"{name}.json")).read_bytes())
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    file = gguf.GGUFWriter(target, "llama")
    file.add_context_length(config["max_position_embeddings"])
    file.add_embedding_length(config["hidden_size"])
    file.add_block_count(config["num_hidden_layers"])
    file.add_feed_forward_length(config["intermediate_size"])
    file.add_head_count(heads["q_proj"])
    file.add_head_count_kv(heads["k_proj"])
    file.add_layer_norm_rms_eps(config["rms_norm_eps"])
    file.add_rope_freq_base(config["rope_theta"])
    vocabulary, special = tokenizer["model"]["vocab"], {each["id"] for each in tokenizer["added_tokens"]}
    file.add_tokenizer_model("gpt2")
    file.add_tokenizer_pre("smollm")
    file.add_token_list(sorted(vocabulary, key=vocabulary.get))
    file.add_token_types(
        [gguf.TokenType.CONTROL if at in special else gguf.TokenType.NORMAL for at in range(len(vocabulary))]
    )
    file.add_token_merges([at if isinstance(at, str) else " ".join(at) for at in tokenizer["model"]["merges"]])
    file.add_bos_token_id(config["bos_token_id"])
    file.add_eos_token_id(config["eos_token_id"])
    file.add_chat_template(chat["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in _tensors(hf_hub_download(NAME, "model.safetensors")):
        if count := heads.get(name.split(".")[-2]):
            # Transformers rotates a head's two halves, and llama.cpp its neighbouring pairs.
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        file.add_tensor(
            names.get_name(name, try_suffixes=[".weight"]), weights.astype("f2" if weights.ndim == 2 else "f4")
        )
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()


def _tensors(path):
    """NumPy has no bfloat16, which is the upper half of a float32."""
    data = numpy.memmap(path, "u1", "r")
    start = 8 + int.from_bytes(data[:8], "little")
    for name, about in json.loads(bytes(data[8:start])).items():
        if name != "__metadata__":
            first, last = (start + offset for offset in about["data_offsets"])
            yield (
                name,
                (numpy.array(data[first:last]).view("<u2").astype("u4") << 16).view("f4").reshape(about["shape"]),
            )
