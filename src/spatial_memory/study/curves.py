"""Results by pass, and by the value of a swept setting."""

from collections.abc import Callable, Sequence
from statistics import fmean

from spatial_memory.study.figures import PENDING, Behind, accuracy_entry
from spatial_memory.study.layout import Line
from spatial_memory.study.section import TEST_ACCURACY, Section
from spatial_memory.values.records import PassRecord
from spatial_memory.values.study_records import AVERAGE, Entry, Point, Series

_GROWTH: dict[str, Callable[[PassRecord], float]] = {
    "Cards": lambda record: record.cards,
    "Redundant cards (%)": lambda record: 100 * record.redundant,
    "Cards ever shown (%)": lambda record: 100 * record.visited,
}


def add_pass_curves(section: Section) -> None:
    layout = section.layout
    for model in layout.models:
        for column in layout.columns:
            series = [
                Series(label=line.label, points=_by_pass(section.behind(model, column, line), _test_accuracy))
                for line in layout.learners
            ]
            title = f"Test accuracy after each pass: {model}, {column}"
            baseline = section.baseline(model, column)
            section.add_curve(f"passes {model} {column}", title, ("Pass", TEST_ACCURACY), series, baseline)

    def best(model: str, column: str, line: Line) -> Entry:
        curves = [_by_pass([seeds], _test_accuracy) for seeds in section.behind(model, column, line) or []]
        if not (curves and all(curves)):
            return PENDING
        peaks = [max(curve, key=lambda point: point.y) for curve in curves]
        value = fmean(peak.y for peak in peaks)
        return Entry(text=f"{value:.1f}" + ("" if column == AVERAGE else f" (pass {peaks[0].x:g})"), value=value)

    caption = (
        "The paper reports SMA in this way. The pass is picked by the very accuracy that is shown, so these figures "
        "are too high, even for a memory that does nothing. Every other table uses the last pass."
    )
    rows = section.grid(layout.learners, best)
    section.add_table("best pass", "Best pass, chosen on the test split", caption, rows, chosen_on_test=True)


def add_growth_curves(section: Section) -> None:
    layout = section.layout
    for model in layout.models:
        for label, measure in _GROWTH.items():
            series = [
                Series(label=line.label, points=_by_pass(section.behind(model, AVERAGE, line), measure))
                for line in layout.learners
            ]
            title = f"{label.removesuffix(' (%)')} after each pass: {model}, mean of {', '.join(layout.data)}"
            section.add_curve(f"{label} {model}", title, ("Pass", label), series)


def add_sweep_curves(section: Section, setting: str) -> None:
    layout = section.layout
    for model in layout.models:
        for column in layout.columns:
            entries = {x: accuracy_entry(section.behind(model, column, line), line) for x, line in layout.swept.items()}
            points = [Point(x=x, y=e.value, low=e.low, high=e.high) for x, e in entries.items() if e.value is not None]
            title = f"Test accuracy by {setting}: {model}, {column}"
            series, baseline = [Series(label=model, points=points)], section.baseline(model, column)
            section.add_curve(f"sweep {model} {column}", title, (setting, TEST_ACCURACY), series, baseline)


def _test_accuracy(record: PassRecord) -> float | None:
    return None if record.test_accuracy is None else 100 * record.test_accuracy


def _by_pass(behind: Behind | None, measure: Callable[[PassRecord], float | None]) -> list[Point]:
    """The mean over data sets and seeds. A bank whose learning ended sooner than another's stays as it was."""
    learnings = [outcome.summary.learning for seeds in behind or [] for outcome in seeds]
    runs: Sequence[list[PassRecord]] = [learning.passes for learning in learnings if learning and learning.passes]
    points = []
    for index in range(max(map(len, runs), default=0)):
        values = [value for passes in runs if (value := measure(passes[min(index, len(passes) - 1)])) is not None]
        if len(values) == len(runs):
            points.append(Point(x=index + 1, y=fmean(values)))
    return points
