"""Every other command, at a usual size and at ten times that, with a server that answers at once."""

import json
import random
import shutil
from functools import cached_property

import PIL.Image

from benchmarks.speed import inputs
from benchmarks.speed.bench import SMA, show, timed
from spatial_memory.values.hashing import stable_uuid

QUESTIONS, CARDS = 200, 3000


def measure(bench):
    for times in (1, 10):
        size = Size(bench, bench.scaled(QUESTIONS * times), bench.scaled(CARDS * times))
        for name, arguments in size.rows().items():
            if bench.wants(name):
                show(name, timed(SMA, *arguments()))


class Size:
    def __init__(self, bench, questions, cards):
        self.bench, self.questions, self.cards = bench, questions, cards
        self.folder, self.model = bench.new_folder(), bench.model()

    def rows(self):
        """Each gives a command's arguments, after it has made what the command reads."""
        new, photo = self.bench.new_folder, self.bench.photos[0]
        on_questions = {
            "scenes": lambda: ["scenes", "--count", self.questions, "--out", new()],
            "from-boxes": lambda: ["from-boxes", self.boxes, "--images", self.folder, "--out", new()],
            "run --dry-run": lambda: ["run", self.data, *self.model, "--dry-run"],
            "learn --dry-run": lambda: ["learn", self.data, "--bank", new() / "bank.db", *self.model, "--dry-run"],
            "eval --dry-run": lambda: ["eval", self.data, "--bank", self.bank, *self.model, "--dry-run"],
            "run": lambda: ["run", self.data, *self.model, "--out", self.folder / "run"],
            "run, already finished": lambda: ["run", self.data, *self.model, "--out", self.finished],
            "report": lambda: ["report", self.finished],
        }
        on_cards = {
            "ask": lambda: ["ask", inputs.question(0), "--image", photo, "--bank", self.bank, *self.model],
            "bank list": lambda: ["bank", "list", self.bank],
            "bank show": lambda: ["bank", "show", self.bank, stable_uuid(0)],
            "bank export": lambda: ["bank", "export", self.bank, new() / "cards.jsonl"],
            "bank import": lambda: ["bank", "import", new() / "bank.db", self.exported],
            "bank merge": lambda: ["bank", "merge", self.copy(inputs.bank(self.bench, "lift", 8)), self.bank],
            "bank tidy": lambda: ["bank", "tidy", self.copy(self.bank)],
        }
        return {f"{name}, {self.questions} questions": row for name, row in on_questions.items()} | {
            f"{name}, {self.cards} cards": row for name, row in on_cards.items()
        }

    @property
    def data(self):
        """Four questions for each photo."""
        photos = inputs.distinct_photos(self.bench, self.questions // 4)
        return inputs.write_questions(self.folder / "questions.jsonl", photos * 4)

    @property
    def bank(self):
        return inputs.bank(self.bench, "lift", self.cards)

    def copy(self, bank):
        return shutil.copy(bank, self.bench.new_folder())

    @cached_property
    def finished(self):
        if not (self.folder / "run").exists():
            timed(SMA, "run", self.data, *self.model, "--out", self.folder / "run")
        return self.folder / "run"

    @cached_property
    def exported(self):
        timed(SMA, "bank", "export", self.bank, self.folder / "cards.jsonl")
        return self.folder / "cards.jsonl"

    @cached_property
    def boxes(self):
        """A detection file with seven boxes on each photo, and a photo for each question."""
        rng, images, annotations = random.Random(0), [], []
        for number in range(self.questions):
            photo = self.bench.photos[number % len(self.bench.photos)]
            with PIL.Image.open(photo) as header:
                width, height = header.size
            (self.folder / f"{number}.jpg").symlink_to(photo)
            images.append({"id": number, "file_name": f"{number}.jpg", "width": width, "height": height})
            for _ in range(7):
                box = [rng.randrange(width * 2 // 3), rng.randrange(height * 2 // 3), width // 5, height // 5]
                annotations.append({"image_id": number, "category_id": rng.randrange(8), "bbox": box})
        categories = [{"id": id, "name": name} for id, name in enumerate(inputs.wording.THINGS)]
        path = self.folder / "coco.json"
        path.write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}))
        return path
