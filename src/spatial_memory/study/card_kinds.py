"""How the diagnostics of a run and of a study sort cards. Each function gives a label, or none."""

from collections.abc import Sequence

from spatial_memory.memory.blank import is_blank
from spatial_memory.values.records import CardRecord

SOURCES = ("all right", "mixed", "all wrong")

_RIGHT = 0.5  # the reward from which an attempt counts as right


def source_of(card: CardRecord) -> list[str]:
    return [] if card.source_reward is None else ["from right" if card.source_reward >= _RIGHT else "from wrong"]


def sources_of(cards: Sequence[CardRecord]) -> list[str]:
    right = {card.source_reward >= _RIGHT for card in cards if card.source_reward is not None}
    return ["mixed" if len(right) == 2 else "all right" if True in right else "all wrong"] if right else []


def content_of(card: CardRecord) -> list[str]:
    return ["blank" if is_blank(card.transferable_lesson) else "written"]
