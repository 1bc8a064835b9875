"""SMA as published: a semantic filter, then a ranking by similarity and Transfer Reliability Score (TRS)."""

import math
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from pydantic import Field

from spatial_memory.methods.passes import Floats, Indices, PassMethod
from spatial_memory.values import Card

CLIP = 3.0


class Sma(PassMethod):
    score_name: ClassVar[str] = "TRS"

    passes: int = Field(default=10, ge=1)
    eta: float = Field(default=0.5, ge=0, le=1)  # the weight of TRS against similarity
    prior_visits: float = Field(default=2.0, gt=0)  # the paper's lambda
    v0: float = Field(default=0.5, ge=0, le=1)
    v0_spread: float = Field(default=0.0, ge=0, le=1)  # an ablation: cards from right attempts start this much higher

    def value(self, card: Card, rewards: Sequence[float]) -> float:
        """TRS: the mean reward of the card's visits, shrunk towards its start."""
        start = self.v0 if card.reward is None else self.v0 + self.v0_spread * (card.reward - 0.5)
        return (self.prior_visits * start + math.fsum(rewards)) / (self.prior_visits + len(rewards))

    def rank(self, cosines: Floats, values: Floats) -> Indices:
        return blended_rank(cosines, values, self.eta)


def blended_rank(cosines: Floats, values: Floats, eta: float) -> Indices:
    """Best first. Ties go to the higher cosine, then (the sort is stable) to the older card."""
    scores = (1 - eta) * _z(cosines) + eta * _z(values)
    return np.lexsort((-cosines, -scores.round(9)))


def _z(values: Floats) -> Floats:
    spread = values.std()
    return np.clip((values - values.mean()) / spread, -CLIP, CLIP) if spread > 1e-9 else np.zeros_like(values)
