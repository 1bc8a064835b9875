"""What the agent needs of a model and of an embedder."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from spatial_memory.values import Reply, Request

Matrix = NDArray[np.float32]


@runtime_checkable
class Model(Protocol):
    name: str  # PROVIDER/NAME
    logprobs: bool  # whether replies can carry log-probabilities
    max_tokens: int  # the cap on a reply, where a request sets none
    concurrency: int  # how many calls to keep in flight, where the user sets none

    async def complete(self, request: Request) -> Reply:
        """Retries passing errors. Raises CallFailed for a lasting one, and RunStopped if no call can succeed."""

    async def close(self) -> None:
        """Lets go of connections. The model can be used again, in any event loop."""


@runtime_checkable
class Embedder(Protocol):
    name: str

    def embed(self, texts: Sequence[str]) -> Matrix:
        """A row for each text, which does not depend on the other texts. Called from any thread."""
