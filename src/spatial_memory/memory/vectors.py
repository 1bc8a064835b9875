"""Unit vectors for texts, each embedded once."""

from collections.abc import Mapping, Sequence

import numpy as np

from spatial_memory.models.base import Embedder, Matrix
from spatial_memory.values import InputError, digest


class Vectors:
    """Call it with texts to get their rows. `known` holds stored vectors, by the digest of their text."""

    def __init__(self, embedder: Embedder, known: Mapping[str, Matrix] | None = None) -> None:
        self.embedder = embedder
        self._known = dict(known or {})
        self._unsaved: dict[str, Matrix] = {}

    def __call__(self, texts: Sequence[str], *, keep: bool = True) -> Matrix:
        """With `keep=False` new vectors are not remembered: for the endless questions of deployment."""
        if not texts:
            return np.zeros((0, self._width or 0), dtype=np.float32)
        keys = [digest(text) for text in texts]
        missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in self._known}
        fresh = dict(zip(missing, self._embed(list(missing.values())), strict=True)) if missing else {}
        if keep:
            self._known.update(fresh)
            self._unsaved.update(fresh)
        return np.stack([fresh[key] if key in fresh else self._known[key] for key in keys])

    def take_unsaved(self) -> dict[str, Matrix]:
        unsaved, self._unsaved = self._unsaved, {}
        return unsaved

    @property
    def _width(self) -> int | None:
        return next((len(vector) for vector in self._known.values()), None)

    def _embed(self, texts: list[str]) -> Matrix:
        rows = np.asarray(self.embedder.embed(texts), dtype=np.float32)
        if self._width not in (None, rows.shape[1]):
            raise InputError(
                f"{self.embedder.name} gives vectors of {rows.shape[1]} numbers, and the bank's have {self._width}. "
                "Use the bank's embedder, or change it with `sma bank reembed`."
            )
        unit: Matrix = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.float32(1e-12))
        return unit
