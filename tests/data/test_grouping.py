import PIL.Image
import PIL.ImageDraw
import PIL.ImageEnhance
import pytest

from spatial_memory.data import clusters, grouped
from tests.support.photos import jpeg, photo, problem, saved


def shown(pictures, **fields):
    return [problem(number, saved(picture, "JPEG"), **fields) for number, picture in enumerate(pictures)]


def retakes(picture):
    width, height = picture.size
    return [
        picture,
        picture.resize((width // 2, height // 2)),
        picture.crop((width // 30, height // 30, width, height)),
        PIL.ImageEnhance.Brightness(picture).enhance(1.05),
    ]


def with_square(picture, left, colour="red"):
    picture = picture.copy()
    PIL.ImageDraw.Draw(picture).rectangle((left, 100, left + 30, 130), colour)
    return picture


def test_ties_chain_through_groups_and_images():
    problems = [
        problem(0, jpeg(0), group="kitchen"),
        problem(1, jpeg(1), group="kitchen"),
        problem(2, jpeg(1), jpeg(2)),
        problem(3, jpeg(2), group="pantry"),
        problem(4, jpeg(3)),
        problem(5),
    ]
    names = clusters(problems)
    assert names[:5] == ["kitchen"] * 4 + [problems[4].query.images[0].digest]
    assert len(set(names)) == 3
    assert clusters(problems[::-1]) == names[::-1]
    assert [each.group for each in grouped(problems)] == [*names[:3], "pantry", *names[4:]]
    assert clusters(grouped(problems)) == names


def test_retakes_are_one_cluster_unless_groups_are_given():
    pictures = [retake for seed in range(5) for retake in retakes(photo(seed, (320, 240)))]
    names = clusters(shown(pictures))
    assert [len(set(names[start : start + 4])) for start in range(0, 20, 4)] == [1] * 5
    assert len(set(names)) == 5
    assert len(set(clusters([*shown(pictures), problem("x", group="g")]))) == 21


@pytest.mark.parametrize(
    "pictures",
    [
        [PIL.Image.new("RGB", (32, 32), (red, 0, 0)) for red in range(20)],
        [with_square(PIL.Image.new("RGB", (320, 240), "white"), left) for left in range(0, 200, 4)],
        [with_square(photo(0, (320, 240)), left) for left in range(40, 240, 40)],
        [with_square(photo(0, (320, 240)), 150, colour) for colour in ("red", "green", "blue")],
    ],
    ids=["flat colours", "drawings", "one backdrop", "another colour"],
)
def test_different_pictures_stay_apart(pictures):
    assert len(set(clusters([problem(n, saved(picture)) for n, picture in enumerate(pictures)]))) == len(pictures)


def test_copies_are_found_among_more_images_than_are_compared_at_once():
    pictures = [photo(seed, (40, 40)) for seed in range(700)]
    pictures += [photo(seed, (64, 64)) for seed in range(50)]
    names = clusters([problem(number, saved(picture, "BMP")) for number, picture in enumerate(pictures)])
    assert names[:50] == names[700:]
    assert len(set(names)) == 700


def test_real_photos(real_data):
    files = sorted((real_data / "coco-spatial/images").iterdir())
    names = clusters(shown(retake for file in files for retake in retakes(PIL.Image.open(file).convert("RGB"))[:3]))
    assert len(set(names[::3])) == len(files)
    assert names[::3] == names[1::3]
    assert sum(one == other for one, other in zip(names[::3], names[2::3], strict=True)) >= 0.9 * len(files)
