"""Models and embedders by name. Opening one loads no weights and calls no server."""

from __future__ import annotations

from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from spatial_memory.models.providers import PROVIDERS
from spatial_memory.values import InputError

if TYPE_CHECKING:
    from spatial_memory.models.base import Embedder, Model

__all__ = ["DEFAULT_EMBEDDER", "open_embedder", "open_model", "provider_of"]

DEFAULT_EMBEDDER = "onnx/Xenova/all-MiniLM-L6-v2"


def provider_of(name: str) -> str:
    return name.partition("/")[0].lower()


def open_model(
    model: str | Model | Callable[..., Any], *, base_url: str | None = None, timeout: float | None = None
) -> Model:
    """From PROVIDER/NAME, or from a function, plain or async, that turns a Request into text or a Reply."""
    if timeout is not None and not timeout > 0:
        raise InputError(f"The time-out must be more than 0 seconds, not {timeout}.")
    if not isinstance(model, str):
        from spatial_memory.models.functions import as_model

        return as_model(model)
    provider, name = _split(model, "hf", "vllm/Qwen/Qwen3.5-9B", base_url)
    if provider == "hf":
        return _open_local(name)
    from spatial_memory.models.chat import ChatModel

    return ChatModel(PROVIDERS[provider], name, base_url, timeout)


def open_embedder(embedder: str | Embedder | Callable[..., Any], *, base_url: str | None = None) -> Embedder:
    """From PROVIDER/NAME, or from a function that turns a list of texts into a vector for each."""
    if not isinstance(embedder, str):
        from spatial_memory.models.functions import as_embedder

        return as_embedder(embedder)
    provider, name = _split(embedder, "onnx", DEFAULT_EMBEDDER, base_url)
    if provider == "onnx":
        from spatial_memory.models.onnx_embedder import OnnxEmbedder

        return OnnxEmbedder(name)
    from spatial_memory.models.served_embedder import ServedEmbedder

    return ServedEmbedder(PROVIDERS[provider], name, base_url)


def _split(text: str, in_process: str, example: str, base_url: str | None) -> tuple[str, str]:
    provider, name = provider_of(text), text.partition("/")[2]
    if provider == "python":
        raise InputError(f"{text} is a Python function, which cannot be opened by name. Pass the function itself.")
    if provider not in (*PROVIDERS, in_process) or not name.strip():
        raise InputError(
            f"{text!r} is not PROVIDER/NAME, such as {example}. "
            f"The providers are {', '.join(PROVIDERS)} and {in_process}."
        )
    if provider == in_process and base_url:
        raise InputError(
            f"{text} runs in this process and takes no URL. For a server, name it vllm/{name} or the like."
        )
    return provider, name


def _open_local(name: str) -> Model:
    if missing := [package for package in ("torch", "torchvision", "transformers") if find_spec(package) is None]:
        raise InputError(
            f"hf/{name} runs in this process and needs {', '.join(missing)}. "
            "In a clone of spatial-memory-agent, run: pip install '.[local]'"
        )
    from spatial_memory.models.local import LocalModel

    return LocalModel(name)
