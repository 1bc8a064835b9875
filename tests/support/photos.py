"""Small seeded pictures, and problems that show them."""

import io

import numpy as np
import PIL.Image

from spatial_memory.values.image import Image
from spatial_memory.values.problem import Problem
from spatial_memory.values.query import Query


def photo(seed, size=(64, 48)):
    """Smooth blotches of colour: each seed looks like no other, and like itself at any size."""
    blotches = np.random.default_rng(seed).integers(0, 256, (9, 12, 3), dtype=np.uint8)
    return PIL.Image.fromarray(blotches).resize(size, PIL.Image.Resampling.BICUBIC)


def saved(picture, format="PNG", **options):
    file = io.BytesIO()
    picture.save(file, format, **options)
    return file.getvalue()


def jpeg(seed):
    return saved(photo(seed), "JPEG")


def problem(id, *contents, **fields):
    images = tuple(Image.of(content) for content in contents)
    return Problem(str(id), Query(f"Is item {id} on the left?", images, kind="yes_no"), "yes", **fields)
