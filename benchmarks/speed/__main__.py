"""The speed benchmarks: python -m benchmarks.speed [PART ...] --photos DIR. Linux only."""

import argparse
import os
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.speed import inputs
from benchmarks.speed.bench import SMA, Bench, timed
from benchmarks.speed.server import serving

PARTS = ("startup", "eval", "eval-more", "slots", "recall", "commands", "memory")


def warm_up(bench):
    """An installed package has its bytecode, and a checkout may have none. One small run writes it."""
    os.environ.update(PYTHONPYCACHEPREFIX=str(bench.work / "bytecode"), PYTHONDONTWRITEBYTECODE="")
    timed(SMA, "run", inputs.questions(bench, 16), "--out", bench.new_folder(), *bench.model())


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; default: all")
    add("--photos", type=Path, required=True, metavar="DIR", help="a folder of JPEG photos")
    add("--only", default="", metavar="REGEX", help="only the rows whose name matches")
    add("--repeats", type=int, default=3, metavar="N", help="for the rows that give a median; default: 3")
    add("--scale", type=float, default=1, help="multiplies every size, for a quick look")
    add("--work", type=Path, metavar="DIR", help="keeps the generated data and banks for the next time")
    peers = Path.home() / ".cache" / "sma-speed-peers"
    add("--peers", type=Path, default=peers, metavar="DIR", help="the peers' own environment; default: %(default)s")
    arguments = parser.parse_args()
    photos = sorted(path.resolve() for path in arguments.photos.glob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(sorted(unknown))}")
    if not photos:
        parser.error(f"{arguments.photos} has no JPEG photo")
    with tempfile.TemporaryDirectory() as scratch, serving() as server:
        work = (arguments.work or Path(scratch)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        choices = arguments.only, arguments.repeats, arguments.scale
        bench = Bench(photos, work, Path(scratch), arguments.peers.resolve(), server, *choices)
        warm_up(bench)
        for part in arguments.parts or PARTS:
            print(f"\n{part}", flush=True)
            import_module(f"benchmarks.speed.parts.{part.replace('-', '_')}").measure(bench)


main()
