"""What the finished cells recorded. Every table is derived from this, with no model."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from spatial_memory.results.scoring import by_arm
from spatial_memory.study.jobs import Job
from spatial_memory.study.layout import Cell, Layout, Line
from spatial_memory.values import InputError, Usage
from spatial_memory.values.records import CARDS_ONLY, NO_MEMORY, Arm, CardRecord, Evaluated, Scored, Summary
from spatial_memory.values.study_records import AVERAGE

Record = TypeVar("Record", bound=BaseModel)


@dataclass(frozen=True)
class Outcome:
    """A finished cell's folder."""

    out: Path
    folder: str

    @cached_property
    def summary(self) -> Summary:
        return self._parsed("summary.json", Summary, (self.out / self.folder / "summary.json").read_bytes())

    @property
    def controls(self) -> set[str]:
        return set(self.summary.settings.get("controls", ()))

    @cached_property
    def questions(self) -> dict[str, Evaluated]:
        return {question.id: question for question in self._records("evaluated.jsonl", Evaluated)}

    @cached_property
    def cards(self) -> dict[tuple[int, str], CardRecord]:
        """Of the banks that were tested, by fold and id. With folds, the bank that a run leaves is not one."""
        tested = {line.fold for line in self._graded.get(self.summary.method, [])}
        return {(card.fold, card.id): card for card in self._records("cards.jsonl", CardRecord) if card.fold in tested}

    def with_cards(self) -> list[Scored]:
        """The answers that were shown cards. Those without tactics say most about the cards, where they were asked."""
        arms = ([line for line in self._graded.get(arm, []) if line.cards] for arm in (CARDS_ONLY, self.summary.method))
        return next(filter(None, arms), [])

    def baseline(self) -> dict[str, Scored]:
        """The answers with no memory, by question."""
        return {line.id: line for line in self._graded.get(NO_MEMORY, [])}

    def graded(self, line: Line) -> list[Scored]:
        return self._graded.get(line.control or self.summary.method, [])

    def arm(self, line: Line) -> Arm:
        return self.summary.controls[line.control] if line.control else self.summary.arms[self.summary.method]

    def usage(self, *phases: str) -> Usage:
        calls, tokens = self.summary.calls, self.summary.tokens
        return sum((Usage(calls[p], tokens[p]["prompt"], tokens[p]["completion"]) for p in phases or calls), Usage())

    @cached_property
    def _graded(self) -> dict[str, list[Scored]]:
        """Without the replies, which would not fit in memory for a large study."""
        lines = (line for name in ("predictions.jsonl", "controls.jsonl") for line in self._records(name, Scored))
        return by_arm([line.model_copy(update={"reply": ""}) for line in lines if line.reward is not None])

    def _records(self, name: str, kind: type[Record]) -> Iterator[Record]:
        with (self.out / self.folder / name).open("rb") as file:
            yield from (self._parsed(name, kind, line) for line in file)

    def _parsed(self, name: str, kind: type[Record], content: bytes) -> Record:
        try:
            return kind.model_validate_json(content)
        except ValidationError:
            raise InputError(
                f"{self.out / self.folder / name} is damaged. Remove the summary.json in that folder and run the "
                "same command, which writes the results again with no new call."
            ) from None


def outcome_of(out: Path, job: Job) -> Outcome | None:
    return Outcome(out, job.folder) if (out / job.folder / "summary.json").exists() else None


def is_done(out: Path, job: Job) -> bool:
    outcome = outcome_of(out, job)
    return outcome is not None and job.controls <= outcome.controls


@dataclass
class Outcomes:
    out: Path
    jobs: Mapping[Cell, Job]
    _read: dict[Job, Outcome | None] = field(default_factory=dict)

    def of(self, job: Job) -> Outcome | None:
        if job not in self._read:
            self._read[job] = outcome_of(self.out, job)
        return self._read[job]

    def behind(self, layout: Layout, model: str, column: str, line: Line) -> list[list[Outcome]] | None:
        """For each data set of a table's column, an outcome for each seed. None until all of them are in."""
        found = []
        for data in layout.data if column == AVERAGE else [column]:
            seeds = [self.of(self.jobs[layout.cell(model, data, line, seed)]) for seed in layout.seeds]
            found.append(
                [each for each in seeds if each and (not line.control or line.control in each.summary.controls)]
            )
            if len(found[-1]) < len(seeds):
                return None
        return found

    def across(self, layout: Layout, model: str, line: Line) -> list[Outcome] | None:
        """Those of every data set and seed."""
        found = self.behind(layout, model, AVERAGE, line)
        return [outcome for seeds in found for outcome in seeds] if found else None
