"""A liking for one side cancels out when the image is also seen the other way round."""

from collections.abc import Sequence
from dataclasses import replace

import PIL.ImageOps

from spatial_memory.tactics.base import Solver
from spatial_memory.tactics.beliefs import belief_in_words, or_plain, verdict
from spatial_memory.tactics.directions import axis_of
from spatial_memory.values import Attempt, Query, Recalled


class Mirror:
    """Asks in words about the image and its mirror image, where the answer must be the opposite."""

    name = "mirror"

    def calls(self, query: Query, logprobs: bool) -> int:
        return 3 if logprobs and query.images and axis_of(query) else 0

    async def attempt(self, query: Query, cards: Sequence[Recalled], solver: Solver) -> Attempt:
        axis = axis_of(query)
        flip = PIL.ImageOps.flip if axis and axis.name == "y" else PIL.ImageOps.mirror
        flipped = replace(query, images=tuple(image.edited(flip.__name__, flip) for image in query.images))
        beliefs = [await belief_in_words(query, cards, solver), (await belief_in_words(flipped, cards, solver))[::-1]]
        return await or_plain(verdict(query, beliefs, "Weighed against the mirror image"), query, cards, solver)
