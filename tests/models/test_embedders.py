from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spatial_memory.models import DEFAULT_EMBEDDER, open_embedder
from spatial_memory.values import InputError, RunStopped
from tests.support.gateway import eventually
from tests.support.server import ScriptedServer, bag_of_words, embeddings, refusal

TEXTS = ["Is the mug left of the sink?", "Is the cup right of the basin?", "How many wheels has the truck?"]


@pytest.fixture(scope="module")
def minilm():
    embedder = open_embedder(DEFAULT_EMBEDDER)
    embedder.embed(["Loads it."])
    return embedder


def test_minilm_gives_the_published_similarities(minilm):
    """The example in the README of sentence-transformers."""
    rows = minilm.embed(["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."])
    assert (rows.shape, rows.dtype) == ((3, 384), np.float32)
    assert (rows @ rows[0]).tolist() == pytest.approx([1, 0.6660, 0.1046], abs=2e-4)


@settings(max_examples=15)
@given(st.lists(st.text(max_size=30) | st.sampled_from([*TEXTS, "\ud83d"]), min_size=1, max_size=8))
def test_a_vector_does_not_depend_on_its_batch_or_thread(minilm, texts):
    with ThreadPoolExecutor(4) as threads:
        alone = list(threads.map(lambda text: minilm.embed([text])[0], texts))
    np.testing.assert_array_equal(minilm.embed(texts), alone)


def test_a_long_text_is_read_up_to_the_models_limit(minilm):
    rows = minilm.embed(["cup " * count + "truck " * 200_000 for count in (200, 250, 300, 400)])
    assert [np.array_equal(row, rows[-1]) for row in rows] == [False, False, True, True]


def test_a_cached_model_and_a_folder_need_no_download(minilm, monkeypatch):
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", None)
    repository = DEFAULT_EMBEDDER.removeprefix("onnx/")
    folder = Path(huggingface_hub.try_to_load_from_cache(repository, "tokenizer.json")).parent
    for name in (DEFAULT_EMBEDDER, f"onnx/{folder}"):
        np.testing.assert_array_equal(open_embedder(name).embed(TEXTS), minilm.embed(TEXTS))


def test_a_missing_or_damaged_model_is_named(tmp_path):
    with pytest.raises(InputError, match="neither a folder nor"):
        open_embedder(f"onnx/{tmp_path}/absent").embed(TEXTS)
    with pytest.raises(InputError, match=r"has no tokenizer\.json"):
        open_embedder(f"onnx/{tmp_path}").embed(TEXTS)
    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / name).write_text("?")
    with pytest.raises(InputError, match="cannot be loaded"):
        open_embedder(f"onnx/{tmp_path}").embed(TEXTS)


async def test_served_vectors_come_in_batches_and_in_order():
    texts = [f"text {n}" for n in range(250)]
    with ScriptedServer(embed=lambda body: {"data": embeddings(body)["data"][::-1]}) as server:
        rows = open_embedder("gemini/e", base_url=server.url).embed(texts)
    assert rows.tolist() == [bag_of_words(text) for text in texts]
    assert [len(body["input"]) for body in server.embedding_requests] == [100, 100, 50]
    assert server.embedding_requests[0].keys() == {"model", "input"}


def test_a_served_embedder_keeps_its_connection_until_it_is_dropped():
    with ScriptedServer() as server:
        embedder, connections = open_embedder("vllm/e", base_url=server.url), set()
        for text in TEXTS:
            embedder.embed([text])
            connections.update(server.connections)
        assert len(connections) == 1
        del embedder
        eventually(lambda: not server.connections)


def test_blank_and_huge_texts_keep_within_openais_limits():
    with ScriptedServer() as server:
        assert len(open_embedder("openai/e", base_url=server.url).embed([" ", *["é" * 9000] * 50])) == 51
    sizes = [[len(text.strip().encode()) for text in body["input"]] for body in server.embedding_requests]
    assert all(min(batch) > 0 and max(batch) <= 8192 and sum(batch) <= 300_000 for batch in sizes)


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (500, "input is too large to process"),
        (400, "input (534 tokens) is larger than the max context size (512 tokens). skipping"),
        (400, "the input length exceeds the context length"),
        (500, "the input length exceeds the context length"),
    ],
)
def test_only_the_text_that_is_too_long_for_the_server_is_cut(status, message):
    def embed(body):
        too_long = any(len(text) > 500 for text in body["input"])
        return refusal(status, message) if too_long else embeddings(body)

    with ScriptedServer(embed=embed) as server:
        rows = open_embedder("llamacpp/e", base_url=server.url).embed(["cup " * 100, "mug " * 200])
    assert rows.sum(axis=1).tolist() == [100, 100]


@pytest.mark.parametrize(
    ("embed", "cause"),
    [
        (lambda body: refusal(400, "The model does not support Embeddings API"), "does not support"),
        (lambda body: {"data": [{"embedding": [1.0]}]}, "1 vectors for 3 texts"),
    ],
)
def test_a_server_that_cannot_embed_stops_the_run(embed, cause):
    with ScriptedServer(embed=embed) as server, pytest.raises(RunStopped, match=cause):
        open_embedder("vllm/e", base_url=server.url).embed(TEXTS)


def test_a_function_is_an_embedder():
    assert open_embedder(lambda texts: [[len(text), 1] for text in texts]).embed(["ab"]).tolist() == [[2, 1]]
    with pytest.raises(InputError, match="for each of 3 texts"):
        open_embedder(lambda texts: [1, 2, 3]).embed(TEXTS)
