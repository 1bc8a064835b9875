import json
import math
import re
from collections import Counter, defaultdict
from functools import cache
from itertools import product

import numpy as np
import PIL.Image
import pytest
from scipy import ndimage

from spatial_memory.data import load_problems
from spatial_memory.data.scenes import stage_scenes, write_scenes
from spatial_memory.data.scenes.questions import CATEGORIES
from spatial_memory.values.errors import InputError

COUNT = 200
HUES = {"red": 358, "orange": 29, "yellow": 54, "green": 132, "blue": 222, "purple": 278}
NAME = re.compile(r"(red|orange|yellow|green|blue|purple|white|black) (?:sphere|cube|cylinder|cone)")


def answer_of(row):
    return row["options"][ord(row["answer"]) - ord("A")] if "options" in row else row["answer"]


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    return write_scenes(COUNT, tmp_path_factory.mktemp("scenes"))


@pytest.fixture(scope="module")
def many_rows():
    rows = defaultdict(list)
    for staged in stage_scenes(1500, seed=1):
        for row in staged.rows:
            rows[row["category"]].append(row)
    return rows


class Blob:
    """A solid as measured in the saved picture. Of the scene it knows only the camera."""

    def __init__(self, path, colour, camera):
        hue, saturation, _ = np.moveaxis(np.asarray(PIL.Image.open(path).convert("HSV"), dtype=float), 2, 0)
        self.pixels = (np.abs((hue * 360 / 255 - HUES[colour] + 180) % 360 - 180) < 11) & (saturation > 140)
        self.pixels = ndimage.binary_opening(self.pixels, iterations=2)
        rows, columns = np.nonzero(self.pixels)
        self.camera, self.area = camera, len(rows)
        self.u, self.v, self.left, self.right = columns.mean(), rows.mean(), columns.min(), columns.max()
        self.top, self.bottom = rows.min(), rows.max()
        # The lowest pixel is on or near the floor, about half a width in front of the centre.
        near_y, depth = self.on_floor(self.u, self.bottom)[1:]
        self.width = (self.right - self.left + 1) / 512 / camera.focal * depth
        self.place = np.array([self.on_floor(self.u, self.bottom)[0], near_y + self.width / 2])

    def on_floor(self, u, v):
        camera = self.camera
        right, down = (u / 512 - 0.5) / camera.focal, (v / 512 - 0.5) / camera.focal
        depth = camera.z / (math.sin(camera.tilt) + down * math.cos(camera.tilt))
        return (
            camera.x + right * depth,
            camera.y + depth * (math.cos(camera.tilt) - down * math.sin(camera.tilt)),
            depth,
        )


@cache
def scenes():
    return {staged.name: staged.scene for staged in stage_scenes(COUNT, seed=0)}


def measured(written, category):
    """Each question that names only solids with a hue, with a blob for each name."""
    found = []
    for row in map(json.loads, written.read_text().splitlines()):
        colours = NAME.findall(row["question"])
        if row["category"] == category and set(colours) <= set(HUES):
            row["scene"], row["paths"] = scenes()[row["group"]], [written.parent / name for name in row["images"]]
            found.append((row, [Blob(row["paths"][0], colour, row["scene"].camera) for colour in colours]))
    assert len(found) >= 4
    return found


def named_first(row):
    return NAME.search(answer_of(row))[1] == NAME.search(row["question"])[1]


def test_left_right_matches_the_pixels(written):
    for row, (one, other) in measured(written, "left_right"):
        assert one.right < other.left if answer_of(row) == "left" else one.left > other.right


def test_depth_matches_the_pixels(written):
    for row, (one, other) in measured(written, "depth"):
        assert (one.bottom > other.bottom) == named_first(row)


def test_size_matches_the_pixels(written):
    for row, (one, other) in measured(written, "size"):
        assert (one.width > other.width) == named_first(row)


