"""A user's own way to score a reply."""

import importlib
import inspect
import runpy
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import SupportsFloat, cast

from spatial_memory.values import InputError, Problem, RunStopped

Verifier = Callable[[Problem, str], float | Awaitable[float]]


async def verify(verifier: Verifier, problem: Problem, reply: str) -> float:
    """The verifier's reward, checked to lie from 0 to 1."""
    try:
        result = verifier(problem, reply)
        reward = await result if inspect.isawaitable(result) else result
        if isinstance(reward, SupportsFloat) and 0 <= float(reward) <= 1:
            return float(reward)
    except RunStopped:
        raise
    except Exception as error:
        raise InputError(f"The verifier failed on row {problem.id}: {type(error).__name__}: {error}") from error
    raise InputError(f"The verifier gave {reward!r:.80} for row {problem.id}. A reward is a number from 0 to 1.")


def load_verifier(name: str) -> Verifier:
    """From "module:function" or "file.py:function"."""
    place, _, function = name.rpartition(":")
    if not place or not function.isidentifier():
        raise InputError(f"A verifier is named as module:function or file.py:function, not {name!r}.")
    is_file = place.endswith(".py")
    path = Path(place).expanduser()
    # As `python` would: a script imports its neighbours, and a module may lie in the working folder.
    sys.path.append(str(path.resolve().parent if is_file else Path.cwd()))
    try:
        names = runpy.run_path(str(path)) if is_file else vars(importlib.import_module(place))
    except Exception as error:
        raise InputError(f"Cannot load the verifier from {place}: {type(error).__name__}: {error}") from error
    if not callable(names.get(function)):
        raise InputError(f"{place} has no function named {function}.")
    return cast(Verifier, names[function])
