"""From scored answers to accuracies and paired gains."""

from collections import Counter
from collections.abc import Mapping, Sequence

from spatial_memory.stats import paired_gain
from spatial_memory.values.records import Arm, Evaluated, Gain, Scored

Questions = Mapping[str, Evaluated]  # by id


def by_arm(scored: Sequence[Scored]) -> dict[str, list[Scored]]:
    arms: dict[str, list[Scored]] = {}
    for line in scored:
        arms.setdefault(line.arm, []).append(line)
    return arms


def accuracy(lines: Sequence[Scored], questions: Questions) -> float | None:
    """A failed call among `lines` counts as wrong. Guessing is discounted where the benchmark's metric does so."""
    chance = sum(questions[line.id].chance for line in lines)
    return (sum(line.reward or 0 for line in lines) - chance) / (len(lines) - chance) if lines else None


def arm_summary(lines: Sequence[Scored], questions: Questions) -> Arm:
    graded = [line for line in lines if line.reward is not None]
    statuses = Counter(line.status for line in lines)
    return Arm(
        accuracy=accuracy(graded, questions),
        accuracy_overall=accuracy(lines, questions) or 0.0,
        questions=len(lines),
        answered=statuses["answered"],
        no_answer=statuses["no_answer"],
        truncated=statuses["truncated"],
        failed=statuses["failed"],
        calls_per_answer=sum(line.cost.calls for line in graded) / max(len(graded), 1),
        tokens_per_answer=sum(line.cost.tokens for line in graded) / max(len(graded), 1),
    )


def pairs(
    arm: Sequence[Scored], baseline: Sequence[Scored], questions: Questions
) -> tuple[list[float], list[str], list[float]]:
    """The differences, clusters and weights of the questions that neither arm failed."""
    before = {line.id: line.reward for line in baseline if line.reward is not None}
    both = [(line.reward, questions[line.id]) for line in arm if line.reward is not None and line.id in before]
    differences = [reward - before[question.id] for reward, question in both]
    return differences, [question.cluster for _, question in both], [1 - question.chance for _, question in both]


def gain(arm: Sequence[Scored], baseline: Sequence[Scored], questions: Questions) -> Gain:
    return paired_gain(*pairs(arm, baseline, questions))
