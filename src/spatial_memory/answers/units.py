"""Units of length, area, volume, angle and time."""

import math
import re

from spatial_memory.answers.numerals import NUMERAL, value_of
from spatial_memory.answers.wording import plain

# By symbol: the size in metres, and the other spellings.
_LENGTHS = {
    "mm": (0.001, "millimeter millimeters millimetre millimetres 毫米"),
    "cm": (0.01, "cms centimeter centimeters centimetre centimetres 厘米"),
    "dm": (0.1, "decimeter decimeters decimetre decimetres"),
    "m": (1.0, "meter meters metre metres 米"),
    "km": (1000.0, "kilometer kilometers kilometre kilometres"),
    "in": (0.0254, "inch inches"),
    "ft": (0.3048, "foot feet"),
    "yd": (0.9144, "yard yards"),
    "mi": (1609.344, "mile miles"),
}
_POWERS = {
    "": ("length", 1, ["{}"]),
    "²": ("area", 2, ["{}²", "{}2", "{}^2", "{}^{{2}}", "square {}", "sq {}", "sq. {}", "{} squared"]),
    "³": ("volume", 3, ["{}³", "{}3", "{}^3", "{}^{{3}}", "cubic {}", "{} cubed"]),
}
_OTHERS = {
    "l": ("volume", 1e-3, "liter liters litre litres"),
    "ml": ("volume", 1e-6, "milliliter milliliters millilitre millilitres"),
    "deg": ("angle", 1.0, r"° degree degrees ^\circ ^{\circ} 度"),
    "rad": ("angle", 180 / math.pi, "radian radians"),
    "s": ("time", 1.0, "sec second seconds"),
    "min": ("time", 60.0, "minute minutes"),
    "h": ("time", 3600.0, "hour hours"),
    "%": ("share", 1.0, "percent"),
    "px": ("pixels", 1.0, "pixel pixels"),
}
# By spelling: the symbol, what it measures, and its size.
_UNITS = {
    form.format(name): (symbol + mark, dimension, size**power)
    for symbol, (size, spellings) in _LENGTHS.items()
    for mark, (dimension, power, forms) in _POWERS.items()
    for name in (symbol, *spellings.split())
    for form in forms
} | {
    name: (symbol, dimension, size)
    for symbol, (dimension, size, spellings) in _OTHERS.items()
    for name in (symbol, *spellings.split())
}
_UNIT = re.compile(
    r"[ -]?(?!in [a-z\d])((?:(?:square|sq\.?|cubic) )?[a-z]{1,12}(?:[²³23](?!\d)|\^[23]|\^\{[23]\}| squared| cubed)?"
    r"(?![a-z/])|[°%度]|[毫厘]?米|\^\\circ|\^\{\\circ\})",
    re.IGNORECASE,
)
_MARKS = {"'": "ft", '"': "in"}
_FEET_AND_INCHES = re.compile(
    r" ?(?:'|ft\.?|feet|foot),? ?(?:and )?(\d{1,2}(?:\.\d{1,4})?) ?(?:\"|''|inch(?:es)?|in\b)"
)
_METRES_AND_CENTIMETRES = re.compile(r" ?(?:m|meters?|metres?) (?:and )?(\d{1,2}) ?(?:cm|centimet(?:er|re)s?)\b")
_ASKS = re.compile(r"\b(?:in|how many)(?= (?!second\b))|(?<= )\((?=[^()]{1,20}\))", re.IGNORECASE)


def convert(value: float, from_unit: str, to_unit: str) -> float | None:
    """None where a unit is unknown, or the two measure different things."""
    source, target = from_unit.strip().lower(), to_unit.strip().lower()
    if source == target:
        return value
    if source not in _UNITS or target not in _UNITS or _UNITS[source][1] != _UNITS[target][1]:
        return None
    factor = _UNITS[source][2] / _UNITS[target][2]
    return value if factor == 1 else float(f"{value * factor:.14g}")


def is_unit(name: str) -> bool:
    return name.strip().lower() in _UNITS


def read_quantity(text: str) -> tuple[float, str | None] | None:
    """The value and the unit's symbol of a text that is one quantity and nothing else, such as "1.5 m"."""
    text = plain(text)
    numeral = NUMERAL.match(text)
    if numeral is None or ":" in text or (value := value_of(numeral)) is None:
        return None
    value, unit, end = with_unit(value, text, numeral.end())
    return (value, unit) if end == len(text) else None


def with_unit(value: float, text: str, start: int) -> tuple[float, str | None, int]:
    """The quantity that a value makes with the unit written at `start`, and where it ends."""
    if inches := _FEET_AND_INCHES.match(text, start):
        return value * 12 + float(inches[1]), "in", inches.end()
    if centimetres := _METRES_AND_CENTIMETRES.match(text, start):
        return value * 100 + float(centimetres[1]), "cm", centimetres.end()
    mark = text[start : start + 1]
    if mark in _MARKS and text.count(mark) == 1:  # with a second one, they are quotation marks
        return value, _MARKS[mark], start + 1
    if (unit := _UNIT.match(text, start)) and (known := _UNITS.get(unit[1].lower())):
        return value, known[0], unit.end()
    return value, None, start


def unit_asked(question: str) -> str | None:
    """The unit that a question asks for in words, as in "how far, in metres?"."""
    units = [with_unit(0, question, cue.end())[1] for cue in _ASKS.finditer(question)]
    return next(filter(None, reversed(units)), None)
