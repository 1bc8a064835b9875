"""What the cards' scores go with, pooled over an experiment's data sets and seeds."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from spatial_memory.study.card_kinds import content_of, source_of, sources_of
from spatial_memory.study.figures import (
    EMPTY,
    PENDING,
    Contrast,
    accuracy_entry,
    corrected,
    differences,
    gain_entry,
    number,
)
from spatial_memory.study.layout import Line
from spatial_memory.study.outcomes import Outcome
from spatial_memory.study.section import HEADINGS, TEST_ACCURACY, Section
from spatial_memory.values.records import NO_MEMORY, CardRecord
from spatial_memory.values.study_records import Entry, Point, Row, Series

_NOT_CAUSAL = (
    "Easy questions raise both a card's score and the accuracy. What the cards add is the gap to the accuracy with no "
    "memory, which is on the same questions. Tactics are left out."
)
_ACCURACIES = ["Accuracy", "Accuracy with no memory"]


class _Shown(NamedTuple):
    """A test question that was shown cards."""

    cards: list[CardRecord]
    reward: float
    baseline: float  # its reward with no memory
    chance: float


def add_diagnostics(section: Section) -> None:
    by_question = ["Questions", "Mean score", *_ACCURACIES]
    for name, title, heading, group in [
        ("by score", "Accuracy by the mean score of the cards shown", "Score", _score_band),
        ("by sources", "Accuracy by the attempts that the cards shown were written from", "Attempts", sources_of),
    ]:
        rows = [
            Row(labels=[model, line.label, label], entries=_question_entries(shown))
            for model, line, outcomes in _finished(section)
            for label, shown in _grouped(_shown(outcomes), group)
        ]
        section.add_table(name, title, _NOT_CAUSAL, rows, headings=[*HEADINGS, heading], columns=by_question)
    title = "Cards from right and from wrong attempts"
    _add_card_table(section, "by source", title, _NOT_CAUSAL, _finished(section), source_of)
    _add_score_curves(section)
    _add_similarity(section)
    _add_abilities(section)


def add_probe(section: Section) -> None:
    probed = (each for each in _finished(section) if each[2][0].summary.settings["method_settings"]["blank_share"])
    caption = (
        "A share of the cards was written with no content. If the score measured what a card adds, blank cards would "
        "score below real ones."
    )
    _add_card_table(section, "blank probe", "The credit that blank and real cards earn", caption, probed, content_of)


def _finished(section: Section) -> Iterator[tuple[str, Line, list[Outcome]]]:
    for model in section.layout.models:
        for line in section.layout.learners:
            if outcomes := section.across(model, line):
                yield model, line, outcomes


def _shown(outcomes: Sequence[Outcome]) -> list[_Shown]:
    return [
        _Shown(
            [outcome.cards[scored.fold, card] for card in scored.cards],
            scored.reward or 0.0,
            baseline[scored.id].reward or 0.0,
            outcome.questions[scored.id].chance,
        )
        for outcome in outcomes
        for baseline in [outcome.baseline()]
        for scored in outcome.with_cards()
        if scored.id in baseline
    ]


def _grouped(shown: list[_Shown], group: Callable[[list[CardRecord]], list[str]]) -> list[tuple[str, list[_Shown]]]:
    groups = defaultdict(list)
    for question in shown:
        for label in group(question.cards):
            groups[label].append(question)
    return sorted(groups.items(), key=lambda item: fmean(_mean_score(each.cards) for each in item[1]))


def _mean_score(cards: Sequence[CardRecord]) -> float:
    return fmean(card.score.value for card in cards)


def _band_start(cards: list[CardRecord]) -> float:
    return min(math.floor(round(10 * _mean_score(cards), 9)), 9) / 10


def _score_band(cards: list[CardRecord]) -> list[str]:
    return [f"{_band_start(cards):.1f} to {_band_start(cards) + 0.1:.1f}"]


def _accuracies(shown: Sequence[_Shown]) -> tuple[float, float]:
    """With the cards and with no memory, in percent. Guessing is discounted where the benchmark's metric does so."""
    chance = fmean(each.chance for each in shown)
    after, before = fmean(each.reward for each in shown), fmean(each.baseline for each in shown)
    return 100 * (after - chance) / (1 - chance), 100 * (before - chance) / (1 - chance)


def _accuracy_entries(shown: Sequence[_Shown]) -> list[Entry]:
    return [number(accuracy, ".1f") for accuracy in _accuracies(shown)] if shown else [EMPTY, EMPTY]


