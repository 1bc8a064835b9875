"""A user's own function as a model or an embedder."""

import asyncio
import contextvars
import functools
import inspect
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from spatial_memory.models.base import Embedder, Matrix, Model
from spatial_memory.models.chat_request import MAX_TOKENS
from spatial_memory.values import CallFailed, InputError, Reply, Request, RunStopped
from spatial_memory.values.thinking import split_thinking


def as_model(model: Model | Callable[..., Any]) -> Model:
    if isinstance(model, Model):
        return model
    if not callable(model):
        raise InputError(
            f"A {type(model).__name__} is no model. Pass PROVIDER/NAME, a function of a Request, or an object with "
            "name, logprobs, max_tokens, concurrency, complete and close."
        )
    return FunctionModel(model)


def as_embedder(embedder: Embedder | Callable[..., Any]) -> Embedder:
    if isinstance(embedder, Embedder):
        return embedder
    if not callable(embedder):
        raise InputError(
            f"A {type(embedder).__name__} is no embedder. Pass PROVIDER/NAME, a function of a list of texts, or an "
            "object with name and embed."
        )
    return FunctionEmbedder(embedder)


class FunctionModel:
    def __init__(self, function: Callable[[Request], Any]) -> None:
        self.name = _name(function)
        self.logprobs = bool(getattr(function, "logprobs", False))
        self.max_tokens = MAX_TOKENS
        self._function = function
        self._is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)
        self.concurrency = 16 if self._is_async else 1  # a plain function may not be safe in several threads
        # The event loop's own pool has too few threads for a high concurrency. These start only as needed.
        self._threads = ThreadPoolExecutor(max_workers=1024)

    async def complete(self, request: Request) -> Reply:
        try:
            result = await self._call(request)
        except (CallFailed, RunStopped):
            raise
        except Exception as error:
            raise RunStopped(f"{self.name} raised {type(error).__name__}: {error}") from error
        if isinstance(result, Reply):
            return result
        if not isinstance(result, str):
            raise RunStopped(f"{self.name} returned a {type(result).__name__}, where text or a Reply is needed.")
        thinking, text = split_thinking(result)
        return Reply(text, thinking=thinking)

    async def close(self) -> None:
        pass

    async def _call(self, request: Request) -> object:
        if self._is_async:
            return await self._function(request)
        call = functools.partial(contextvars.copy_context().run, self._call_plain, request)
        result = await asyncio.get_running_loop().run_in_executor(self._threads, call)
        return await result if inspect.isawaitable(result) else result

    def _call_plain(self, request: Request) -> object:
        try:
            return self._function(request)
        except StopIteration as error:  # a future cannot carry it, and would never finish
            raise RunStopped(f"{self.name} raised StopIteration.") from error


class FunctionEmbedder:
    def __init__(self, function: Callable[[list[str]], Any]) -> None:
        self.name = _name(function)
        self._function = function

    def embed(self, texts: Sequence[str]) -> Matrix:
        rows = np.asarray(self._function(list(texts)), dtype=np.float32)
        if texts and (rows.ndim != 2 or len(rows) != len(texts) or not np.isfinite(rows).all()):
            raise InputError(
                f"{self.name} must give a vector of finite numbers for each of {len(texts)} texts. "
                f"It gave an array of shape {rows.shape}."
            )
        return rows


def _name(function: Callable[..., Any]) -> str:
    if isinstance(function, functools.partial):
        return _name(function.func)
    return f"python/{getattr(function, '__qualname__', type(function).__qualname__)}"
