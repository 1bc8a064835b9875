"""Some questions gain from working, and others only from not being overthought."""

from collections.abc import Sequence

from spatial_memory.answers import instruction
from spatial_memory.tactics.base import Solver
from spatial_memory.values import Attempt, Query, Recalled


class ReasonFirst:
    """Has the model say where things are before it answers."""

    name = "reason"

    def calls(self, query: Query, logprobs: bool) -> int:
        return 1

    async def attempt(self, query: Query, cards: Sequence[Recalled], solver: Solver) -> Attempt:
        working = "First say where each thing that matters is, and then reason step by step."
        return await solver.ask(query, cards, f"{working} {instruction(query, solver.points)}")
