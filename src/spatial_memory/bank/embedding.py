"""A bank's own embedder, opened only when a text has no stored vector."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from spatial_memory.models.base import Embedder, Matrix


@dataclass
class Deferred:
    """So a bank can be listed and exported even if its embedder is a Python function or on another machine."""

    name: str
    opened: Callable[[], Embedder]

    def embed(self, texts: Sequence[str]) -> Matrix:
        return self.opened().embed(texts)
