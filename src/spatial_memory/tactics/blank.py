"""What a model says of a blank image is its prior, not what it sees."""

from collections.abc import Sequence
from dataclasses import replace

import PIL.Image

from spatial_memory.tactics.base import Solver
from spatial_memory.tactics.beliefs import belief_in_words, choices, or_plain, verdict
from spatial_memory.values import Attempt, Image, Query, Recalled

_BLANK = Image.of(PIL.Image.new("RGB", (224, 224), "grey"))


class LessBlank:
    """Asks in words, and discounts the answer given to a blank image."""

    name = "blank"

    def calls(self, query: Query, logprobs: bool) -> int:
        return 3 if logprobs and query.images and choices(query) else 0

    async def attempt(self, query: Query, cards: Sequence[Recalled], solver: Solver) -> Attempt:
        beliefs = [await belief_in_words(query, cards, solver)]
        if any(beliefs[0]):
            prior = await belief_in_words(replace(query, images=(_BLANK,) * len(query.images)), cards, solver)
            beliefs.append([-logprob for logprob in prior])
        return await or_plain(verdict(query, beliefs, "Weighed against a blank image"), query, cards, solver)
