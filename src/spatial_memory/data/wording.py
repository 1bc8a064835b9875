"""Published questions carry options, image positions and format orders in their text. This takes them apart."""

import re
from collections.abc import Sequence
from typing import TypeVar

from spatial_memory.values.query import IMAGE_MARKER, LETTERS

T = TypeVar("T")

# Our prompt gives its own order, and a second one would contradict it.
_FORMAT_ORDER = re.compile(
    r"(?:Please answer directly with only the letter of the correct option and nothing else"
    r"|Answer with the option.s letter from the given choices directly"
    r"|Give me the answer letter directly\.\s*The best answer is:"
    r"|Reply only to the corresponding option\.\s*Answer:"
    r"|Answer yes or no"
    r"|Your answer should be formatted as a list of tuples.*)\.?",
    re.IGNORECASE | re.DOTALL,
)
_OPTIONS_HEADING = re.compile(r"\b(?:choices|options):", re.IGNORECASE)


def without_format_order(text: str) -> str:
    return _FORMAT_ORDER.sub("", text).strip()


def interleaved(text: str, images: Sequence[T], offsets: Sequence[int]) -> tuple[str, list[T]]:
    """The text with a marker at each character offset, and the images in that order. No offsets: images first."""
    if not any(offsets) or IMAGE_MARKER in text:
        return text, list(images)
    if order := _FORMAT_ORDER.search(text):  # a marker inside the order would hide it
        offsets = [order.start() if order.start() < offset < order.end() else offset for offset in offsets]
    placed = sorted(zip([*offsets, *[len(text)] * len(images)], images, strict=False), key=lambda pair: pair[0])
    for offset, _ in reversed(placed):
        text = text[:offset] + IMAGE_MARKER * (offset > 0) + text[offset:]
    return text, [image for _, image in placed]


def inline_options(text: str) -> tuple[str, list[str]]:
    """From `Which? Choices: A. this. B. that.`, the question and its options; or the text and none."""
    headings = list(_OPTIONS_HEADING.finditer(text))
    start = headings[-1].end() if headings else 0
    # In `A. Go to B. B. Stay.` only the second B is a label, so labels after punctuation are tried first.
    tries = [
        _split_at_labels(text, start, before) for before in (r"(?:(?<=[.,;:?>\n])|(?<=[.,;:?>] ))", r"(?<=[\s>:])")
    ]
    question, options = max(tries, key=lambda found: len(found[1]))
    if len(options) < 2:
        return text, []
    if headings:
        question = question[: headings[-1].start()] + question[start:]
    if not any(IMAGE_MARKER in option for option in options[:-1]):  # an image after the list is not the last option's
        bare = options[-1].replace(IMAGE_MARKER, "").strip()
        if bare:
            question, options[-1] = question.strip() + IMAGE_MARKER * options[-1].count(IMAGE_MARKER), bare
    return question.strip(), [option.rstrip(",; \n") for option in options]


def _split_at_labels(text: str, position: int, before: str) -> tuple[str, list[str]]:
    labels = []
    for letter in LETTERS:
        label = re.compile(rf"{before}\(?{letter}[.):](?:\s+|(?=<))(?=\S)").search(text, position)
        if not label:
            break
        labels.append(label)
        position = label.end() + 1
    ends = [label.start() for label in labels] + [len(text)]
    return text[: ends[0]], [text[label.end() : end].strip() for label, end in zip(labels, ends[1:], strict=True)]