def test_counted_cones_are_the_blobs_with_a_tip(written):
    for row, _ in measured(written, "count"):
        solids = row["scene"].solids
        assert row["answer"] == sum(f" {solid.shape}s " in row["question"] for solid in solids)
        for solid in (solid for solid in solids if solid.colour in HUES and solid.shape != "cube"):
            blob = Blob(row["paths"][0], solid.colour, row["scene"].camera)
            near_top = blob.pixels[blob.top + (blob.bottom - blob.top) // 5].sum() / blob.pixels.sum(axis=1).max()
            assert blob.area > 500
            assert (near_top < 0.5) == (solid.shape == "cone")


def test_distance_matches_the_pixels(written):
    errors = []
    for row, (one, other) in measured(written, "distance"):
        stated = int(re.search(r"(\d+) cm", row["question"])[1])
        width = one.width / 1.3 if "edges" in row["question"] else one.width  # a turned cube looks wider than its edge
        errors.append(abs(stated * math.dist(one.place, other.place) / width / row["answer"] - 1))
    assert np.median(errors) < 0.1
    assert max(errors) < 0.35


def test_fit_matches_the_pixels(written):
    for row, (mover, one, other) in measured(written, "fit"):
        gap = math.dist(one.place, other.place) - (one.width + other.width) / 2
        assert (gap > mover.width) == (row["answer"] == "yes")


def test_viewpoint_matches_the_pixels(written):
    for row, (here, ahead, target) in measured(written, "viewpoint"):
        anticlockwise = np.angle(complex(*(target.place - here.place)) / complex(*(ahead.place - here.place))) > 0
        assert anticlockwise == (answer_of(row) == "left")


def shift(row, colour):
    before, after = (Blob(path, colour, row["scene"].camera) for path in row["paths"])
    return after.u - before.u, after.v - before.v


def test_object_motion_matches_the_pixels(written):
    for row, _ in measured(written, "object_motion"):
        right, down = shift(row, NAME.search(row["question"])[1])
        ways = {"left": -right, "right": right, "towards the camera": down, "away from the camera": -down}
        assert max(ways, key=ways.get) == answer_of(row)
        assert max(ways.values()) > 25


def test_camera_motion_matches_the_pixels(written):
    for row, _ in measured(written, "camera_motion"):
        central = min((solid for solid in row["scene"].solids if solid.colour in HUES), key=lambda solid: abs(solid.x))
        right, down = shift(row, central.colour)
        ways = {"left": right, "right": -right, "forward": 2 * down, "backward": -2 * down}
        assert max(ways, key=ways.get) == answer_of(row)


def test_free_space_is_bare_floor_on_the_side_named(written):
    for row, (solid,) in measured(written, "free_space"):
        mask = np.asarray(PIL.Image.open(written.parent / row["answer"]))
        saturation = np.asarray(PIL.Image.open(row["paths"][0]).convert("HSV"))[..., 1]
        assert 0.01 < mask.mean() < 0.35
        assert (saturation[ndimage.binary_erosion(mask, iterations=2)] > 140).mean() < 0.001
        v, u = ndimage.center_of_mass(mask)
        sides = {"left of": u < solid.left, "right of": u > solid.right, "front of": v > solid.bottom}
        assert sides[re.search("(left|right|front) of", row["question"])[0]]


def test_categories_are_even(many_rows):
    sizes = [len(many_rows[category]) for category in CATEGORIES]
    assert sum(sizes) == 1500
    assert max(sizes) - min(sizes) <= 3


@pytest.mark.parametrize("category", sorted(set(CATEGORIES) - {"distance", "free_space"}))
def test_answers_and_letters_are_balanced(many_rows, category):
    for label in (lambda row: row["answer"], named_first if category in ("depth", "size") else answer_of):
        tally = Counter(map(label, many_rows[category]))
        assert len(tally) >= 2
        assert max(tally.values()) - min(tally.values()) <= 3


def blind_accuracy(rows):
    """Naive Bayes on the words, the letter and the order of naming; each half of the rows is scored by the other."""

    def features(row, answer):
        said = str(answer_of(row | {"answer": answer}))
        words = row["question"].split()
        return [answer, *said.split(), row["question"].find(said), *((said, *word) for word in enumerate(words))]

    answers = sorted({row["answer"] for row in rows})
    halves, correct = (rows[: len(rows) // 2], rows[len(rows) // 2 :]), 0
    for train, test in (halves, halves[::-1]):
        right, wrong = Counter(), Counter()
        for row, answer in product(train, answers):
            (right if answer == row["answer"] else wrong).update(features(row, answer))
        odds = Counter({f: math.log((right[f] + 1) / (wrong[f] / (len(answers) - 1) + 1)) for f in right + wrong})
        for row in test:
            scores = {answer: sum(odds[f] for f in features(row, answer)) for answer in answers}
            correct += max(scores, key=scores.get) == row["answer"]
    return correct / len(rows), 1 / len(answers)


@pytest.mark.parametrize("category", sorted(set(CATEGORIES) - {"distance", "free_space"}))
def test_the_wording_does_not_predict_the_answer(many_rows, category):
    accuracy, chance = blind_accuracy(many_rows[category])
    assert accuracy < chance + 0.1


def test_the_blind_learner_would_notice_a_leak(many_rows):
    leaky = [row | {"answer": "yes" if "cube" in row["question"] else "no"} for row in many_rows["fit"]]
    assert blind_accuracy(leaky)[0] > 0.8


def test_no_multiple_of_the_stated_size_is_a_good_guess(many_rows):
    ratios = np.array([row["answer"] / int(re.search(r"\d+", row["question"])[0]) for row in many_rows["distance"]])
    assert max(np.mean(np.abs(guess / ratios - 1) <= 0.2) for guess in np.arange(1, 10, 0.1)) < 0.38


def test_the_questions_load(written):
    problems = load_problems(written)
    assert len({problem.id for problem in problems}) == COUNT
    assert len({problem.group for problem in problems}) == COUNT / 4
    assert {problem.query.kind for problem in problems} == {"choice", "yes_no", "count", "number", "point"}
    for problem in problems:
        assert len(problem.query.images) == 1 + problem.category.endswith("_motion")
        if problem.category == "free_space":
            assert problem.answer.mask.size == problem.query.images[0].size == (512, 512)
        if problem.category == "distance":
            assert (problem.query.unit, problem.tolerance) == ("cm", 0.2)


@pytest.mark.parametrize("count", [1, 5])
def test_the_count_is_exact_and_the_same_call_changes_nothing(tmp_path, count):
    assert len(write_scenes(count, tmp_path).read_text().splitlines()) == count
    first = contents(tmp_path)
    next((tmp_path / "images").iterdir()).unlink()
    write_scenes(count, tmp_path)
    assert contents(tmp_path) == first


def test_several_processes_draw_the_same_files(tmp_path, monkeypatch):
    monkeypatch.setattr("spatial_memory.data.scenes.SCENES_A_PROCESS", 1)
    write_scenes(12, tmp_path / "one")
    write_scenes(12, tmp_path / "two", processes=2)
    assert contents(tmp_path / "two") == contents(tmp_path / "one")


def test_nothing_is_overwritten(tmp_path):
    path = write_scenes(2, tmp_path)
    first = contents(tmp_path)
    for count, seed in [(3, 0), (2, 1)]:
        with pytest.raises(InputError, match=r"questions\.jsonl already exists"):
            write_scenes(count, tmp_path, seed=seed)
    assert contents(tmp_path) == first
    path.unlink()
    (mine := tmp_path / "images/scene-0-0000.jpg").write_text("mine")
    with pytest.raises(InputError, match=r"0000\.jpg already exists"):
        write_scenes(2, tmp_path)
    assert mine.read_text() == "mine"
    assert not path.exists()


def test_bad_calls(tmp_path):
    for count in (0, 10**9):
        with pytest.raises(InputError, match="from 1 to"):
            write_scenes(count, tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot write"):
        write_scenes(1, tmp_path / "file")
