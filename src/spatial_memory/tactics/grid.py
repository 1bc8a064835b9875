"""Lines and labels give a model something to measure against."""

from collections.abc import Sequence
from dataclasses import replace

import PIL.Image
import PIL.ImageDraw

from spatial_memory.tactics.base import Solver
from spatial_memory.values import Attempt, Query, Recalled

_CELLS = 4
_EXPLAINED = "A grid is drawn over each image. Its labels give the share of the width and height, from the top left."


class Grid:
    """Draws a labelled grid. The image keeps its size, so points need no mapping."""

    name = "grid"

    def calls(self, query: Query, logprobs: bool) -> int:
        return 1 if query.images else 0

    async def attempt(self, query: Query, cards: Sequence[Recalled], solver: Solver) -> Attempt:
        images = tuple(image.edited(f"grid {_CELLS}", _with_grid) for image in query.images)
        return await solver.ask(
            replace(query, images=images, briefing=f"{query.briefing}\n{_EXPLAINED}".strip()), cards
        )


def _with_grid(pixels: PIL.Image.Image) -> PIL.Image.Image:
    width, height = pixels.size
    pen, line = PIL.ImageDraw.Draw(pixels), max(1, max(pixels.size) // 400)
    for share in (step / _CELLS for step in range(1, _CELLS)):
        x, y = share * width, share * height
        pen.line([(x, 0), (x, height)], "yellow", line)
        pen.line([(0, y), (width, y)], "yellow", line)
        for corner in ((x + 2 * line, 0), (0, y + line)):
            pen.text(corner, f"{share:.0%}", "yellow", font_size=14 * line, stroke_width=line, stroke_fill="black")
    return pixels
