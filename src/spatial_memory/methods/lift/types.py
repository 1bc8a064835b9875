"""Types of question, found by grouping their shapes."""

from collections.abc import Sequence

import numpy as np

from spatial_memory.memory.vectors import Vectors
from spatial_memory.methods.lift.shape import find_frame, shape
from spatial_memory.values import Card, Recalled

_SAMPLE = 1000  # questions that the grouping looks at


class Types:
    """Each type is a list of shapes. A question is of the type that holds the shape nearest to its own."""

    def __init__(self, shapes: Sequence[Sequence[str]], frame: Sequence[str], vectors: Vectors) -> None:
        self.shapes, self.frame = shapes, frozenset(frame)
        self._vectors = vectors
        self._type_of = {text: index for index, texts in enumerate(shapes) for text in texts}
        self._labels = list(self._type_of.values())
        self._matrix = vectors(list(self._type_of))
        self._words = [{word for text in texts for word in text.split()} for texts in shapes]

    def __len__(self) -> int:
        return len(self.shapes)

    @classmethod
    def among(cls, tasks: Sequence[str], vectors: Vectors) -> "Types":
        """Groups the tasks, whatever their order."""
        some = sorted(tasks)[:: len(tasks) // _SAMPLE + 1]
        frame = find_frame(some)
        sample = sorted(shape(task, frame) for task in some)
        groups: dict[int, list[str]] = {}
        for text, label in dict(zip(sample, _group(sample, len(tasks), vectors), strict=True)).items():
            groups.setdefault(label, []).append(text)
        return cls(list(groups.values()), frame, vectors)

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
    affordable = max(2, round(0.85 * questions**0.5))
    tree = linkage(np.sqrt(squareform(apart[np.ix_(rows, rows)], checks=False)), "ward")
    return list(map(int, fcluster(tree, min(natural, affordable), "maxclust")))
