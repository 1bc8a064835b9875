"""How long a report takes to write, and to open in Chromium.

python -m benchmarks.report_speed --photos DIR

Every question has a photo of its own, cut from those in DIR, and two long replies. Without DIR, scenes are drawn.
"""

import argparse
import io
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import PIL.Image

from spatial_memory.data.scenes import write_scenes
from spatial_memory.results.folder import thumbnails_written
from spatial_memory.values import Image, Problem, Query
from tests.report.folders import answer, card, question, write_run
from tests.support.browser import chromium

REPEATS = 5
WORDS = ["the", "mug", "lamp", "is", "left", "of", "behind", "nearer", "than", "so", "compare", "each", "base", "edge"]
# `sma eval` has loaded these by the time it writes its report.
LOADED_BY_EVAL = "import spatial_memory.results.scoring, scipy.special, orjson"
TIMED = (
    "import sys, time; {}; start = time.perf_counter(); from spatial_memory import write_report; "
    "write_report(sys.argv[1]); print(time.perf_counter() - start)"
)


def write_folder(folder, count, photos, reply_words):
    rng = random.Random(0)

    def cut(number):
        photo = photos[number % len(photos)]
        box = (rng.randrange(40), rng.randrange(40), photo.width - rng.randrange(40), photo.height - rng.randrange(40))
        photo.crop(box).save(file := io.BytesIO(), "JPEG")
        return Image.of(file.getvalue() + str(number).encode())

    def prose(words):
        return " ".join(rng.choices(WORDS, k=words))

    images = list(map(cut, range(count)))
    cards = [card(f"c{i}", rng.random(), transferable_lesson=prose(40), source_reward=i % 2) for i in range(count)]
    questions = [
        question(i, question=prose(20), images=[image.digest], category=f"type {i % 12}", abilities=[f"skill {i % 5}"])
        for i, image in enumerate(images)
    ]
    scored = [
        answer(i, arm, rng.random() < chance, [each.id for each in rng.sample(cards, shown)], reply=prose(reply_words))
        for arm, chance, shown in (("none", 0.5, 0), ("sma", 0.6, 3))
        for i in range(count)
    ]
    write_run(folder, questions, scored, cards)
    with thumbnails_written(folder, [Problem("", Query("", (image,)), "") for image in images]):
        pass


def seconds_to_write(folder, loaded):
    command = [sys.executable, "-c", TIMED.format(loaded), folder]
    return statistics.median(float(subprocess.check_output(command)) for _ in range(REPEATS))


def seconds_to_open_and_search(browser, report):
    """Until the gallery's first pictures are decoded and painted, in a fresh tab."""
    painted = "Promise.all([...document.images].map(i => i.decode())).then(() => new Promise(requestAnimationFrame))"
    with browser.new_context() as context:
        page = context.new_page()
        start = time.perf_counter()
        page.goto(report.as_uri())
        page.evaluate(painted)
        opened = time.perf_counter()
        assert page.locator("#tiles img").count()
        page.fill(".filters input", "no such words")
        assert not page.locator("#tiles img").count()
        return opened - start, time.perf_counter() - opened


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, help="a folder of JPEG files")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        home = arguments.photos or write_scenes(100, Path(scratch) / "scenes").parent / "images"
        photos = [PIL.Image.open(path).convert("RGB") for path in sorted(home.glob("*.jpg"))[:100]]
        print("| Questions | Words a reply | Write, in `eval` | Write, all imports | Size | Open | Search |")
        print("|--:|--:|--:|--:|--:|--:|--:|")
        for count, words in ((200, 60), (2000, 60), (3000, 1500)):
            write_folder(folder := Path(scratch) / str(count), count, photos, words)
            times = [seconds_to_write(folder, loaded) for loaded in (LOADED_BY_EVAL, "pass")]
            report = folder / "report.html"
            assert report.read_bytes().count(b'id="picture-') == count
            trials = [seconds_to_open_and_search(browser, report) for _ in range(REPEATS)]
            times += map(statistics.median, zip(*trials, strict=True))
            cells = [f"{seconds:.2f} s" for seconds in times]
            cells.insert(2, f"{report.stat().st_size / 1e6:.0f} MB")
            print(f"| {count:,} | {words:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
