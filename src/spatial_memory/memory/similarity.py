"""How alike tasks are, and how alike is alike enough."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from spatial_memory.memory.vectors import Vectors
from spatial_memory.models.base import Matrix

_MOST_TASKS = 2000  # enough for a percentile, and keeps the pairs in memory
_FEWEST_NEIGHBOURS = 6  # for the average task
_SAME_TEMPLATE = 0.9
_ROUNDING = 1e-5


def default_threshold(tasks: Iterable[str], vectors: Vectors) -> float:
    """The 80th percentile of pairwise cosine, lowered where that would leave tasks with nothing to recall."""
    distinct = sorted(set(tasks))
    if len(distinct) < 2:
        return -1.0
    rows = vectors(distinct[:: -(-len(distinct) // _MOST_TASKS)])
    cosines = rows @ rows.T
    pairs = cosines[np.triu_indices(len(rows), 1)]
    percentile = np.clip(100 * (1 - _FEWEST_NEIGHBOURS / (len(rows) - 1)), 0, 80)
    np.fill_diagonal(cosines, -1)
    threshold = min(np.percentile(pairs, percentile), np.percentile(cosines.max(axis=1), 10))
    return round(min(float(threshold), _SAME_TEMPLATE) - _ROUNDING, 6)


def nearest_earlier(rows: Matrix) -> NDArray[np.float32]:
    """For each row, its highest cosine with a row before it."""
    nearest = np.full(len(rows), -1, dtype=np.float32)
    for start in range(0, len(rows), 512):
        block = rows[start : start + 512] @ rows[: start + 512].T
        block[:, start:][np.triu_indices(len(block))] = -1
        nearest[start : start + 512] = block.max(axis=1)
    return nearest


class TaskIndex:
    """Cosines against a growing list of tasks. Equal tasks share a row, so that they tie exactly."""

    def __init__(self, tasks: Sequence[str], vectors: Callable[[Sequence[str]], Matrix]) -> None:
        """`tasks` names every task that may be added."""
        self._row_of = {task: row for row, task in enumerate(dict.fromkeys(tasks))}
        self._matrix = vectors(list(self._row_of))
        self._rows = np.zeros(0, dtype=np.intp)

    def add(self, tasks: Iterable[str]) -> None:
        self._rows = np.append(self._rows, np.array([self._row_of[task] for task in tasks], dtype=np.intp))

    def vector(self, task: str) -> Matrix:
        row: Matrix = self._matrix[self._row_of[task]]
        return row

    def cosines(self, vector: Matrix) -> NDArray[np.float64]:
        """One for each task added, in order."""
        # Not `@`, which wakes BLAS's threads: they go on spinning while the embedder needs the cores.
        return np.vecdot(self._matrix, vector)[self._rows].astype(np.float64) if len(self._rows) else np.zeros(0)
