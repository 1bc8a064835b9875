"""A liking for one letter cancels out when every option has had that letter."""

from collections.abc import Sequence
from dataclasses import replace

from spatial_memory.tactics.base import Solver
from spatial_memory.tactics.beliefs import Belief, belief, choices, or_plain, verdict
from spatial_memory.values import LETTERS, Attempt, Query, Recalled

MOST_OPTIONS = 6
_LETTER_ALONE = "Reply with the letter alone."


class Rotations:
    """Asks under every rotation of the options, and combines the replies."""

    name = "rotations"

    def calls(self, query: Query, logprobs: bool) -> int:
        return len(query.options) + 1 if query.kind == "choice" and 2 <= len(choices(query)) <= MOST_OPTIONS else 0

    async def attempt(self, query: Query, cards: Sequence[Recalled], solver: Solver) -> Attempt:
        beliefs = [await _rotated(query, turn, cards, solver) for turn in range(len(query.options))]
        return await or_plain(verdict(query, beliefs, "Asked under every order of the options"), query, cards, solver)


async def _rotated(query: Query, turn: int, cards: Sequence[Recalled], solver: Solver) -> Belief:
    turned = replace(query, options=query.options[turn:] + query.options[:turn])
    reply = await solver.weighed(turned, cards, _LETTER_ALONE)
    letter = solver.read(turned, reply).prediction
    found = belief(LETTERS[: len(query.options)], reply, None if letter is None else LETTERS.index(str(letter)))
    return found[-turn:] + found[:-turn]
