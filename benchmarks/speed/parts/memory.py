"""Peak memory of `sma eval` on gigabytes of images. It needs 5 GB of room in the temporary folder."""

import io
import shutil

import numpy as np
import PIL.Image
import pyarrow
import pyarrow.parquet

from benchmarks.speed import inputs
from benchmarks.speed.bench import SMA, show, timed

FILES_MB, PARQUET_MB = 5000, 1500


def measure(bench):
    files, parquet = bench.scaled(FILES_MB), bench.scaled(PARQUET_MB)
    rows = {
        f"{files} MB of photo files": lambda folder: _files(folder, _photos(bench, files)),
        f"{parquet} MB in one Parquet group, small pages": lambda folder: _parquet(folder, _photos(bench, parquet), 1),
        f"{parquet} MB in one Parquet group, as default": lambda folder: _parquet(folder, _photos(bench, parquet)),
    }
    for name in filter(bench.wants, rows):
        folder = bench.new_folder()
        data = rows[name](folder)
        work = ["--dry-run"] if data.suffix == ".parquet" else ["--out", folder / "out"]  # reading is what differs
        show(name, timed(SMA, "eval", data, *work, *bench.model("half-second")))
        shutil.rmtree(folder)


def _photos(bench, megabytes):
    """Files of a phone's size, 12 megapixels and about 3 MB. A tail makes each one new."""
    rng, large = np.random.default_rng(0), []
    for path in bench.photos[:8]:
        pixels = np.asarray(PIL.Image.open(path).convert("RGB").resize((4000, 3000))) // 10 * 9
        grain = rng.integers(0, 12, (3000, 4000, 1), np.uint8)
        PIL.Image.fromarray(pixels + grain).save(file := io.BytesIO(), "JPEG", quality=88)
        large.append(file.getvalue())
    count = len(large) * megabytes * 10**6 // sum(map(len, large)) + 1
    return (large[number % len(large)] + str(number).encode() for number in range(count))


def _files(folder, photos):
    paths = []
    for number, photo in enumerate(photos):
        paths.append(folder / f"{number}.jpg")
        paths[-1].write_bytes(photo)
    return inputs.write_questions(folder / "questions.jsonl", paths)


def _parquet(folder, photos, write_batch_size=None):
    """PyArrow ends a page only between batches, and by default a batch is 1,024 rows."""
    table = pyarrow.Table.from_pylist([inputs.row(number, photo) for number, photo in enumerate(photos)])
    pyarrow.parquet.write_table(table, path := folder / "questions.parquet", write_batch_size=write_batch_size)
    return path
