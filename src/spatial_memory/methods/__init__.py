"""The methods, by name."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from spatial_memory.methods.base import Method
from spatial_memory.values import InputError
from spatial_memory.values.errors import explain

DEFAULT_METHOD = "lift"
# Each is imported on use, so that a command pays only for the method it runs.
METHODS = {
    "lift": ("lift", "Lift"),
    "sma": ("sma", "Sma"),
    "none": ("baselines", "NoMemory"),
    "rag": ("baselines", "Rag"),
    "memp": ("baselines", "MemP"),
    "memrl-r": ("baselines", "MemRlReward"),
    "memrl-gt": ("baselines", "MemRlGold"),
}


def method_class(name: str) -> type[Method]:
    if name not in METHODS:
        raise InputError(f"there is no method {name!r}; choose from {', '.join(METHODS)}")
    module, attribute = METHODS[name]
    found: type[Method] = getattr(import_module(f"{__name__}.{module}"), attribute)
    return found


def open_method(name: str, settings: Mapping[str, Any]) -> Method:
    method = method_class(name)
    try:
        return method(**settings)
    except ValidationError as error:
        raise InputError(f"{name}: {explain(error)}. Its settings are {', '.join(method.model_fields)}.") from None
