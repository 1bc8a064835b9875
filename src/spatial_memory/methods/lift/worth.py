"""What a further trial is worth: which arms might change a decision, and which questions might go either way."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from spatial_memory.methods.lift.estimate import Estimate
from spatial_memory.methods.lift.gate import hurdles
from spatial_memory.methods.lift.ledger import Ledger
from spatial_memory.methods.lift.prior import Floats
from spatial_memory.values.card import PLAIN


def worth_of_arms(ledger: Ledger, estimate: Estimate, sizes: Floats, ahead: NDArray[np.int_]) -> Floats:
    """The knowledge gradient: how much better the choice for a type is expected to get from measuring an arm further.

    `sizes` has, for each arm, the questions of its type, or 0 where it cannot be used. `ahead` has a row for each arm,
    of the trials that would come before the one in question. The unit is accuracy, for one such trial a question.
    """
    arms = ledger.arms
    tactical = np.array([arm.tactic != PLAIN for arm in arms])
    gain = np.where(sizes > 0, estimate.gain() - hurdles(ledger, estimate), -1)
    contests = 2 * np.array([arm.type for arm in arms]) + tactical
    gap = np.abs(gain - _best_rival(gain, contests))[:, None]

    # Of one outcome, once most of its question's ease is known.
    noise = np.array([1 - 0.7 * estimate.loadings[arm.tactic] ** 2 for arm in arms])[:, None] / 4
    spread = np.maximum((estimate.gain(1) - estimate.gain(-1))[:, None] / 2, 1e-6)
    variance = 1 / (spread**-2 + ahead / noise)
    batch = np.clip(sizes / 2, 8, 64)[:, None]  # one outcome alone seldom changes a choice
    shift = variance / np.sqrt(variance + noise / batch)
    better = shift * np.exp(-((gap / shift) ** 2) / 2) / np.sqrt(2 * np.pi) - gap * ndtr(-gap / shift)
    worth: Floats = better / batch * (sizes * np.where(tactical, 1, estimate.cards_matter))[:, None]
    return worth


def worth_of_questions(estimate: Estimate, questions: Sequence[int], arm: int, tactic: str) -> Floats:
    """About the Fisher information of each outcome, under arms like this one: near 0 for a settled question."""
    loading = estimate.loadings[tactic]
    variance = 1 + loading**2 * (estimate.ease_variance[questions] - 1)
    level = estimate.plain[arm] + estimate.lift[arm] + loading * estimate.ease[questions]
    worth: Floats = np.exp(-(level**2) / (np.pi * variance)) / variance
    return worth


def _best_rival(gain: Floats, contests: NDArray[np.int_]) -> Floats:
    """For each arm, the best other gain in its contest. Going without, which gains 0, is always in it."""
    rival = np.zeros_like(gain)
    for contest in np.unique(contests):
        rows = contests == contest
        second, best = np.sort(np.append(gain[rows], 0))[-2:]
        rival[rows] = np.where(gain[rows] == best, second, best)
    return rival
