"""The three kinds of chart, which templates/charts.html draws, and the figure that holds them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

from spatial_memory.report.tables import SIGNED, Cell, Table
from spatial_memory.values.records import Gain

TONES = {"helped": "good", "hurt": "bad", "can't tell": "plain"}
GAIN_COLUMNS = {"Gain (points)": SIGNED, "95% low": SIGNED, "95% high": SIGNED}


@dataclass(frozen=True)
class Scale:
    ticks: Sequence[float]

    @classmethod
    def over(cls, values: Iterable[float | None]) -> "Scale":
        """Round ticks that take in every value."""
        known = [value for value in values if value is not None and math.isfinite(value)] or [0]
        least, most = min(known), max(known)
        rough = (most - least if most - least > 1e-6 else 4) / 5
        size = 10 ** math.floor(math.log10(rough))
        step = next(size * factor for factor in (1, 2, 5, 10, 20) if size * factor >= rough)
        first = math.floor(least / step)
        return cls([round(step * count, 9) for count in range(first, max(math.ceil(most / step), first + 1) + 1)])

    def at(self, value: float) -> float:
        """How far along the axis, in percent."""
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)


@dataclass(frozen=True)
class Row:
    label: str
    value: float | None
    low: float | None = None
    high: float | None = None
    detail: str = ""
    tone: str = "accent"

    @classmethod
    def of(cls, label: str, gain: Gain | None, detail: str = "") -> "Row":
        if not (gain and gain.questions):
            return cls(label, None, detail=detail, tone="plain")
        return cls(label, gain.points, gain.low, gain.high, detail, TONES[gain.verdict])


@dataclass(frozen=True)
class Rows:
    """A labelled row for each value: a dot on its interval, or a bar."""

    kind: ClassVar = "rows"
    rows: Sequence[Row]
    axis: str = "gain in points, with its 95% interval"
    spec: str = SIGNED
    bars: bool = False

    @cached_property
    def scale(self) -> Scale:
        return Scale.over(value for row in self.rows for value in (0, row.value, row.low, row.high))


@dataclass(frozen=True)
class Series:
    label: str
    values: Sequence[float | None]
    tone: str = "accent"
    spans: Mapping[int, tuple[float | None, float | None]] = field(default_factory=dict)  # intervals, by place

    @property
    def known(self) -> list[tuple[int, float]]:
        return [(place, value) for place, value in enumerate(self.values) if value is not None]


@dataclass(frozen=True)
class _Plot:
    labels: Sequence[str]
    series: Sequence[Series]
    axis: str
    details: Sequence[str] = ()  # under the labels
    unit: str = "%"
    floor: float | None = 0  # a value that the axis must reach

    @cached_property
    def scale(self) -> Scale:
        ends = (end for series in self.series for span in series.spans.values() for end in span)
        return Scale.over([self.floor, *ends, *(value for series in self.series for value in series.values)])

    def x(self, place: float) -> float:
        return round(100 * (place + 0.5) / len(self.labels), 2)

    def y(self, value: float) -> float:
        return round(100 - self.scale.at(value), 2)


class Columns(_Plot):
    """Two series, side by side over each label."""

    kind: ClassVar = "columns"

    @property
    def width(self) -> float:
        return min(34 / len(self.labels), 10)


class Lines(_Plot):
    kind: ClassVar = "lines"


@dataclass(frozen=True)
class Figure:
    name: str  # of its anchor and its files
    title: str
    caption: str
    table: Table
    charts: Sequence[Rows | Columns | Lines] = ()  # with none, the table itself is shown
    wide: bool = False
    table_first: bool = False


def gain_cells(gain: Gain | None) -> tuple[Cell, Cell, Cell]:
    """Under GAIN_COLUMNS."""
    row = Row.of("", gain)
    return row.value, row.low, row.high
