"""One experiment's part of the results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from spatial_memory.study.figures import accuracy_entry
from spatial_memory.study.jobs import slug
from spatial_memory.study.layout import Layout, Line
from spatial_memory.study.outcomes import Outcome, Outcomes
from spatial_memory.values.records import NO_MEMORY
from spatial_memory.values.study_records import Comparison, Curve, Entry, Row, Series, Table

HEADINGS = ("Model", "Method")
TEST_ACCURACY = "Test accuracy (%)"


@dataclass
class Section:
    layout: Layout
    outcomes: Outcomes
    tables: list[Table] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)

    def behind(self, model: str, column: str, line: Line) -> list[list[Outcome]] | None:
        return self.outcomes.behind(self.layout, model, column, line)

    def across(self, model: str, line: Line) -> list[Outcome] | None:
        return self.outcomes.across(self.layout, model, line)

    def baseline(self, model: str, column: str) -> float | None:
        """The accuracy with no memory, in percent."""
        return accuracy_entry(self.behind(model, column, Line(NO_MEMORY)), Line(NO_MEMORY)).value

    def grid(self, lines: Sequence[Line], entry: Callable[[str, str, Line], Entry]) -> list[Row]:
        """A row for each model and line, with `entry(model, column, line)` in each of the layout's columns."""
        return [
            Row(labels=[model, line.label], entries=[entry(model, column, line) for column in self.layout.columns])
            for model in self.layout.models
            for line in lines
        ]

    def add_table(
        self,
        name: str,
        title: str,
        caption: str,
        rows: list[Row],
        *,
        kind: Literal["accuracy", "gain", "other"] = "other",
        headings: Sequence[str] = HEADINGS,
        columns: Sequence[str] = (),
        chosen_on_test: bool = False,
    ) -> None:
        if rows:
            table = Table(
                name=self._name(name),
                section=self.layout.title,
                title=title,
                caption=caption,
                kind=kind,
                headings=list(headings),
                columns=list(columns or self.layout.columns),
                rows=rows,
                chosen_on_test=chosen_on_test,
            )
            self.tables.append(table)

    def add_curve(
        self, name: str, title: str, axes: tuple[str, str], series: Sequence[Series], baseline: float | None = None
    ) -> None:
        if drawn := [line for line in series if line.points]:
            curve = Curve(
                name=self._name(name),
                section=self.layout.title,
                title=title,
                x_label=axes[0],
                y_label=axes[1],
                series=drawn,
                baseline=baseline,
            )
            self.curves.append(curve)

    def _name(self, name: str) -> str:
        return f"{slug(self.layout.name)}-{slug(name)}"
