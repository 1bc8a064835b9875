"""Types of question, found by grouping their shapes."""

import math
from collections.abc import Sequence

import numpy as np

from spatial_memory.memory.looks import centres, look_rows
from spatial_memory.memory.vectors import Vectors
from spatial_memory.methods.lift.shape import find_frame, shape
from spatial_memory.values import Card, Recalled

_SAMPLE = 1000  # questions that the grouping looks at
_MOST_LOOKS = 4


class Types:
    """Each type is a list of shapes. A question is of the type that holds the shape nearest to its own.

    Where recall can see, each is split again by which of a few typical `looks` the images are nearest to.
    """

    def __init__(
        self, shapes: Sequence[Sequence[str]], frame: Sequence[str], vectors: Vectors, looks: Sequence[str] = ()
    ) -> None:
        self.shapes, self.frame, self.looks = shapes, frozenset(frame), looks
        self.image_embedder = looks[0].rpartition(" ")[0] if looks else None
        self._looks = look_rows(looks, self.image_embedder)
        self._vectors = vectors
        self._type_of = {text: index for index, texts in enumerate(shapes) for text in texts}
        self._labels = list(self._type_of.values())
        self._matrix = vectors(list(self._type_of))
        self._words = [{word for text in texts for word in text.split()} for texts in shapes]

    def __len__(self) -> int:
        return len(self.shapes) * max(len(self.looks), 1)

    @classmethod
    def among(
        cls, tasks: Sequence[str], vectors: Vectors, looks: Sequence[str] = (), image_embedder: str | None = None
    ) -> "Types":
        """Groups the tasks, whatever their order."""
        some = sorted(tasks)[:: len(tasks) // _SAMPLE + 1]
        frame = find_frame(some)
        sample = sorted(shape(task, frame) for task in some)
        groups: dict[int, list[str]] = {}
        for text, label in dict(zip(sample, _group(sample, len(tasks), vectors), strict=True)).items():
            groups.setdefault(label, []).append(text)
        spare = min(_MOST_LOOKS, _affordable(len(tasks)) // max(len(groups), 1))
        return cls(list(groups.values()), frame, vectors, centres(looks, image_embedder, spare))

    def of(self, tasks: Sequence[str], looks: Sequence[str]) -> list[int]:
        return list(map(self.by_look, self.nearest([self.shape(task) for task in tasks]), looks))

    def by_look(self, nearest: int, look: str) -> int:
        """The type of a question with this look, among those of its nearest shape. No look counts as the commonest."""
        if not self.looks:
            return nearest
        [row] = look_rows([look], self.image_embedder)
        return nearest * len(self.looks) + (int((self._looks @ row).argmax()) if row.size else 0)

    def shape(self, task: str) -> str:
        return shape(task, self.frame)

    def nearest(self, shapes: Sequence[str], *, keep: bool = True) -> list[int]:
        new = [text for text in dict.fromkeys(shapes) if text not in self._type_of]
        rows = (self._vectors(new, keep=keep) @ self._matrix.T).argmax(axis=1) if new else []
        found = {text: self._labels[row] for text, row in zip(new, rows, strict=True)}
        return [found[text] if text in found else self._type_of[text] for text in shapes]

    def covers(self, index: int, text: str) -> bool:
        """Whether most of a shape has been met in a type. Being nearest to it proves nothing."""
        words = text.split()
        return 2 * sum(word in self._words[index] for word in words) > len(words)

    def recalled(self, card: Card, text: str) -> Recalled:
        """The card as shown to a question of this shape, with the cosine of the two shapes' words."""
        one, other = set(text.split()), set(self.shape(card.task).split())
        return Recalled(card, len(one & other) / (len(one) * len(other)) ** 0.5)


def _group(shapes: list[str], questions: int, vectors: Vectors) -> list[int]:
    """Shapes within a third of the usual distance are one type, and there are few enough types to test each."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    distinct, rows = np.unique(shapes, return_inverse=True)
    if len(distinct) < 2:
        return [0] * len(shapes)
    matrix = vectors(distinct.tolist()).astype(float)
    apart = np.maximum(1 - matrix @ matrix.T, 0)
    np.fill_diagonal(apart, 0)
    pairs = squareform(apart, checks=False)
    natural = fcluster(linkage(pairs, "average"), pairs.mean() / 3, "distance").max()
    tree = linkage(np.sqrt(squareform(apart[np.ix_(rows, rows)], checks=False)), "ward")
    return list(map(int, fcluster(tree, min(natural, _affordable(questions)), "maxclust")))


def _affordable(questions: int) -> int:
    return max(2, round(0.85 * math.sqrt(questions)))
