"""What the camera sees: the nearest surface along each ray, and whether every solid shows clearly."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from spatial_memory.data.scenes.world import FLOOR, Array, Scene, Solid

FAR = 1000.0
LEAST_VISIBLE = 0.85  # of each solid's outline
LEAST_AREA = 0.003  # of the picture: about 28 by 28 pixels
LEAST_GAP = 0.12
CHECK_SIZE = 96


@dataclass(frozen=True)
class Sight:
    """One entry for each ray."""

    directions: Array
    distances: Array
    points: Array
    owners: NDArray[np.int8]  # the index of the solid that is seen, or FLOOR
    outlines: list[int]  # by solid: the rays that would meet it if nothing stood in front


@cache
def pixel_centres(size: int) -> Array:
    steps = (np.arange(size, dtype=np.float32) + 0.5) / size
    return np.stack([np.tile(steps, size), np.repeat(steps, size)]).astype(np.float32)


def bounding_radius(solid: Solid) -> float:
    return float(np.hypot(solid.reach, solid.height / 2))


def look(scene: Scene, spots: Array) -> Sight:
    eye, directions = scene.camera.position, scene.camera.rays(spots)
    distances = scene.camera.z / np.maximum(-directions[2], np.float32(scene.camera.z / FAR))
    owners = np.full(len(distances), FLOOR, dtype=np.int8)
    outlines = []
    for index, solid in enumerate(scene.solids):
        towards = (solid.centre - eye)[:, 0]
        near = np.flatnonzero(towards @ directions > np.sqrt(towards @ towards - bounding_radius(solid) ** 2))
        hits = solid.hits(eye, directions[:, near])
        in_front = hits < distances[near]
        distances[near[in_front]], owners[near[in_front]] = hits[in_front], index
        outlines.append(int(np.isfinite(hits).sum()))
    return Sight(directions, distances, eye + distances * directions, owners, outlines)


def stand_apart(one: Solid, other: Solid) -> bool:
    return one.apart(other) > one.reach + other.reach + LEAST_GAP


def is_clear(scene: Scene) -> bool:
    """Whether every solid is apart from the others, wholly in the picture, large enough and hardly hidden."""
    if not all(map(scene.camera.frames, scene.solids)):
        return False
    if not all(stand_apart(*pair) for pair in combinations(scene.solids, 2)):
        return False
    sight = look(scene, pixel_centres(CHECK_SIZE))
    seen = np.bincount(sight.owners[sight.owners != FLOOR], minlength=len(scene.solids))
    return bool((seen >= np.maximum(LEAST_VISIBLE * np.array(sight.outlines), LEAST_AREA * CHECK_SIZE**2)).all())
