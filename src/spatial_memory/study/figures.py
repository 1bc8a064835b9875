"""Accuracies and paired gains over seeds and data sets, as the entries of a table."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from spatial_memory.results.scoring import pairs
from spatial_memory.stats import CONFIDENCE, holm, mean_interval, p_value, paired_gain
from spatial_memory.study.layout import Line
from spatial_memory.study.outcomes import Outcome
from spatial_memory.values.records import Evaluated, Gain
from spatial_memory.values.study_records import Comparison, Entry

Behind = Sequence[Sequence[Outcome]]  # by data set, then by seed
Sample = tuple[list[float], list[str], list[float]]  # values, clusters and weights

PENDING = Entry(text="pending", pending=True)
EMPTY = Entry(text="")


def pooled(samples: Iterable[Sample]) -> Sample:
    """An image keeps its cluster under every seed, so that repeating a run adds no evidence about other images."""
    values, clusters, weights = zip(*samples, strict=True)
    return [v for own in values for v in own], [c for own in clusters for c in own], [w for own in weights for w in own]


def macro(samples: Sequence[Sample]) -> Sample:
    """Scaled so that each sample weighs the same, which makes the pooled mean the mean of their means."""
    if not all(weights for _, _, weights in samples):
        return [], [], []
    each = sum(sum(weights) for _, _, weights in samples) / len(samples)
    scaled = [(each / sum(weights), values, clusters, weights) for values, clusters, weights in samples]
    return pooled(
        ([by * v for v in values], clusters, [by * w for w in weights]) for by, values, clusters, weights in scaled
    )


def accuracy_entry(behind: Behind | None, line: Line) -> Entry:
    if behind is None:
        return PENDING
    sample = macro([pooled(_rewards(outcome, line) for outcome in seeds) for seeds in behind])
    if not sample[0]:
        return EMPTY
    mean, low, high = mean_interval(*sample)
    return Entry(
        text=f"{100 * mean:.1f}",
        value=100 * mean,
        low=None if low is None else 100 * low,
        high=None if high is None else 100 * high,
        folders=[outcome.folder for outcome in behind[0]] if len(behind) == 1 else [],
    )


def differences(
    arm: Sequence[Outcome],
    line: Line,
    other: Sequence[Outcome],
    reference: Line,
    keep: Callable[[Evaluated], bool] = lambda _: True,
) -> Sample:
    """Each outcome is paired with the one in the same place, which has the same data and seed."""
    return pooled(
        pairs([each for each in one.graded(line) if keep(one.questions[each.id])], two.graded(reference), one.questions)
        for one, two in zip(arm, other, strict=True)
    )


@dataclass(frozen=True)
class Contrast:
    """A comparison to be made. Its sample is None while a cell is pending."""

    section: str
    model: str
    data: str
    arm: str
    against: str
    sample: Sample | None


def corrected(family: Sequence[Contrast]) -> list[Comparison | None]:
    """Pending comparisons count towards the family, so that an early look can't be surer than the last."""
    samples = [contrast.sample if contrast.sample and contrast.sample[0] else None for contrast in family]
    p_values = [p_value(*sample) if sample else 1.0 for sample in samples]
    return [
        _comparison(contrast, paired_gain(*sample), p, p_holm, len(family)) if sample else None
        for contrast, sample, p, p_holm in zip(family, samples, p_values, holm(p_values), strict=True)
    ]


def gain_entry(contrast: Contrast, comparison: Comparison | None) -> Entry:
    if comparison is None:
        return EMPTY if contrast.sample else PENDING
    gain, verdict = comparison.gain, comparison.verdict
    interval = "" if gain.low is None else f" [{gain.low:+.1f}, {gain.high:+.1f}]"
    star = "" if verdict == "can't tell" else "*"
    text = f"{gain.points:+.1f}{interval}{star}"
    return Entry(text=text, value=gain.points, low=gain.low, high=gain.high, verdict=verdict)


def number(value: float | None, form: str) -> Entry:
    return EMPTY if value is None else Entry(text=format(value, form), value=value)


def _comparison(contrast: Contrast, gain: Gain, p: float, p_holm: float, family: int) -> Comparison:
    return Comparison(
        section=contrast.section,
        model=contrast.model,
        data=contrast.data,
        arm=contrast.arm,
        against=contrast.against,
        gain=gain,
        p=p,
        p_holm=p_holm,
        family=family,
        verdict=gain.verdict if p_holm < 1 - CONFIDENCE else "can't tell",
    )


def _rewards(outcome: Outcome, line: Line) -> Sample:
    graded = [(scored.reward or 0.0, outcome.questions[scored.id]) for scored in outcome.graded(line)]
    values = [reward - question.chance for reward, question in graded]
    return values, [question.cluster for _, question in graded], [1 - question.chance for _, question in graded]
