"""How the servers that speak OpenAI's protocol differ."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


def _template_switch(on: bool) -> dict[str, Any]:
    return {"chat_template_kwargs": {"enable_thinking": on}}


def _reasoning_effort(on: bool) -> dict[str, Any]:
    return {"reasoning_effort": "medium" if on else "none"}


def _reasoning_object(on: bool) -> dict[str, Any]:
    return {"reasoning": {"enabled": on}}


@dataclass(frozen=True)
class Provider:
    name: str
    default_url: str
    concurrency: int
    self_hosted: bool = True
    other_key_variables: tuple[str, ...] = ()
    cap_field: str = "max_tokens"
    repetition_field: str | None = None
    thinking_fields: Callable[[bool], dict[str, Any]] = _reasoning_effort
    logprobs: bool = True
    embedding_batch: int = 64
    qwen_patches: int = 1280  # the largest image, in 28-pixel squares, that reaches Qwen2.5-VL as it was sent
    cuts_prompts: bool = False  # drops what does not fit the context, and still answers

    @property
    def url_variable(self) -> str:
        return f"{self.name.upper()}_BASE_URL"

    @property
    def key_variables(self) -> tuple[str, ...]:
        return f"{self.name.upper()}_API_KEY", *self.other_key_variables


PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider(
            "vllm",
            "http://localhost:8000/v1",
            concurrency=64,
            repetition_field="repetition_penalty",
            thinking_fields=_template_switch,
            embedding_batch=1024,
            qwen_patches=16384,
        ),
        Provider(
            "sglang",
            "http://localhost:30000/v1",
            concurrency=64,
            repetition_field="repetition_penalty",
            thinking_fields=_template_switch,
            embedding_batch=256,
            qwen_patches=16384,
        ),
        Provider(
            "llamacpp",
            "http://localhost:8080/v1",
            concurrency=4,
            other_key_variables=("LLAMA_API_KEY",),
            repetition_field="repeat_penalty",
            thinking_fields=_template_switch,
        ),
        Provider("ollama", "http://localhost:11434/v1", concurrency=2, cuts_prompts=True),
        Provider(
            "openai",
            "https://api.openai.com/v1",
            concurrency=16,
            self_hosted=False,
            cap_field="max_completion_tokens",
            embedding_batch=2048,
        ),
        Provider(
            "gemini",
            "https://generativelanguage.googleapis.com/v1beta/openai",
            concurrency=8,
            self_hosted=False,
            other_key_variables=("GOOGLE_API_KEY",),
            logprobs=False,
            embedding_batch=100,
        ),
        Provider(
            "openrouter",
            "https://openrouter.ai/api/v1",
            concurrency=16,
            self_hosted=False,
            repetition_field="repetition_penalty",
            thinking_fields=_reasoning_object,
            logprobs=False,  # they would come and go with the provider that each call is routed to
        ),
    )
}
