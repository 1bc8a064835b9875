"""A tactic turns a query and its cards into an attempt, with as many calls to the solver as it needs."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from spatial_memory.answers import Convention, instruction, parse
from spatial_memory.memory.prompt import user_turn
from spatial_memory.values import Attempt, Query, Recalled, Reply, Request, Sampling
from spatial_memory.values.card import PLAIN


@dataclass(frozen=True)
class Solver:
    """The model as a tactic sees it. Calls made through `call` are journalled, limited and counted."""

    call: Callable[[Request], Awaitable[Reply]]
    instructions: str
    sampling: Sampling
    points: Convention
    sample: int = 0
    logprobs: bool = False

    def request(self, query: Query, cards: Sequence[Recalled], ending: str | None = None) -> Request:
        """`ending` takes the place of the usual line on the answer's format."""
        parts = user_turn(query, cards, instruction(query, self.points) if ending is None else ending)
        system = "\n\n".join(filter(None, [self.instructions, query.briefing]))
        return Request(system, parts, self.sampling, sample=self.sample)

    def read(self, query: Query, reply: Reply) -> Attempt:
        if reply.truncated:
            return Attempt(reply.text, None, "truncated", thinking=reply.thinking)
        prediction = parse(query, reply.text, points=self.points, frame=reply.frame)
        return Attempt(
            reply.text, prediction, "no_answer" if prediction is None else "answered", thinking=reply.thinking
        )

    async def ask(self, query: Query, cards: Sequence[Recalled], ending: str | None = None) -> Attempt:
        return self.read(query, await self.call(self.request(query, cards, ending)))

    async def weighed(self, query: Query, cards: Sequence[Recalled], ending: str) -> Reply:
        """An answer given at once, unless the user asked for thinking, with its first token's probabilities."""
        sampling = replace(self.sampling, thinking=bool(self.sampling.thinking))
        return await self.call(replace(self.request(query, cards, ending), sampling=sampling, logprobs=self.logprobs))


class Tactic(Protocol):
    @property
    def name(self) -> str: ...

    def calls(self, query: Query, logprobs: bool) -> int:
        """The most calls that it takes; 0 where it cannot serve this query, or needs absent log-probabilities."""

    async def attempt(self, query: Query, cards: Sequence[Recalled], solver: Solver) -> Attempt: ...


class Plain:
    """The usual prompt: lettered options, one call."""

    name = PLAIN

    def calls(self, query: Query, logprobs: bool) -> int:
        return 1

    async def attempt(self, query: Query, cards: Sequence[Recalled], solver: Solver) -> Attempt:
        return await solver.ask(query, cards)
