"""Holds a reply to a JSON schema."""

from collections.abc import Mapping
from typing import Any

import llguidance
import numpy as np
import torch

from spatial_memory.values import CallFailed

# With free whitespace, a small model can pad until its tokens run out.
LAYOUT = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
PUNCTUATION = len('"": "", ')


class JsonGrammar:
    def __init__(self, schema: Mapping[str, Any], vocabulary: Any) -> None:
        grammar = llguidance.LLMatcher.grammar_from_json_schema(dict(schema), overrides=LAYOUT)
        self._matcher = llguidance.LLMatcher(vocabulary, grammar, log_level=0)
        self._quote = vocabulary.greedy_tokenize('"')[-1]
        # The shortest object, at worst a token for each character.
        fields = schema.get("properties", {}).items()
        self._reserve = 2 + sum(len(name) + PUNCTUATION + field.get("minLength", 0) for name, field in fields)
        self._check()

    @property
    def complete(self) -> bool:
        return bool(self._matcher.is_stopped())

    def restrict(self, logits: torch.Tensor, tokens_left: int) -> torch.Tensor:
        """Rules out tokens that would break the JSON. When few are left, ends each string as soon as it may."""
        bits = np.frombuffer(self._matcher.compute_bitmask(), np.uint8)
        allowed = np.unpackbits(bits, count=len(logits), bitorder="little").view(bool)
        if tokens_left <= self._reserve and allowed[self._quote]:
            allowed = np.arange(len(logits)) == self._quote
        return logits.masked_fill(torch.from_numpy(~allowed), -torch.inf)

    def accept(self, token: int) -> None:
        self._matcher.consume_token(token)
        self._check()

    def _check(self) -> None:
        if self._matcher.is_error():
            raise CallFailed(f"The reply can't be held to its JSON schema: {self._matcher.get_error()}")
