"""Attention over a packed sequence, in which each span of tokens continues its own past."""

from typing import Any, NamedTuple

import torch
import transformers
from torch.nn.functional import pad, scaled_dot_product_attention

PACKED = "sma_packed"
ROOM = 128  # tokens by which a past grows, so that most steps copy nothing
CHUNK = 96  # queries at a time, so that little is spent on keys that the mask hides
# The CPU kernel rounds the keys after its last whole vector differently. Ending on a whole vector, wherever
# the prompt goes on, gives the very bits that reading the prompt in one piece would.
VECTOR = 16

Past = dict[int, torch.Tensor]  # by layer: (key or value, head, token, channel)


class Span(NamedTuple):
    """`size` tokens that follow the first `start` in `past`."""

    past: Past
    start: int
    size: int

    def write(self, layer: int, new: torch.Tensor) -> torch.Tensor:
        """Stores the span's keys and values, and returns them after the earlier ones.

        A past's first span gets no spare room. So shallow copies can share it: each moves out before it writes.
        """
        end = self.start + self.size
        if not self.start:
            self.past[layer] = new.clone()
        elif end > self.past[layer].shape[2]:
            self.past[layer] = torch.cat([self.past[layer][:, :, : self.start], pad(new, (0, 0, 0, ROOM))], 2)
        else:
            self.past[layer][:, :, self.start : end] = new
        return self.past[layer][:, :, :end]


def _attend(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None,
    *,
    scaling: float,
    spans: list[Span],
    **_: object,
) -> tuple[torch.Tensor, None]:
    sizes = [span.size for span in spans]
    # The heads that share a key head become further rows of its queries, which is several times faster.
    grouped = query[0].unflatten(0, (key.shape[1], -1)).transpose(1, 2).flatten(1, 2)[None]
    group = query.shape[1] // key.shape[1]
    outputs = []
    pieces = grouped.split([size * group for size in sizes], 2), torch.cat([key, value]).split(sizes, 2)
    for span, queries, new in zip(spans, *pieces, strict=True):
        known = span.write(module.layer_idx, new)
        if span.size == 1:
            outputs.append(scaled_dot_product_attention(queries, known[:1], known[1:], scale=scaling))
            continue
        if not span.start:
            known = pad(known, (0, 0, 0, -span.size % VECTOR))
        places = torch.arange(known.shape[2], device=query.device)
        rows = places[span.start : span.start + span.size].repeat_interleave(group)[:, None]
        for first in range(0, span.size, CHUNK):
            chunk, end = slice(first * group, (first + CHUNK) * group), span.start + first + CHUNK
            end += -end % VECTOR
            keys, values = known[:, :, :end].split(1)
            mask = places[:end] <= rows[chunk]
            outputs.append(scaled_dot_product_attention(queries[:, :, chunk], keys, values, mask, scale=scaling))
    return torch.cat(outputs, 2).unflatten(2, (-1, group)).transpose(1, 2).flatten(2, 3), None


transformers.AttentionInterface.register(PACKED, _attend)
