"""How busy `sma learn` keeps 64 slots of a server whose replies take a log-normal time (mean 1 s, sigma 1)."""

import numpy as np

from benchmarks.speed import inputs
from benchmarks.speed.bench import SMA, show, timed

QUESTIONS, SLOTS = 3000, 64


def measure(bench):
    count, slots = bench.scaled(QUESTIONS), bench.scaled(SLOTS)
    data, bank = inputs.questions(bench, count), bench.new_folder() / "bank.db"
    bench.server.take_spans()
    timing = timed(SMA, "learn", data, "--bank", bank, "--concurrency", slots, *bench.model("log-normal"))
    starts, ends = np.array(bench.server.take_spans()).T
    busy = (ends - starts).sum() / (slots * timing.seconds)
    show(f"sma learn, {count} questions, {slots} slots", timing, f"{len(starts)} calls", f"{busy:.1%} busy")
    edges = np.linspace(starts.min(), ends.max(), 11)
    served = np.diff([np.clip(edge - starts, 0, ends - starts).sum() for edge in edges])
    show(f"by tenth of the {np.ptp(edges):.0f} s of calls", *(f"{x:.0%}" for x in served / np.diff(edges) / slots))
