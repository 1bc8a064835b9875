"""A method fitted to a bank's evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from spatial_memory.methods.base import Context, Method, Policy, State, Tactics, only_plain
from spatial_memory.methods.baselines import MemP
from spatial_memory.methods.passes import PassMethod
from spatial_memory.values import Card, Evidence

LIVE_OUTCOMES = 300
_BY_SIMILARITY = "by_similarity"


@dataclass(frozen=True)
class Snapshot:
    method: Method
    state: State
    cards: Sequence[Card]
    context: Context
    revision: int = 0  # of the bank, where it was fitted on one

    @classmethod
    def fit(cls, method: Method, evidence: Evidence, context: Context) -> Self:
        if _too_little(evidence) and not isinstance(method, PassMethod):
            return cls(method, MemP().fit(evidence, context) | {_BY_SIMILARITY: True}, evidence.cards, context)
        return cls(method, method.fit(evidence, context), evidence.cards, context)

    def policy(self, tactics: Tactics = only_plain) -> Policy:
        """For a caller that can carry out `tactics`."""
        method = MemP() if _BY_SIMILARITY in self.state else self.method
        return method.policy(self.state, self.cards, replace(self.context, tactics=tactics))


def _too_little(evidence: Evidence) -> bool:
    """Imported cards are their owner's choice, and a few live outcomes are no reason to withdraw them."""
    outcomes = [episode for episode in evidence.episodes if episode.reward is not None]
    imported = any(not card.episode for card in evidence.cards)
    return not outcomes or (imported and len(outcomes) < LIVE_OUTCOMES and not any(episode.run for episode in outcomes))
