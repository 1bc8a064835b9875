"""Guesses how a reply goes on from how earlier ones did, so that one step can confirm several tokens."""

from cachetools import LRUCache

CONTEXTS = (4, 2)  # in tokens, longest first
REMEMBERED = 100_000


class Guesser:
    def __init__(self) -> None:
        self._next = LRUCache(REMEMBERED)

    def learn(self, tokens: list[int]) -> None:
        """Notes what the last token followed."""
        for length in CONTEXTS:
            self._next[tuple(tokens[-length - 1 : -1])] = tokens[-1]

    def guess(self, tokens: list[int], most: int) -> list[int]:
        guessed: list[int] = []
        while len(guessed) < most:
            recent = tokens[-CONTEXTS[0] :] + guessed
            contexts = (tuple(recent[-length:]) for length in CONTEXTS)
            token = next((self._next[context] for context in contexts if context in self._next), None)
            if token is None:
                break
            guessed.append(token)
        return guessed
