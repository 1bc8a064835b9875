"""How long the command and the package take to start."""

import sys

from benchmarks.speed.bench import SMA, median, show, timed

ROWS = {
    "python alone": (sys.executable, "-c", "pass"),
    "sma --help": (SMA, "--help"),
    "import spatial_memory": (sys.executable, "-c", "import spatial_memory"),
    "from spatial_memory import Agent": (sys.executable, "-c", "from spatial_memory import Agent"),
}


def measure(bench):
    for name in filter(bench.wants, ROWS):
        show(name, median([timed(*ROWS[name]) for _ in range(bench.repeats)]))
