"""What the cards' scores go with, pooled over an experiment's data sets and seeds."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

from spatial_memory.memory.blank import is_blank
from spatial_memory.study.figures import EMPTY, PENDING, Contrast, corrected, differences, gain_entry, number
from spatial_memory.study.layout import Line
from spatial_memory.study.outcomes import Outcome
from spatial_memory.study.section import HEADINGS, Section
from spatial_memory.values.records import NO_MEMORY, CardRecord
from spatial_memory.values.study_records import Entry, Row

Shown = tuple[float, list[CardRecord]]  # a test question's reward, and the cards that it was shown

_RIGHT = 0.5  # the reward from which an attempt counts as right
_NOT_CAUSAL = "Easy questions raise both a card's score and the accuracy, so this does not show that a card helps."


def add_diagnostics(section: Section) -> None:
    by_question = ["Questions", "Mean score", "Accuracy"]
    for name, title, heading, group in [
        ("by score", "Accuracy by the mean score of the cards shown", "Score", _score_band),
        ("by sources", "Accuracy by the attempts that the cards shown were written from", "Attempts", _sources),
    ]:
        rows = [
            Row(labels=[model, line.label, label], entries=_question_entries(shown))
            for model, line, outcomes in _finished(section)
            for label, shown in _grouped(_shown(outcomes, line), group)
        ]
        section.add_table(name, title, _NOT_CAUSAL, rows, headings=[*HEADINGS, heading], columns=by_question)
    title = "Cards from right and from wrong attempts"
    _add_card_table(section, "by source", title, _NOT_CAUSAL, _finished(section), _source)
    _add_similarity(section)
    _add_abilities(section)


def add_probe(section: Section) -> None:
    probed = (each for each in _finished(section) if each[2][0].summary.settings["method_settings"]["blank_share"])
    caption = (
        "A share of the cards was written with no content. If the score measured what a card adds, blank cards would "
        "score below real ones."
    )
    _add_card_table(section, "blank probe", "The credit that blank and real cards earn", caption, probed, _content)


def _finished(section: Section) -> Iterator[tuple[str, Line, list[Outcome]]]:
    for model in section.layout.models:
        for line in section.layout.learners:
            if outcomes := section.across(model, line):
                yield model, line, outcomes


def _shown(outcomes: Sequence[Outcome], line: Line) -> list[Shown]:
    return [
        (scored.reward or 0.0, [outcome.cards[card] for card in scored.cards])
        for outcome in outcomes
        for scored in outcome.graded(line)
        if scored.cards
    ]


def _grouped(shown: list[Shown], group: Callable[[list[CardRecord]], str]) -> list[tuple[str, list[Shown]]]:
    groups = defaultdict(list)
    for question in shown:
        groups[group(question[1])].append(question)
    return sorted(groups.items(), key=lambda item: fmean(_mean_score(cards) for _, cards in item[1]))


def _mean_score(cards: Sequence[CardRecord]) -> float:
    return fmean(card.score.value for card in cards)


def _score_band(cards: list[CardRecord]) -> str:
    tenths = min(round(10 * _mean_score(cards), 9) // 1, 9)
    return f"{tenths / 10:.1f} to {(tenths + 1) / 10:.1f}"


def _source(card: CardRecord) -> str:
    return "right" if (card.source_reward or 0) >= _RIGHT else "wrong"


def _sources(cards: list[CardRecord]) -> str:
    return f"all {_source(cards[0])}" if len(set(map(_source, cards))) == 1 else "mixed"


def _content(card: CardRecord) -> str:
    return "blank" if is_blank(card.transferable_lesson) else "real"


def _question_entries(shown: list[Shown]) -> list[Entry]:
    score, accuracy = fmean(_mean_score(cards) for _, cards in shown), 100 * fmean(reward for reward, _ in shown)
    return [number(len(shown), ","), number(score, ".3f"), number(accuracy, ".1f")]


def _add_card_table(
    section: Section,
    name: str,
    title: str,
    caption: str,
    runs: Iterator[tuple[str, Line, list[Outcome]]],
    kind: Callable[[CardRecord], str],
) -> None:
    rows = []
    for model, line, outcomes in runs:
        cards = [card for outcome in outcomes for card in outcome.cards.values()]
        uses = [(kind(card), reward) for reward, shown in _shown(outcomes, line) for card in shown]
        for label in sorted(set(map(kind, cards))):
            own = [card for card in cards if kind(card) == label]
            visited = [card for card in own if card.score.visits]
            rewards = [reward for used, reward in uses if used == label]
            entries = [
                number(len(own), ","),
                number(_mean_score(own), ".3f"),
                number(len(visited), ","),
                number(_mean_score(visited) if visited else None, ".3f"),
                number(len(rewards), ","),
                number(100 * fmean(rewards) if rewards else None, ".1f"),
            ]
            rows.append(Row(labels=[model, line.label, label], entries=entries))
    columns = [
        "Cards",
        "Mean score",
        "Tried in learning",
        "Their mean score",
        "Times shown in the test",
        "Accuracy then",
    ]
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
    section.add_table(
        "similarity", "Similarity of the cards shown", caption, section.grid(section.layout.learners, similarity)
    )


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
        return Contrast(", ".join(layout.models), ability, line.label, NO_MEMORY, sample)

    family = [contrast(ability, line) for ability in abilities for line in layout.learners]
    entries = iter(map(gain_entry, family, corrected(family)))
    rows = [Row(labels=[ability], entries=[next(entries) for _ in layout.learners]) for ability in abilities if family]
    caption = (
        "In points over no memory, pooled over the models and the data sets, with 95% intervals clustered by image. "
        f"A question can have several abilities. * stands after Holm's correction for {len(family)} comparisons."
    )
    columns = [line.label for line in layout.learners]
    section.add_table("abilities", "Gain by ability", caption, rows, kind="gain", headings=["Ability"], columns=columns)
