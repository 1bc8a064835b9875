"""One recall through each library's public call. "Embedding aside", all of them look up the same stored vectors."""

import json
import time

import numpy as np

from benchmarks.speed import inputs
from benchmarks.speed.bench import show
from spatial_memory import Bank
from spatial_memory.models import DEFAULT_EMBEDDER, open_embedder

CARDS, QUESTIONS = (3000, 30_000), 200


class Remembering:
    """The default embedder, which is asked once about each text."""

    def __init__(self):
        self._embedder, self._known = open_embedder(DEFAULT_EMBEDDER), {}
        self.name = self._embedder.name

    def embed(self, texts):
        new = [text for text in texts if text not in self._known]
        self._known.update(zip(new, self._embedder.embed(new), strict=True))
        return np.stack([self._known[text] for text in texts])


def seconds_each(recall, questions):
    """After a round that loads and warms everything."""
    assert sum(len(recall(question)) for question in questions), "nothing was recalled"
    times = []
    for question in questions:
        start = time.perf_counter()
        recall(question)
        times.append(time.perf_counter() - start)
    return times


def show_times(name, times):
    show(name, *(f"{label} {1000 * np.percentile(times, p):7.2f} ms" for label, p in (("median", 50), ("p95", 95))))


def measure(bench):
    questions = [inputs.question(inputs.UNSEEN + number) for number in range(QUESTIONS)]
    for cards in map(bench.scaled, CARDS):
        for method in ("lift", "sma"):
            for label, embedder in (("embedding aside", Remembering()), ("with the embedder", None)):
                if bench.wants(name := f"{method}, {cards} cards, {label}"):
                    with Bank.open(inputs.bank(bench, method, cards), embedder=embedder) as bank:
                        show_times(name, seconds_each(bank.recall, questions))
    if bench.wants("the embedder alone"):
        embedder = open_embedder(DEFAULT_EMBEDDER)
        show_times("the embedder alone", seconds_each(lambda question: embedder.embed([question]), questions))
    cards = bench.scaled(CARDS[0])
    for peer in ("NumPy", "mem0", "LangMem"):
        if bench.wants(name := f"{peer}, {cards} cards, embedding aside"):
            show_times(name, json.loads(bench.peer("recall.py", peer, _vectors(bench, cards, questions[:50])).output))


def _vectors(bench, cards, questions):
    path = bench.new_folder() / "vectors.npz"
    with Bank.open(inputs.bank(bench, "sma", cards)) as bank:
        tasks = [card.task for card in bank.cards()]
        np.savez(path, tasks=tasks, questions=questions, vectors=bank.vectors()([*tasks, *questions]))
    return path
