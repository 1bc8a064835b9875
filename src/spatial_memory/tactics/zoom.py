"""Small things survive a model's downscaling only in a close-up."""

from collections.abc import Sequence
from dataclasses import replace

from spatial_memory.tactics.base import Solver
from spatial_memory.values import IMAGE_MARKER, Attempt, Image, Query, Recalled

_EXPLAINED = "The first image is the whole scene, and the question is about it. The other two are its halves, enlarged."


class Zoom:
    """Adds a close-up of each half. The whole image stays first, so points stay in its frame."""

    name = "zoom"

    def calls(self, query: Query, logprobs: bool) -> int:
        return 1 if len(query.images) == 1 and IMAGE_MARKER not in query.task else 0

    async def attempt(self, query: Query, cards: Sequence[Recalled], solver: Solver) -> Attempt:
        [whole] = query.images
        images = (whole, _close_up(whole, 0), _close_up(whole, 1))
        return await solver.ask(
            replace(query, images=images, briefing=f"{query.briefing}\n{_EXPLAINED}".strip()), cards
        )


def _close_up(image: Image, half: int) -> Image:
    width, height = image.size
    wide = width >= height
    box = (
        (half * width / 2, 0, (half + 1) * width / 2, height)
        if wide
        else (0, half * height / 2, width, (half + 1) * height / 2)
    )
    size = (round(1.4 * (box[2] - box[0])) or 1, round(1.4 * (box[3] - box[1])) or 1)
    return image.edited(f"enlarge {box} to {size}", lambda pixels: pixels.resize(size, box=box))
