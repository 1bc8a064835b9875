"""Some of a run's questions, with and without memory."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from spatial_memory.report.charts import GAIN_COLUMNS, gain_cells
from spatial_memory.report.records import RunRecords
from spatial_memory.report.tables import COUNT, DECIMAL, Cell, percent
from spatial_memory.results.scoring import accuracy, gain
from spatial_memory.values.records import NO_MEMORY, Gain, Scored

Item = TypeVar("Item")

SLICE_COLUMNS = {"Questions": COUNT, "No memory (%)": DECIMAL, "With memory (%)": DECIMAL, **GAIN_COLUMNS}


@dataclass(frozen=True)
class Slice:
    run: RunRecords
    lines: Sequence[Scored]  # from `graded`

    @cached_property
    def baseline(self) -> list[Scored]:
        return [self.run.arms[NO_MEMORY][line.id] for line in self.lines]

    @cached_property
    def before(self) -> float | None:
        return accuracy(self.baseline, self.run.questions)

    @cached_property
    def after(self) -> float | None:
        return accuracy(self.lines, self.run.questions)

    @cached_property
    def gain(self) -> Gain | None:
        return gain(self.lines, self.baseline, self.run.questions) if self.lines else None

    @property
    def cells(self) -> tuple[Cell, ...]:
        """Under SLICE_COLUMNS."""
        return len(self.lines), percent(self.before), percent(self.after), *gain_cells(self.gain)


def graded(run: RunRecords, arm: str) -> list[Scored]:
    """An arm's answers to the questions that neither it nor the no-memory arm failed."""
    baseline = run.arms[NO_MEMORY]
    return [line for line in run.arms[arm].values() if line.reward is not None and baseline[line.id].reward is not None]


def grouped(items: Iterable[Item], labels_of: Callable[[Item], Iterable[str]]) -> dict[str, list[Item]]:
    groups: dict[str, list[Item]] = {}
    for item in items:
        for label in dict.fromkeys(labels_of(item)):
            groups.setdefault(label, []).append(item)
    return groups


def sliced(run: RunRecords, arm: str, labels_of: Callable[[Scored], Iterable[str]]) -> Mapping[str, Slice]:
    """The largest first. A question may have several labels, or none."""
    groups = sorted(grouped(graded(run, arm), labels_of).items(), key=lambda group: (-len(group[1]), group[0]))
    return {label: Slice(run, lines) for label, lines in groups}
