"""How the memory behaved: whether a card's score, origin and likeness foretell its use, and how the bank grew."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from spatial_memory.report.cards import ScoreUnit
from spatial_memory.report.charts import Columns, Figure, Lines, Row, Rows, Series
from spatial_memory.report.records import RunRecords
from spatial_memory.report.slices import SLICE_COLUMNS, Slice, graded, grouped, sliced
from spatial_memory.report.tables import COUNT, DECIMAL, TEXT, Table, percent
from spatial_memory.report.wording import counted
from spatial_memory.study.card_kinds import SOURCES, content_of, source_of, sources_of
from spatial_memory.values.records import CARDS_ONLY, NO_MEMORY, CardRecord, PassRecord, Scored, Summary

_BINS = 5
_SMALLEST_BIN = 8


def diagnostics(run: RunRecords) -> Iterator[Figure]:
    if run.cards:
        unit = ScoreUnit.of(run)
        if with_cards := [line for line in graded(run, run.card_arm) if line.cards]:
            yield from _of_cards_shown(run, with_cards, unit)
        yield from _of_card_groups(run, unit)
    if run.summary.learning and (passes := run.summary.learning.passes):
        yield _curve(passes, run.summary)
        if passes[-1].cards:
            yield from _growth(passes)


def _of_cards_shown(run: RunRecords, lines: Sequence[Scored], unit: ScoreUnit) -> Iterator[Figure]:
    def mean_score(line: Scored) -> float:
        return unit.factor * fmean([card.score.value for card in run.shown(line)])

    yield _paired(
        "by-score",
        f"Accuracy by {unit.name} of the cards shown",
        "If the grey bars rise too, a high score marks easy questions. What memory adds is the gap within a pair.",
        f"mean {unit.label}",
        _binned(run, lines, mean_score, unit.spec),
    )
    if compared := [line for line in lines if line.similarities]:
        yield _paired(
            "by-cosine",
            "Accuracy by similarity of the cards shown",
            "Whether a card from a closer question helps more.",
            "mean cosine",
            _binned(run, compared, lambda line: fmean(line.similarities), ".2f"),
        )
    if origins := sliced(run, run.card_arm, lambda line: sources_of(run.shown(line))):
        yield _paired(
            "by-source",
            "Accuracy by where the cards came from",
            "Each card was written from an attempt, which counts as right with at least half the reward.",
            "source attempts",
            {label: origins[label] for label in SOURCES if label in origins},
        )


def _of_card_groups(run: RunRecords, unit: ScoreUnit) -> Iterator[Figure]:
    if any(map(source_of, run.cards.values())):
        caption = "Their mean score, and the accuracy of the test questions that were shown one."
        yield _card_groups(run, unit, source_of, "card-origins", "Cards from right and wrong attempts", caption)
    if any("blank" in content_of(card) for card in run.cards.values()):
        caption = "Some cards were filled with empty words. Whatever credit they earn is not for a lesson."
        yield _card_groups(run, unit, content_of, "blank-probe", "The blank probe", caption)


def _card_groups(
    run: RunRecords, unit: ScoreUnit, labels_of: Callable[[CardRecord], list[str]], name: str, title: str, caption: str
) -> Figure:
    tested = {line.fold for line in run.answers.values()}
    groups = grouped((card for card in run.cards.values() if card.fold in tested), labels_of)
    later = sliced(run, run.card_arm, lambda line: [label for card in run.shown(line) for label in labels_of(card)])
    slices = {label: later.get(label, Slice(run, [])) for label in sorted(groups)}
    scores = {label: unit.factor * fmean([card.score.value for card in groups[label]]) for label in slices}
    table = Table(
        {"Cards": TEXT, "Count": COUNT, f"Mean {unit.label}": unit.spec, **SLICE_COLUMNS}.items(),
        [(label, len(groups[label]), scores[label], *part.cells) for label, part in slices.items()],
    )
    rows = [Row(label, score, detail=counted(len(groups[label]), "card")) for label, score in scores.items()]
    means = Rows(rows, f"mean {unit.label}", unit.spec, bars=True)
    return Figure(name, title, caption, table, [means, _columns(slices, "cards shown")] if later else [means])


def _binned(
    run: RunRecords, lines: Sequence[Scored], measure: Callable[[Scored], float], spec: str
) -> dict[str, Slice]:
    """Bins of about equal size. Values that print alike stay together."""
    values = {line.id: float(format(measure(line), spec)) for line in lines}
    ordered = sorted(values.values())
    count = max(1, min(_BINS, len(lines) // _SMALLEST_BIN))
    edges = [ordered[len(ordered) * place // count] for place in range(1, count)]
    slices = {}
    for _, own in sorted(grouped(lines, lambda line: [str(bisect_right(edges, values[line.id]))]).items()):
        ends = dict.fromkeys(format(end(values[line.id] for line in own), spec) for end in (min, max))
        slices[" to ".join(ends)] = Slice(run, own)
    return slices


def _paired(name: str, title: str, caption: str, axis: str, slices: Mapping[str, Slice]) -> Figure:
    columns = {axis[0].upper() + axis[1:]: TEXT, **SLICE_COLUMNS}
    table = Table(columns.items(), [(label, *part.cells) for label, part in slices.items()])
    return Figure(name, title, caption, table, [_columns(slices, axis)])


def _columns(slices: Mapping[str, Slice], axis: str) -> Columns:
    before = Series("the same questions with no memory", [percent(part.before) for part in slices.values()], "base")
    alone = any(line.arm == CARDS_ONLY for part in slices.values() for line in part.lines[:1])
    after = Series("with cards alone" if alone else "with memory", [percent(part.after) for part in slices.values()])
    return Columns(list(slices), [before, after], axis, [f"n = {len(part.lines):,}" for part in slices.values()])


def _curve(passes: Sequence[PassRecord], summary: Summary) -> Figure:
    tested = [*(each.test_accuracy for each in passes[:-1]), summary.arms[summary.method].accuracy]
    series = [
        Series("test, no memory", [percent(summary.arms[NO_MEMORY].accuracy)] * len(passes), "base"),
        Series("learning questions", [percent(each.accuracy) for each in passes], "warn"),
        Series("test, with memory", list(map(percent, tested))),
    ]
    caption = (
        "The verdict rests on the last pass, never on the best. "
        "A method may choose which questions to learn from in a pass, so their accuracy need not rise."
    )
    return replace(_by_pass("passes", "Accuracy by pass", caption, series), wide=True)


def _growth(passes: Sequence[PassRecord]) -> Iterator[Figure]:
    sizes = [Series("cards", [each.cards for each in passes])]
    yield _by_pass("bank-size", "Bank size by pass", "The cards in the bank at the end of each pass.", sizes, "")
    shares = [
        Series("visited", [100 * each.visited for each in passes], "good"),
        Series("redundant", [100 * each.redundant for each in passes], "bad"),
    ]
    caption = "The share of cards shown at least once, and the share whose lesson nearly repeats an older one."
    yield _by_pass("bank-use", "Use and redundancy by pass", caption, shares)


def _by_pass(name: str, title: str, caption: str, series: Sequence[Series], unit: str = "%") -> Figure:
    """A series with no value is left out."""
    labels = [str(number + 1) for number in range(len(series[0].values))]
    series = [each for each in series if any(value is not None for value in each.values)]
    columns = {f"{each.label} (%)" if unit else each.label: DECIMAL if unit else COUNT for each in series}
    table = Table({"Pass": TEXT, **columns}.items(), list(zip(labels, *(each.values for each in series), strict=True)))
    return Figure(name, title, caption, table, [Lines(labels, series, "pass", unit=unit)])