def _question_entries(shown: list[_Shown]) -> list[Entry]:
    score = fmean(_mean_score(each.cards) for each in shown)
    return [number(len(shown), ","), number(score, ".3f"), *_accuracy_entries(shown)]


def _add_score_curves(section: Section) -> None:
    for model, line, outcomes in _finished(section):
        bands = [shown for _, shown in _grouped(_shown(outcomes), _score_band)]
        points = {round(_band_start(shown[0].cards) + 0.05, 2): _accuracies(shown) for shown in bands}
        series = [
            Series(label=label, points=[Point(x=x, y=both[side]) for x, both in points.items()])
            for side, label in enumerate([line.label, "the same questions with no memory"])
        ]
        title = f"Accuracy by the score of the cards shown: {model}, {line.label}"
        section.add_curve(f"score {model} {line.label}", title, ("Mean score, in bands of 0.1", TEST_ACCURACY), series)


def _add_card_table(
    section: Section,
    name: str,
    title: str,
    caption: str,
    runs: Iterator[tuple[str, Line, list[Outcome]]],
    kind: Callable[[CardRecord], list[str]],
) -> None:
    rows = []
    for model, line, outcomes in runs:
        cards = [card for outcome in outcomes for card in outcome.cards.values()]
        shown = _shown(outcomes)
        for label in sorted({label for card in cards for label in kind(card)}):
            own = [card for card in cards if label in kind(card)]
            visited = [card for card in own if card.score.visits]
            asked = [each for each in shown if any(label in kind(card) for card in each.cards)]
            entries = [
                number(len(own), ","),
                number(_mean_score(own), ".3f"),
                number(len(visited), ","),
                number(_mean_score(visited) if visited else None, ".3f"),
                number(len(asked), ","),
                *_accuracy_entries(asked),
            ]
            rows.append(Row(labels=[model, line.label, label], entries=entries))
    columns = ["Cards", "Mean score", "Tried in learning", "Their mean score", "Questions shown one", *_ACCURACIES]
    section.add_table(name, title, caption, rows, headings=[*HEADINGS, "Kind"], columns=columns)


def _add_similarity(section: Section) -> None:
    def similarity(model: str, column: str, line: Line) -> Entry:
        if not (behind := section.behind(model, column, line)):
            return PENDING
        cosines = [
            [fmean(scored.similarities) for outcome in seeds for scored in outcome.graded(line) if scored.cards]
            for seeds in behind
        ]
        return number(fmean(map(fmean, cosines)), ".3f") if all(cosines) else EMPTY

    caption = "The mean cosine between a test question and the cards that it was shown. Read it beside the accuracy."
    layout = section.layout
    section.add_table("similarity", "Similarity of the cards shown", caption, section.grid(layout.learners, similarity))
    column = layout.columns[-1]
    for model in layout.models:
        series = []
        for line in layout.learners:
            x, y = similarity(model, column, line).value, accuracy_entry(section.behind(model, column, line), line)
            if x is not None and y.value is not None:
                series.append(
                    Series(label=line.label, points=[Point(x=round(x, 3), y=y.value, low=y.low, high=y.high)])
                )
        title, axes = f"Accuracy by similarity: {model}, {column}", ("Mean cosine of the cards shown", TEST_ACCURACY)
        section.add_curve(f"similarity {model}", title, axes, series, section.baseline(model, column))


def _add_abilities(section: Section) -> None:
    layout, none = section.layout, Line(NO_MEMORY)
    plain = [outcome for model in layout.models for outcome in section.across(model, none) or []]
    abilities = sorted(
        {tag for outcome in plain for question in outcome.questions.values() for tag in question.abilities}
    )

    def contrast(ability: str, line: Line) -> Contrast:
        arms = [section.across(model, line) for model in layout.models]
        finished = [outcome for outcomes in arms for outcome in outcomes or []]
        ready = all(arms) and len(finished) == len(plain)
        sample = differences(finished, line, plain, none, lambda q: ability in q.abilities) if ready else None
        return Contrast(layout.title, ", ".join(layout.models), ability, line.label, NO_MEMORY, sample)

    family = [contrast(ability, line) for ability in abilities for line in layout.learners]
    entries = iter(map(gain_entry, family, corrected(family)))
    rows = [Row(labels=[ability], entries=[next(entries) for _ in layout.learners]) for ability in abilities if family]
    caption = (
        "In points over no memory, pooled over the models and the data sets, with 95% intervals clustered by image. "
        f"A question can have several abilities. * stands after Holm's correction for {len(family)} comparisons."
    )
    columns = [line.label for line in layout.learners]
    section.add_table("abilities", "Gain by ability", caption, rows, kind="gain", headings=["Ability"], columns=columns)
