from dataclasses import replace

import PIL.Image
import pytest

from spatial_memory.data import check_problems
from spatial_memory.values.errors import InputError
from spatial_memory.values.image import Image
from spatial_memory.values.problem import Problem, Region
from spatial_memory.values.query import Query
from tests.support.photos import jpeg, problem, saved


def test_every_bad_image_is_named_with_its_row(tmp_path):
    (tmp_path / "cut.jpg").write_bytes(jpeg(0)[:-200])
    problems = [
        problem("fine", jpeg(0)),
        problem("a", tmp_path / "cut.jpg"),
        problem("b", tmp_path / "\x1b[2Jgone.jpg"),
    ]
    with pytest.raises(
        InputError, match=r"(?s)row 'a': \S+cut.jpg is not a readable.*row 'b': \S+x1b\[2Jgone.jpg does"
    ):
        check_problems(problems)


def test_a_shared_image_is_read_once():
    reads = []
    image = Image(lambda: reads.append(1) or jpeg(0), "counted")
    problems = [problem(number, image) for number in range(5)]
    check_problems(problems)
    check_problems(problems)
    assert (problems[0].source.images, len(reads)) == ((image.digest,), 1)


@pytest.mark.parametrize(
    ("kind", "answer"),
    [("choice", "left"), ("choice", "C"), ("yes_no", "Yes"), ("count", 1.5), ("number", "2"), ("point", Region())],
)
def test_a_gold_must_fit_its_kind(kind, answer):
    with pytest.raises(InputError, match=f"row 'x': a question of kind '{kind}' needs"):
        check_problems([Problem("x", Query("?", options=("left", "right"), kind=kind), answer)])


def test_ids_must_differ():
    with pytest.raises(InputError, match="the id '1' is used twice"):
        check_problems([problem(1), problem(1)])


@pytest.mark.parametrize(("size", "value", "cause"), [((64, 48), 0, "is empty"), ((48, 64), 1, "its image is 64 x 48")])
def test_a_mask_must_mark_something_in_the_frame_of_its_image(size, value, cause):
    asked = problem(1, jpeg(0))
    mask = Image.of(saved(PIL.Image.new("L", size, value))).as_mask()
    with pytest.raises(InputError, match=cause):
        check_problems([replace(asked, query=replace(asked.query, kind="point"), answer=Region(mask=mask))])
