"""The main job: split, learn, and evaluate beside no memory."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from spatial_memory.agent.stages import calls_for_each, checked, fingerprint, learn, memory_arms
from spatial_memory.bank import Bank
from spatial_memory.data import folds as cut_folds
from spatial_memory.data import load_problems, paper_split, split
from spatial_memory.loop.calls import Calls
from spatial_memory.loop.evaluation import evaluate
from spatial_memory.loop.failures import task_group
from spatial_memory.loop.learning import Allowance
from spatial_memory.loop.progress import Progress
from spatial_memory.loop.share import Share
from spatial_memory.results.describe import card_records, pass_records, question_records
from spatial_memory.results.estimate import CARD_BLOCK_TOKENS, Estimate, estimate
from spatial_memory.results.evaluation import Evaluation
from spatial_memory.results.folder import claimed, thumbnails_written, write_results
from spatial_memory.settings import Setup
from spatial_memory.settings.paper import departures
from spatial_memory.values import InputError, Plan, Problem, Usage
from spatial_memory.values.records import NO_MEMORY, CardRecord, Learning, Scored

# Adds further arms to an evaluation, given each part with its learned bank.
Controls = Callable[[Evaluation, Sequence[tuple["Part", Bank]], Calls, Progress], Awaitable[Evaluation]]


@dataclass(frozen=True)
class Part:
    """One bank to learn, and the questions that test it. Fold 0 is the bank that the run leaves."""

    fold: int
    train: Sequence[Problem]
    test: Sequence[Problem]


@dataclass(frozen=True)
class Run:
    data: str
    setup: Setup
    parts: Sequence[Part]
    division: dict[str, object]  # how the data was cut

    @classmethod
    def of(
        cls,
        data: str,
        setup: Setup,
        *,
        folds: int | None = None,
        test_share: float | None = None,
        limit: int | None = None,
    ) -> "Run":
        """Reads, checks and divides the data."""
        protocol, seed = setup.settings.protocol, setup.settings.seed
        problems = checked(load_problems(data, protocol=protocol, limit=limit, seed=seed))
        return cls.divided(data, setup, problems, folds=folds, test_share=test_share, limit=limit)

    @classmethod
    def divided(
        cls,
        data: str,
        setup: Setup,
        problems: Sequence[Problem],
        *,
        folds: int | None,
        test_share: float | None,
        limit: int | None,
    ) -> "Run":
        """From problems that were read, up to `limit`, and checked."""
        protocol, seed = setup.settings.protocol, setup.settings.seed
        if folds is not None and test_share is not None:
            raise InputError("--folds scores every row, so it takes no --test-share.")
        if folds is not None:
            cuts = cut_folds(problems, folds, seed)
            rests = [[problem for other in cuts if other is not cut for problem in other] for cut in cuts]
            parts = [*map(Part, range(1, folds + 1), rests, cuts), Part(0, problems, [])]
        elif protocol == "paper" and test_share is None:
            parts = [Part(0, *map(checked, paper_split(data, problems)))]
        else:
            parts = [Part(0, *split(problems, 0.5 if test_share is None else test_share, seed))]
        return cls(data, setup, parts, {"folds": folds, "test_share": test_share, "limit": limit})

    @property
    def tested(self) -> list[Problem]:
        return [problem for part in self.parts for problem in part.test]

    def estimate(self) -> Estimate:
        found = estimate(self.setup, [part.train for part in self.parts], self.tested)
        return found.model_copy(update={"notes": [*found.notes, *self._departures()]})

    async def finish(
        self, out: Path, progress: Progress, shared: Calls | None = None, controls: Controls | None = None
    ) -> Evaluation:
        """Runs, or resumes, to the end. `shared` is a study's door to the models."""
        setup, runtime, tested = self.setup, self.setup.runtime, self.tested
        calls_each, warnings = calls_for_each(setup, tested, share=0.5)
        rows = [fingerprint(rows) for part in self.parts for rows in (part.train, part.test)]
        identity = setup.settings.model_dump() | self.division | {"command": "run", "data": " ".join(rows)}
        with ExitStack() as stack:
            journal = stack.enter_context(claimed(out, identity, shared=bool(shared)))
            stack.enter_context(thumbnails_written(out, tested))
            calls = Share(shared, journal) if shared else Calls(journal, runtime.limits, runtime.concurrency)
            banks = [stack.enter_context(self._bank(out, part)) for part in self.parts]
            async with setup.team.connected(), task_group() as tasks:
                baseline = tasks.create_task(
                    evaluate(setup.team, calls, tested, {NO_MEMORY: [Plan()] * len(tested)}, progress)
                )
                if calls.limits.binding:
                    await baseline  # it shows what the other arm will cost
                learning = await self._learn(banks, calls, calls_each, progress)
                scored, cards, notes = await self._test(banks, calls, calls_each, progress)
            evaluation = Evaluation(
                self.data,
                setup,
                question_records(tested),
                [*baseline.result(), *scored],
                journal.spent(),
                cards,
                learning,
                notes=notes,
                warnings=[*warnings, *self._departures()],
                more_settings=self.division | {"lag": setup.lag(len(self.parts[-1].train))},
            )
            if controls:
                async with setup.team.connected():
                    evaluation = await controls(evaluation, list(zip(self.parts, banks, strict=True)), calls, progress)
                evaluation = replace(evaluation, spent=journal.spent())
            write_results(out, evaluation)
        return evaluation

    def _bank(self, out: Path, part: Part) -> Bank:
        name = f"fold-{part.fold}.db" if part.fold else "bank.db"
        return Bank.open(out / name, create=True, embedder=self.setup.embedder)

    async def _learn(self, banks: Sequence[Bank], calls: Calls, calls_each: int, progress: Progress) -> Learning | None:
        if self.setup.settings.method == NO_MEMORY:
            return None
        allowance = self._allowance(calls, calls_each)
        rows = sum(len(part.train) for part in self.parts)
        learnings = [
            await learn(self.setup, bank, part.train, calls, allowance.share(len(part.train) / rows), progress)
            for part, bank in zip(self.parts, banks, strict=True)
        ]
        vectors = banks[-1].vectors()
        passes = await asyncio.to_thread(pass_records, banks[-1].store.evidence(), vectors)
        banks[-1].keep(vectors)
        stopped = any(learning.stopped_by_budget for learning in learnings)
        return learnings[-1].model_copy(update={"passes": passes, "stopped_by_budget": stopped})

    def _allowance(self, calls: Calls, calls_each: int) -> Allowance:
        """What the limits leave for learning, once the evaluation has its share."""
        limits, team = calls.limits, self.setup.team
        spent = calls.spent_by("")
        reserved = calls_each * sum(team.answer_calls(problem.query, Plan()) for problem in self.tested)
        measured = limits.cost_of(spent) / max(1, spent["evaluate"].calls)
        call_cost = 1.25 * (measured + limits.price_of("evaluate").of(Usage(1, CARD_BLOCK_TOKENS)))
        left = replace(
            limits,
            calls=limits.calls - sum(usage.calls for usage in spent.values()) - reserved,
            cost=limits.cost - limits.cost_of(spent) - reserved * call_cost,
        )
        return Allowance.of(team, left)

    async def _test(
        self, banks: Sequence[Bank], calls: Calls, calls_each: int, progress: Progress
    ) -> tuple[list[Scored], list[CardRecord], list[str]]:
        setup = self.setup
        scored: list[Scored] = []
        cards: list[CardRecord] = []
        for part, bank in zip(self.parts, banks, strict=True):
            snapshot = await asyncio.to_thread(bank.snapshot, setup.method, setup.settings.model)
            cards += card_records(snapshot, part.fold)
            if part.test:
                arms = await asyncio.to_thread(memory_arms, setup, snapshot, [p.query for p in part.test], calls_each)
                wanted = {name: plans for name, plans in arms.items() if name != NO_MEMORY}
                lines = await evaluate(setup.team, calls, part.test, wanted, progress)
                scored += [line.model_copy(update={"fold": part.fold}) for line in lines]
        return scored, cards, snapshot.policy(setup.team.tactics_for).notes() if cards or setup.settings.tactics else []

    def _departures(self) -> list[str]:
        found = departures(self.setup)
        if self.setup.settings.protocol == "paper" and any(value is not None for value in self.division.values()):
            found.append("Departs from the paper: the split is not the paper's (--folds, --test-share or --limit).")
        return found
