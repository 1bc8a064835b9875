"""A Request as the body of a chat completion."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import PIL.Image

from spatial_memory.models.providers import Provider
from spatial_memory.values import Image, Request, Sampling

MAX_TOKENS = 4096
MAX_TOKENS_WHEN_THINKING = 32768

POINTS_IN_PIXELS = re.compile(r"qwen-?2[._-]?5[_-]?vl", re.IGNORECASE)
_PATCH = 28
_FEWEST_PATCHES = 16

# The fields that a call can do without, and how a server's refusal names each.
_OPTIONAL = {
    "response_format": r"response.format|schema|grammar|structured output|json mode",
    "logprobs": r"log.?prob",
    "temperature": r"temperature",
    "top_p": r"top_p",
    "repetition_penalty": r"repetition_penalty",
    "repeat_penalty": r"repeat_penalty",
    "presence_penalty": r"presence_penalty|\bpenalty",
    "chat_template_kwargs": r"chat_template",
    "reasoning_effort": r"reasoning|thinking",
    "reasoning": r"reasoning|thinking",
}


def chat_body(provider: Provider, model: str, request: Request, max_tokens: int) -> dict[str, Any]:
    """For `Client.post`. Its messages are a function, which reads and encodes the images."""
    sampling = request.sampling
    body = {
        "model": model,
        "messages": lambda: _messages(request),
        provider.cap_field: sampling.max_tokens or (MAX_TOKENS_WHEN_THINKING if sampling.thinking else max_tokens),
        **_sampling_fields(provider, sampling),
    }
    if request.schema:
        strict = request.schema.get("additionalProperties") is False
        schema = {"name": "reply", "schema": dict(request.schema), "strict": strict}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    if request.logprobs and provider.logprobs:
        body |= {"logprobs": True, "top_logprobs": 20}
    return body


def refused_field(body: Mapping[str, Any], refusal: str) -> str | None:
    """The optional field that the refusal names first, for some servers go on to quote the whole request."""
    named = {field: re.search(_OPTIONAL[field], refusal, re.IGNORECASE) for field in body if field in _OPTIONAL}
    places = {field: match.start() for field, match in named.items() if match}
    return min(places, key=places.__getitem__, default=None)


def without(body: Mapping[str, Any], fields: set[str]) -> dict[str, Any]:
    fields = fields | {"top_logprobs"} if "logprobs" in fields else fields
    return {field: value for field, value in body.items() if field not in fields}


def well_formed(text: str) -> str:
    """Half an emoji can come out of a JSON file, but cannot be sent as UTF-8."""
    return text.encode(errors="replace").decode()


def on_patch_grid(request: Request, most_patches: int) -> tuple[Request, tuple[int, int]]:
    """Qwen2.5-VL points in pixels of the image as it sees it. Resizing here makes that frame known."""

    def resized(image: Image) -> Image:
        size = grid_size(image.size, most_patches)
        if size == image.size:
            return image
        return image.edited(f"resized to {size}", lambda pixels: pixels.resize(size, PIL.Image.Resampling.BICUBIC))

    parts = tuple(part if isinstance(part, str) else resized(part) for part in request.parts)
    return replace(request, parts=parts), grid_size(request.images[0].size, most_patches)


def grid_size(size: tuple[int, int], most_patches: int) -> tuple[int, int]:
    """The nearest size in whole patches that a server has no cause to change."""
    width, height = (side / _PATCH for side in size)
    columns, rows = max(1, round(width)), max(1, round(height))
    if columns * rows > most_patches:
        scale = math.sqrt(most_patches / (width * height))
        columns, rows = (min(most_patches, max(1, int(side * scale))) for side in (width, height))
    elif columns * rows < _FEWEST_PATCHES:
        scale = math.sqrt(_FEWEST_PATCHES / (width * height))
        columns, rows = math.ceil(width * scale), math.ceil(height * scale)
    return columns * _PATCH, rows * _PATCH


def _messages(request: Request) -> list[dict[str, Any]]:
    content = [_part(part) for part in request.parts if part] if request.images else well_formed(request.text)
    system = [{"role": "system", "content": well_formed(request.system)}] if request.system else []
    return [*system, {"role": "user", "content": content}]


def _part(part: str | Image) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": well_formed(part)}
    return {"type": "image_url", "image_url": {"url": part.data_url()}}


def _sampling_fields(provider: Provider, sampling: Sampling) -> dict[str, Any]:
    fields: dict[str, Any] = {"temperature": sampling.temperature}
    for field, value, neutral in (
        ("top_p", sampling.top_p, 1),
        ("presence_penalty", sampling.presence_penalty, 0),
        (provider.repetition_field, sampling.repetition_penalty, 1),
    ):
        # Self-hosted servers fill a gap with a default of their own. Hosted models may refuse even a neutral value.
        if field and (provider.self_hosted or value != neutral):
            fields[field] = value
    return fields if sampling.thinking is None else fields | provider.thinking_fields(sampling.thinking)
