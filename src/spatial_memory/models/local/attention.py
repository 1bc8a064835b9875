"""Attention over a packed sequence, in which each span of tokens continues its own past."""

from dataclasses import dataclass, field
from typing import Any

import torch
import transformers
from torch.nn.functional import scaled_dot_product_attention

PACKED = "sma_packed"
ROOM = 128  # tokens by which a past grows, so that most steps copy nothing


@dataclass
class Past:
    """The keys and values of the tokens read so far: by layer, a tensor of (key or value, head, token, channel)."""

    layers: dict[int, torch.Tensor] = field(default_factory=dict)
    length: int = 0

    def fork(self) -> "Past":
        """A past that was read in one go has no spare room, so its forks copy it before they write."""
        return Past(dict(self.layers), self.length)

    def write(self, layer: int, new: torch.Tensor) -> torch.Tensor:
        """Stores one layer's new keys and values after `length`, and returns them all."""
        end = self.length + new.shape[2]
        held = self.layers.get(layer)
        if held is None:
            held = self.layers[layer] = new.clone()
        elif end > held.shape[2]:
            room = new.new_empty(*new.shape[:2], ROOM, new.shape[3])
            held = self.layers[layer] = torch.cat([held[:, :, : self.length], new, room], 2)
        else:
            held[:, :, self.length : end] = new
        return held[:, :, :end]


def _attend(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None,
    *,
    scaling: float,
    spans: list[tuple[Past, int]],
    **_: object,
) -> tuple[torch.Tensor, None]:
    counts = [count for _, count in spans]
    outputs = []
    pieces = zip(spans, query.split(counts, 2), torch.cat([key, value]).split(counts, 2), strict=True)
    for (past, count), queries, new in pieces:
        keys, values = past.write(module.layer_idx, new).split(1)
        mask = None
        if count > 1:
            mask = torch.ones(count, past.length + count, dtype=torch.bool, device=query.device).tril(past.length)
        outputs.append(scaled_dot_product_attention(queries, keys, values, mask, scale=scaling, enable_gqa=True))
    return torch.cat(outputs, 2).transpose(1, 2), None


transformers.AttentionInterface.register(PACKED, _attend)
