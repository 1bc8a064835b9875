"""Prints the seconds that each search for three memories takes: recall.py PEER VECTORS.npz."""

import json
import sys
import tempfile
import time

import numpy as np
from langchain_core.embeddings import Embeddings

stored = np.load(sys.argv[2])
TASKS, QUESTIONS, MATRIX = stored["tasks"].tolist(), stored["questions"].tolist(), stored["vectors"]
VECTORS = dict(zip(TASKS + QUESTIONS, MATRIX.tolist(), strict=True))


class Lookup(Embeddings):
    def embed_query(self, text):
        return VECTORS[text]

    def embed_documents(self, texts):
        return [VECTORS[text] for text in texts]


def numpy_scan():
    cards, asked = MATRIX[: len(TASKS)], dict(zip(QUESTIONS, MATRIX[len(TASKS) :], strict=True))
    return lambda question: np.argpartition(cards @ asked[question], -3)[-3:]


def mem0():
    from mem0 import Memory

    qdrant = {"path": tempfile.mkdtemp(), "embedding_model_dims": MATRIX.shape[1]}
    memory = Memory.from_config(
        {
            "embedder": {"provider": "langchain", "config": {"model": Lookup()}},
            "vector_store": {"provider": "qdrant", "config": qdrant},
        }
    )
    memory.add([{"role": "user", "content": task} for task in TASKS], user_id="user", infer=False)
    return lambda question: memory.search(question, filters={"user_id": "user"}, top_k=3)["results"]


def langmem():
    from langgraph.store.memory import InMemoryStore
    from langmem import create_search_memory_tool

    store = InMemoryStore(index={"dims": MATRIX.shape[1], "embed": Lookup(), "fields": ["content"]})
    for number, task in enumerate(TASKS):
        store.put(("cards",), str(number), {"content": task})
    tool = create_search_memory_tool(("cards",), store=store)
    return lambda question: json.loads(tool.invoke({"query": question, "limit": 3}))


search = {"NumPy": numpy_scan, "mem0": mem0, "LangMem": langmem}[sys.argv[1]]()
assert len(search(QUESTIONS[0])) == 3
times = []
for question in QUESTIONS:
    start = time.perf_counter()
    search(question)
    times.append(time.perf_counter() - start)
print(times)
