"""Processor time to generate scenes, and questions from a file of COCO's size: python -m benchmarks.generators."""

import resource
import tempfile
import time
from pathlib import Path
from random import Random

import orjson
import PIL.Image

from spatial_memory.data.boxes import write_box_questions
from spatial_memory.data.scenes import write_scenes

PHOTOS = 118_000
CLASSES = range(80)


def write_detections(folder):
    """Random boxes with outlines of COCO's usual length, on links to a few blank photos."""
    rng = Random(0)
    outline = orjson.Fragment(orjson.dumps([[round(400 * rng.random(), 2) for _ in range(56)]]))
    images = [{"id": id, "file_name": f"{id}.jpg", "width": 640, "height": 480} for id in range(PHOTOS)]
    categories = [{"id": id, "name": f"class {id}"} for id in CLASSES]
    with (folder / "coco.json").open("wb") as file:
        file.write(orjson.dumps({"images": images, "categories": categories})[:-1] + b',"annotations":')
        separator = b"["
        for id in range(PHOTOS):
            if id < 10:
                PIL.Image.new("RGB", (640, 480)).save(folder / f"{id}.jpg")
            else:
                (folder / f"{id}.jpg").hardlink_to(folder / f"{id % 10}.jpg")
            present = rng.choices(CLASSES, [1 / (1 + rank) for rank in CLASSES], k=4)
            for category in rng.choices(present, k=rng.randint(1, 14)):
                box = [rng.randrange(440), rng.randrange(280), rng.randint(5, 200), rng.randint(5, 200)]
                annotation = {"image_id": id, "category_id": category, "bbox": box, "segmentation": outline}
                file.write(separator + orjson.dumps(annotation))
                separator = b","
        file.write(b"]}")
    return folder / "coco.json"


def measure(name, write, *arguments):
    start = time.process_time()
    path = write(*arguments)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(f"{name}: {len(path.read_bytes().splitlines())} questions, {seconds:.1f} s, peak {peak:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measure("scenes", write_scenes, 400, folder / "scenes")
        coco = write_detections(folder)
        measure(f"boxes, {coco.stat().st_size / 1e6:.0f} MB", write_box_questions, coco, folder, folder / "boxes")
