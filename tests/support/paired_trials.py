"""Simulated paired experiments whose true gain is known."""

from dataclasses import dataclass

import numpy as np

SIZES = {
    "1": lambda rng, photos: np.ones(photos, dtype=int),
    "4": lambda rng, photos: np.full(photos, 4),
    "1-24": lambda rng, photos: rng.integers(1, 25, photos),
    "1-24, mostly few": lambda rng, photos: np.minimum(rng.geometric(0.2, photos), 24),
}


@dataclass(frozen=True)
class World:
    fixed: float  # the share of questions that memory fixes
    broken: float
    correlation: float  # between two questions about one photo
    fractional: bool = False  # a change is worth a uniform share of a point

    @property
    def gain(self):
        return 100 * (self.fixed - self.broken) * (0.5 if self.fractional else 1)

    def trial(self, rng, sizes):
        """Paired differences and their photos."""
        photo = np.repeat(np.arange(len(sizes)), sizes)
        follows_photo = rng.random(len(photo)) < self.correlation**0.5
        luck = np.where(follows_photo, rng.random(len(sizes))[photo], rng.random(len(photo)))
        differences = (luck < self.fixed).astype(float) - (luck > 1 - self.broken)
        if self.fractional:
            differences *= rng.random(len(photo))
        return differences.tolist(), photo.astype(str).tolist()


WORLDS = {
    "no gain": World(0.1, 0.1, 0.1),
    "no gain, strong correlation": World(0.15, 0.15, 0.7),
    "8 points": World(0.14, 0.06, 0.1),
    "8 points, strong correlation": World(0.14, 0.06, 0.7),
    "60 points": World(0.65, 0.05, 0.3),
    "rare changes": World(0.02, 0.002, 0.3),
    "fractional rewards": World(0.3, 0.15, 0.3, fractional=True),
}
