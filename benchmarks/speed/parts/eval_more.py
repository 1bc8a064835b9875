"""The same evaluation with a photo file for each question, and with a bank of 3,000 cards."""

from benchmarks.speed import inputs
from benchmarks.speed.parts.eval import QUESTIONS, compare, peer, sma


def measure(bench):
    count, cards = bench.scaled(QUESTIONS), bench.scaled(3000)
    shared, distinct = inputs.questions(bench, count), inputs.questions(bench, count, distinct=True)
    rows = {
        "bare aiohttp loop, distinct files": lambda: peer(bench, "bare_loop.py", distinct),
        "sma eval, distinct files": lambda: sma(bench, distinct),
        "sma eval, lift bank": lambda: sma(bench, shared, "--bank", inputs.bank(bench, "lift", cards)),
        "sma eval, sma bank": lambda: sma(bench, shared, "--bank", inputs.bank(bench, "sma", cards)),
    }
    compare(bench, rows, count)
