"""A study's tables and curves, as figures."""

from collections.abc import Mapping, Sequence
from itertools import cycle

from spatial_memory.report.charts import TONES, Figure, Lines, Row, Rows, Series
from spatial_memory.report.tables import DECIMAL, LABEL, TEXT, Cell, Style, Table
from spatial_memory.values import study_records
from spatial_memory.values.study_records import AVERAGE, Curve, Entry

_PALETTE = ("accent", "warn", "good", "bad", "violet", "cyan", "pink", "ink")
_MOST_DRAWN = 50

Links = Mapping[str, str]  # from a cell's folder to the address of its report


def table_figure(table: study_records.Table, links: Links) -> Figure:
    labels = [(heading, TEXT) for heading in table.headings]
    styles = {
        (down, across): Style(
            TONES[entry.verdict] if entry.verdict else "plain" if entry.pending else "",
            entry.best,
            next((links[name] for name in entry.folders if name in links), ""),
        )
        for down, row in enumerate(table.rows)
        for across, entry in enumerate(row.entries, len(labels))
    }
    printed = [[*row.labels, *(entry.text for entry in row.entries)] for row in table.rows]
    shown = Table(labels + [(column, LABEL) for column in table.columns], printed, styles, _numbers(table))
    several = len(table.columns) > 1
    return Figure(table.name, table.title, table.caption, shown, _charts(table), several, table_first=several)


def curve_figure(curve: Curve) -> Figure:
    xs = sorted({point.x for series in curve.series for point in series.points})
    series = []
    for each, tone in zip(curve.series, cycle(_PALETTE)):
        at = {point.x: point for point in each.points}
        spans = {place: (at[x].low, at[x].high) for place, x in enumerate(xs) if x in at}
        values = [at[x].y if x in at else None for x in xs]
        series.append(Series(each.label, values, "base" if each.label.endswith("no memory") else tone, spans))
    if curve.baseline is not None:
        series.insert(0, Series("no memory", [curve.baseline] * len(xs), "base"))
    rows = [(each.label, f"{p.x:g}", p.y, p.low, p.high) for each in curve.series for p in each.points]
    columns = [("Series", TEXT), (curve.x_label, TEXT), *((c, DECIMAL) for c in (curve.y_label, "95% low", "95% high"))]
    chart = Lines([f"{x:g}" for x in xs], series, curve.x_label, unit="", floor=None)
    return Figure(curve.name, curve.title, curve.y_label, Table(columns, rows), [chart] if xs else [])


def drawn(rows: Sequence[Row], axis: str = Rows.axis, spec: str = Rows.spec, *, bars: bool = False) -> Rows:
    """A chart of a bearable length, which says if it is cut short."""
    cut = f" (the first {_MOST_DRAWN} of {len(rows):,})" if len(rows) > _MOST_DRAWN else ""
    return Rows(rows[:_MOST_DRAWN], axis + cut, spec, bars)


def _numbers(table: study_records.Table) -> Table:
    spanned = any(entry.low is not None for row in table.rows for entry in row.entries)
    ends = ("", " low", " high") if spanned else ("",)

    def cells(entry: Entry) -> Sequence[Cell]:
        return (entry.text if entry.value is None else entry.value, entry.low, entry.high)[: len(ends)]

    columns = [(heading, TEXT) for heading in table.headings]
    columns += [(column + end, DECIMAL) for column in table.columns for end in ends]
    return Table(
        columns, [[*row.labels, *(cell for each in row.entries for cell in cells(each))] for row in table.rows]
    )


def _charts(table: study_records.Table) -> list[Rows]:
    """Its gains, or the scores and accuracies of a diagnostic."""
    gains, scores, accuracies = [], [], []
    for row in table.rows:
        *context, label = row.labels or [""]
        for column, entry in zip(table.columns, row.entries, strict=True):
            if entry.verdict:
                detail = " · ".join([*context, column])
                gains.append(Row(label, entry.value, entry.low, entry.high, detail, TONES[entry.verdict]))
            elif table.kind == "other" and column == "Accuracy":
                accuracies.append(Row(label, entry.value, detail=" · ".join(context)))
            elif table.kind == "other" and column == "Accuracy with no memory":
                accuracies.append(Row("", entry.value, detail="the same questions with no memory", tone="base"))
            elif column == "Their mean score":
                scores.append(Row(label, entry.value, detail=" · ".join(context)))
    if len(gains) > _MOST_DRAWN:
        gains = [row for row in gains if row.detail.endswith(AVERAGE)] or gains
    charts = [
        drawn(gains),
        drawn(scores, "mean score of the cards tried in learning", ".3f", bars=True),
        drawn(accuracies, "accuracy in %", DECIMAL, bars=True),
    ]
    return [chart for chart in charts if chart.rows]
