"""How each family of models writes a point. The numbers alone do not tell."""

import re
from typing import Literal

Convention = Literal["xy_unit", "xy_100", "xy_1000", "yx_1000", "xy_pixel"]

_FAMILIES: tuple[tuple[str, Convention], ...] = (
    (r"qwen[-_]?2[._-]5[-_]?(?:vl|omni)|qwen25[-_]?vl", "xy_pixel"),
    (r"qwen[-_]?(?:2[-_]?vl|[3-9])|internvl|molmo[-_]?2(?!\d*b)", "xy_1000"),
    (r"molmo", "xy_100"),
    (r"gemini(?!/)", "yx_1000"),
)


def convention_for(model_name: str) -> Convention:
    name = model_name.lower()
    return next((convention for family, convention in _FAMILIES if re.search(family, name)), "xy_unit")
