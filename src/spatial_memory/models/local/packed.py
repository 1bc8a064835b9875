"""The fast engine: the new tokens of every call run end to end as one sequence, with no padding.

Each call attends to its own keys and values, which start from those of a cached prefix. So calls join and leave
between any two steps, and what one computes does not depend on the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from cachetools import LRUCache

from spatial_memory.models.local.attention import PACKED, Past
from spatial_memory.models.local.draft import Draft
from spatial_memory.models.local.engine import Engine
from spatial_memory.models.local.linear import prepack
from spatial_memory.models.local.model import Call
from spatial_memory.models.local.vision import remember, size_of
from spatial_memory.values import Request

# Families whose decoder mixes tokens by plain causal attention alone.
FAMILIES = {"idefics3", "smolvlm", "llava", "internvl", "qwen2_vl", "qwen2_5_vl", "qwen3_vl"}
DECODERS = {"llama", "mistral", "qwen2", "qwen3", "qwen2_vl_text", "qwen2_5_vl_text", "qwen3_vl_text"}
CACHE_BYTES = 2 << 30
STEP_TOKENS = 768  # a step takes in no further prompt once it has this many tokens


def can_pack(model: Any) -> bool:
    decoder = model.config.get_text_config()
    return (
        model.config.model_type in FAMILIES
        and decoder.model_type in DECODERS
        and not getattr(decoder, "sliding_window", None)
        and decoder.rope_parameters.get("rope_type") != "longrope"  # which depends on the longest call in the batch
    )


@dataclass(frozen=True)
class Prefix:
    """The start of a prompt that others are likely to share: up to its last image, or else its system turn."""

    tokens: list[int]
    past: Past
    shift: int = 0  # position less index, for the tokens after it: in M-RoPE an image takes fewer positions than tokens
    frame: tuple[int, int] | None = None


class PackedDraft(Draft):
    past: Past
    shift: int

    @property
    def unread(self) -> list[int]:
        return self.tokens[-1:] or self.prompt[self.past.length :]


class PackedEngine(Engine):
    def __init__(self, model: Any, processor: Any) -> None:
        super().__init__(model, processor)
        self._decoder = model.get_decoder()
        self._decoder.config._attn_implementation = PACKED
        self._prefixes = LRUCache(CACHE_BYTES, getsizeof=lambda prefix: size_of(list(prefix.past.layers.values())))
        self.caches.append(self._prefixes)
        prepack(model)

    @torch.inference_mode()
    def start(self, call: Call) -> Draft:
        request = call.request
        prompt = self.chat.render(request)
        tokens = self.chat.tokens(prompt)
        self.chat.check_fits(len(tokens))
        cut = self._prefix_length(request, tokens)
        key = tuple(tokens[:cut]), tuple(image.digest for image in request.images)
        if not (prefix := self._prefixes.get(key)):
            prefix = (
                self._read_images(request, prompt, len(tokens) - cut) if request.images else self._read(tokens[:cut])
            )
            remember(self._prefixes, key, prefix)
        draft = PackedDraft(call, self.chat, prefix.tokens + tokens[cut:], prefix.frame)
        draft.past, draft.shift = prefix.past.fork(), prefix.shift
        return draft

    @torch.inference_mode()
    def step(self, drafts: Sequence[PackedDraft]) -> None:
        batch: list[PackedDraft] = []
        tokens: list[int] = []
        positions: list[int] = []
        lasts: list[int] = []
        for draft in drafts:
            if draft.tokens or len(tokens) < STEP_TOKENS:
                batch.append(draft)
                tokens += draft.unread
                first = draft.past.length + draft.shift
                positions += range(first, first + len(draft.unread))
                lasts.append(len(tokens) - 1)
        hidden = self._decode(tokens, positions, [(draft.past, len(draft.unread)) for draft in batch])
        for draft, logits in zip(batch, self.model.lm_head(hidden[lasts]).float().cpu(), strict=True):
            draft.extend(logits)

    def _prefix_length(self, request: Request, tokens: list[int]) -> int:
        """It depends on the request alone, so a reply is the same whether or not its prefix was cached."""
        if request.images:
            placeholder = self.chat.tokenizer.convert_tokens_to_ids(str(self.chat.processor.image_token))
            return len(tokens) - tokens[::-1].index(placeholder)
        if not request.system:
            return 0
        blank = self.chat.tokens(self.chat.render(replace(request, parts=("",))))
        return next(i for i, token in enumerate(tokens) if i == len(tokens) - 1 or [token] != blank[i : i + 1])

    def _read(self, tokens: list[int]) -> Prefix:
        past = Past()
        if tokens:
            self._decode(tokens, range(len(tokens)), [(past, len(tokens))])
        return Prefix(tokens, past)

    def _read_images(self, request: Request, prompt: str, tokens_after: int) -> Prefix:
        """Through the whole model, which knows how its family lays images out."""
        inputs = self.chat.inputs([prompt], [request.images])
        self.chat.check_fits(inputs["input_ids"].shape[1])
        for name in {"input_ids", "attention_mask", "mm_token_type_ids"} & set(inputs):
            inputs[name] = inputs[name][:, :-tokens_after]
        tokens, past, base = inputs["input_ids"][0].tolist(), Past(), self.model.base_model
        with self.vision.showing(request.images):
            base(**inputs.to(self.model.device), use_cache=False, spans=[(past, len(tokens))])
        past.length = len(tokens)
        return Prefix(tokens, past, int(getattr(base, "rope_deltas", 0)), self.chat.frame(inputs))

    def _decode(self, tokens: list[int], positions: Sequence[int], spans: list[tuple[Past, int]]) -> torch.Tensor:
        ids, position_ids = torch.tensor([[tokens], [list(positions)]], device=self.model.device)
        output = self._decoder(input_ids=ids, position_ids=position_ids, use_cache=False, spans=spans)
        for past, count in spans:
            past.length += count
        return output.last_hidden_state[0]
