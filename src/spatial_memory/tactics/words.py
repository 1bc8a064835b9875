"""Small models know "left" better than they know that left is B."""

from collections.abc import Sequence

from spatial_memory.tactics.base import Solver
from spatial_memory.tactics.beliefs import BRIEFLY, has_image_options, or_plain, unlettered
from spatial_memory.values import Attempt, Query, Recalled


class InWords:
    """Asks for a brief answer with no options shown, and matches the reply to an option."""

    name = "words"

    def calls(self, query: Query, logprobs: bool) -> int:
        return 0 if query.kind == "point" or has_image_options(query) else 2

    async def attempt(self, query: Query, cards: Sequence[Recalled], solver: Solver) -> Attempt:
        reply = await solver.weighed(unlettered(query), cards, BRIEFLY)
        return await or_plain(solver.read(query, reply), query, cards, solver)
