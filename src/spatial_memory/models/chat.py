"""A model behind any server that speaks OpenAI's chat protocol."""

import asyncio
import re
from collections import defaultdict
from dataclasses import replace
from typing import Any

from spatial_memory.models import chat_request
from spatial_memory.models.chat_reply import read_reply
from spatial_memory.models.client import Client
from spatial_memory.models.endpoint import Endpoint
from spatial_memory.models.failures import TOO_LONG
from spatial_memory.models.notices import Notices
from spatial_memory.models.overflow import check_prompt_was_read
from spatial_memory.models.providers import Provider
from spatial_memory.values import CallFailed, Reply, Request

_CAP_TOO_LARGE = re.compile(
    r"max_?\w*tokens.*(too large|at most|(less|greater) than|exceed|range)"
    r"|context length.*(requested|completion|output)|output tokens must be reduced",
    re.IGNORECASE,
)
_QUEUE_SECONDS = 600
_SLOWEST_TOKENS_A_SECOND = 10


class ChatModel:
    def __init__(self, provider: Provider, model: str, base_url: str | None, timeout: float | None) -> None:
        self.name = f"{provider.name}/{model}"
        self.logprobs = provider.logprobs
        self.max_tokens = chat_request.MAX_TOKENS
        self.concurrency = provider.concurrency
        self.endpoint = Endpoint(provider, base_url)
        self._provider, self._model, self._timeout = provider, model, timeout
        probe = {"model": model, "messages": [{"role": "user", "content": "Say OK."}], provider.cap_field: 16}
        self._client = Client(self.endpoint, "chat/completions", probe)
        self._notices = Notices()
        # By thinking mode, since a model may take a temperature only while it does not think.
        self._refused: defaultdict[bool | None, set[str]] = defaultdict(set)

    async def complete(self, request: Request) -> Reply:
        headers = self.endpoint.affinity_headers(request.images[0].digest) if request.images else {}
        sent, frame = request, None
        if request.images and chat_request.POINTS_IN_PIXELS.search(self._model):
            sent, frame = await asyncio.to_thread(chat_request.on_patch_grid, request, self._provider.qwen_patches)
        body = chat_request.chat_body(self._provider, self._model, sent, self.max_tokens)
        reply = await self._negotiate(body, headers, self._refused[request.sampling.thinking])
        check_prompt_was_read(self._provider, request, reply.prompt_tokens, self._notices)
        if request.logprobs and reply.text and not (reply.logprobs or reply.thinking):
            self.logprobs = False
        return replace(reply, frame=frame)

    async def close(self) -> None:
        await self._client.close()

    async def _negotiate(self, body: dict[str, Any], headers: dict[str, str], refused: set[str]) -> Reply:
        """Sends the body, then again without each field that the server turns down."""
        cap_field = self._provider.cap_field
        seconds = self._timeout or _QUEUE_SECONDS + body[cap_field] / _SLOWEST_TOKENS_A_SECOND
        dropped: dict[str, CallFailed] = {}
        while True:
            body = chat_request.without(body, refused | dropped.keys())
            try:
                reply = await self._client.post(body, read_reply, seconds, headers)
                break
            except CallFailed as refusal:
                field = self._to_drop(body, str(refusal))
                if field is None:
                    raise
                dropped[field] = refusal
        for field, reason in dropped.items():
            self._notices.warn(field, f"{self.name} is called without {field}. {reason}")
            # Whether a cap fits depends on the prompt, and a field that was not named may have been innocent.
            if chat_request.refused_field({field: None}, str(reason)):
                refused.add(field)
        return reply

    def _to_drop(self, body: dict[str, Any], refusal: str) -> str | None:
        if self._provider.cap_field in body and _CAP_TOO_LARGE.search(refusal):
            return self._provider.cap_field  # the server then uses what room it has, which is less than the cap
        if TOO_LONG.search(refusal):
            return None
        return chat_request.refused_field(body, refusal) or ("response_format" if "response_format" in body else None)
