"""A question as the solver may see it: with no gold answer."""

import string
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from spatial_memory.values.hashing import digest
from spatial_memory.values.image import Image

Kind = Literal["choice", "yes_no", "count", "number", "text", "point"]

IMAGE_MARKER = "<image>"
LETTERS = string.ascii_uppercase


@dataclass(frozen=True)
class Query:
    """Markers in `text`, then in `options`, take the last images in order; the other images go first."""

    text: str
    images: tuple[Image, ...] = ()
    options: tuple[str, ...] = ()
    kind: Kind = "text"
    unit: str | None = None
    briefing: str = ""  # a benchmark's description of its task

    @cached_property
    def task(self) -> str:
        """The question with its lettered options: what a card stores and recall compares."""
        lettered = (f"{letter}. {option}" for letter, option in zip(LETTERS, self.options, strict=False))
        return "\n".join([self.text, *lettered])

    @cached_property
    def digest(self) -> str:
        return digest(self.task, [image.digest for image in self.images])


@dataclass(frozen=True, slots=True)
class Source:
    """What a bank remembers of a question: no answer and no pixels."""

    question: str  # the query's digest
    text: str
    options: tuple[str, ...] = ()
    kind: Kind = "text"
    images: tuple[str, ...] = ()  # digests
    group: str = ""
    id: str = ""
    category: str = ""

    @classmethod
    def of(cls, query: Query, *, group: str = "", id: str = "", category: str = "") -> "Source":
        images = tuple(image.digest for image in query.images)
        return cls(query.digest, query.text, query.options, query.kind, images, group, id, category)

    @property
    def task(self) -> str:
        return Query(self.text, options=self.options).task

    @property
    def ties(self) -> frozenset[str]:
        """Two sources that share a tie are not independent: the same question, image or group."""
        return frozenset([self.question, *self.images, *([f"group:{self.group}"] if self.group else [])])
