import pytest

from support import smol
from support.processes import taikit


@pytest.mark.databases("sqlite")
def test_a_real_model_behind_a_real_server_takes_a_turn(tmp_path):
    with smol.served(tmp_path) as url:
        settings = {"TAIKIT_MODEL": "smol", "TAIKIT_MODEL_URL": url, "TAIKIT_MODEL_CONTEXT": str(smol.CONTEXT)}
        ran = taikit("chat", "What is the capital of France? Answer in one word.", **settings)
    assert (ran.status, "Paris" in ran.out) == (0, True), ran
    thread = taikit("threads", "show", ran.err.split()[-1], "--json").json["data"]
    assert (thread["usage"]["inputTokens"] > 100, thread["usage"]["outputTokens"] > 0) == (True, True)
