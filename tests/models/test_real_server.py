import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from spatial_memory.models import open_model
from spatial_memory.values import Request, Sampling
from tests.support.calls import picture

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"


@pytest.fixture
def url(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        host, port = free.getsockname()
    command = [Path(sys.executable).with_name("transformers"), "serve", MODEL, "--dtype", "float32"]
    log = tmp_path / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen([*command, "--host", host, "--port", str(port)], stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 600
        while "Uvicorn running" not in log.read_text():
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield f"http://{host}:{port}/v1"
    finally:
        server.kill()
        server.wait()


@pytest.mark.real_model
async def test_transformers_serve(url):
    """It refuses repetition_penalty with a 422 and ignores logprobs, so this covers both fallbacks."""
    model = open_model(f"vllm/{MODEL}", base_url=url)
    # A narrow image is split into few tiles.
    parts = (picture((256, 64), "blue"), "What colour is this image? Answer in one word.")
    reply = await model.complete(Request("", parts, Sampling(max_tokens=8), logprobs=True))
    cut = await model.complete(Request("Be thorough.", ("Tell a long story.",), Sampling(max_tokens=2)))
    await model.close()
    assert "blue" in reply.text.lower()
    assert reply.prompt_tokens > 64
    assert model.logprobs == bool(reply.logprobs)
    assert (reply.truncated, cut.truncated, cut.completion_tokens) == (False, True, 2)
