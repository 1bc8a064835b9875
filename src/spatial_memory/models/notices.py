"""Warnings that a thousand calls may all have cause to give."""

import logging
import math
import time


class Notices:
    def __init__(self) -> None:
        self._last: dict[str, float] = {}

    def warn(self, topic: str, message: str, *, every: float = math.inf) -> None:
        """Once for each topic, or once in so many seconds."""
        now = time.monotonic()
        if topic not in self._last or now - self._last[topic] >= every:
            self._last[topic] = now
            logging.getLogger("spatial_memory").warning("%s", message)
