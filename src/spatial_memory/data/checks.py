"""Find what is wrong with the data before the first call is paid for."""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from numbers import Real

from spatial_memory.data.rows import Faults
from spatial_memory.values.errors import InputError
from spatial_memory.values.image import Image
from spatial_memory.values.problem import Problem, Region
from spatial_memory.values.query import IMAGE_MARKER, LETTERS

_THREADS = min(8, os.cpu_count() or 1)
_MASK_STRETCH = 1.1  # a mask may be a smaller copy of its image, but not of another shape


def check_problems(problems: Sequence[Problem]) -> None:
    """Raises one InputError for all bad rows. Each distinct image is read, hashed and decoded once."""
    faults = Faults()
    check_labels(((_place(problem), problem) for problem in problems), faults)
    _try_each(_images(problems), Image.check, faults)
    _try_each(_masks(problems), _check_mask, faults)
    faults.report()
    for problem in problems:
        if (mask := _mask(problem)) and not _same_shape(mask, image := problem.query.images[0]):
            faults.add(_place(problem), f"{mask.name} is {_size(mask)}, but its image is {_size(image)}")
    faults.report()


def read_images(problems: Sequence[Problem], read: Callable[[Image], object]) -> None:
    """Calls `read` on each distinct image, in threads, and reports failures by row."""
    faults = Faults()
    _try_each(_images(problems), read, faults)
    faults.report()


def check_labels(placed: Iterable[tuple[str, Problem]], faults: Faults) -> None:
    first_places: dict[str, str] = {}
    for place, problem in placed:
        query = problem.query
        if problem.id in first_places:
            faults.add(place, f"the id {problem.id!r} is used twice; its first use is {first_places[problem.id]}")
        first_places.setdefault(problem.id, place)
        markers = sum(text.count(IMAGE_MARKER) for text in (query.text, *query.options))
        if markers > len(query.images):
            faults.add(place, f"there are more {IMAGE_MARKER} markers ({markers}) than images ({len(query.images)})")
        if need := _unmet_need(problem):
            faults.add(place, f"a question of kind {query.kind!r} needs {need}; the answer is {problem.answer!r}")


def _unmet_need(problem: Problem) -> str | None:
    answer, options = problem.answer, problem.query.options
    number = float(answer) if isinstance(answer, Real) and not isinstance(answer, bool) else math.nan
    match problem.query.kind:
        case "choice":
            fits = 2 <= len(options) <= len(LETTERS) and answer in list(LETTERS[: len(options)])
            return None if fits else "2 to 26 options, and the letter of one"
        case "yes_no":
            return None if answer in ("yes", "no") else "'yes' or 'no'"
        case "count":
            return None if number.is_integer() and number >= 0 else "a whole number"
        case "number":
            return None if math.isfinite(number) else "a finite number"
        case "text":
            return None if isinstance(answer, str) and answer.strip() else "text"
        case "point":
            fits = isinstance(answer, Region) and (answer.mask is not None or len(answer.polygon) >= 3)
            return None if fits and problem.query.images else "an image, and a Region with a polygon or a mask"
    return "to be of a known kind"


def _try_each(images: dict[Image, Problem], action: Callable[[Image], object], faults: Faults) -> None:
    def attempt(image: Image) -> str | None:
        try:
            action(image)
        except InputError as error:
            return str(error)
        return None

    pool = ThreadPoolExecutor(_THREADS)
    try:
        for problem, cause in zip(images.values(), pool.map(attempt, images), strict=True):
            if cause:
                faults.add(_place(problem), cause)
    finally:
        pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the rest


def _images(problems: Sequence[Problem]) -> dict[Image, Problem]:
    """Each with the first row that shows it."""
    images: dict[Image, Problem] = {}
    for problem in problems:
        for image in problem.query.images:
            images.setdefault(image, problem)
    return images


def _masks(problems: Sequence[Problem]) -> dict[Image, Problem]:
    return {mask: problem for problem in problems if (mask := _mask(problem))}


def _mask(problem: Problem) -> Image | None:
    return problem.answer.mask if isinstance(problem.answer, Region) else None


def _check_mask(mask: Image) -> None:
    if not mask.pixels().getbbox():
        raise InputError(f"{mask.name} is empty, so no point could be right")


def _same_shape(mask: Image, image: Image) -> bool:
    stretch = (mask.size[0] / mask.size[1]) / (image.size[0] / image.size[1])
    return 1 / _MASK_STRETCH <= stretch <= _MASK_STRETCH


def _size(image: Image) -> str:
    return f"{image.size[0]} x {image.size[1]}"


def _place(problem: Problem) -> str:
    return f"row {problem.id!r}"
