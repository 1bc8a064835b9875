"""Cards that say nothing, at the same length: the control for what a card's content adds."""

from dataclasses import replace
from itertools import cycle, islice

from spatial_memory.values import Card

_FILLER = "This space has been left empty and holds nothing of any use."


def filler(text: str) -> str:
    """As many words as `text` has."""
    return " ".join(islice(cycle(_FILLER.split()), len(text.split())))


def blanked(card: Card) -> Card:
    """Keeps the task, by which the card is recalled."""
    lesson, summary, output = map(filler, (card.transferable_lesson, card.summary, card.output))
    return replace(card, transferable_lesson=lesson, summary=summary, output=output)


def is_blank(lesson: str) -> bool:
    return bool(lesson) and lesson == filler(lesson)
