"""Numbers as they are written: in digits, as fractions, or in words."""

import math
import re

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen""".split()  # noqa: SIM905
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_WORDS = {word: value for value, word in enumerate(_SMALL)} | {word: 20 + 10 * at for at, word in enumerate(_TENS)}
_DIGIT = "|".join(_SMALL[:10])
_UNDER_100 = rf"(?:(?:{'|'.join(_TENS)})(?:[ -](?:{_DIGIT}))?|{'|'.join(_SMALL)})\b"
_DECIMAL = r"\d{1,30}(?:\.\d{1,30})?"

NUMERAL = re.compile(
    rf"""(?<![a-z\d_.^])(?:
        (?P<sign>-|minus\ |negative\ )?(?:
            (?:(?P<whole>\d{{1,9}})\ )?(?P<top>{_DECIMAL})(?:\ ?/\ ?|:)(?P<bottom>{_DECIMAL})
          | \\[dt]?frac\{{(?P<over>{_DECIMAL})\}}\{{(?P<under>{_DECIMAL})\}}
          | (?P<grouped>[1-9]\d{{0,2}}(?:[,\ ]\d{{3}}){{1,9}}(?:\.\d{{1,30}})?)
          | (?P<digits>\d{{1,30}}(?:\.\d{{1,30}}|,\d{{1,2}}(?![\d,]))?|\.\d{{1,30}})
            (?:(?:e|\ ?(?:x|×|\\times)\ ?10\^\{{?)(?P<exponent>[-+]?\d{{1,3}})\}}?)?
        )(?!\d|\.\d|-?d\b|st\b|nd\b|rd\b|th\b)
      | (?P<words>(?:(?:a|{_DIGIT})\ hundred\b(?:\ (?:and\ )?{_UNDER_100})?|{_UNDER_100}|a\ dozen\b))
        (?:\ point(?P<decimals>(?:\ (?:{_DIGIT})\b){{1,6}})|(?P<half>\ and\ a\ half))?
      | (?P<just_half>half\ an?\b)
    )""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)


def value_of(numeral: re.Match[str]) -> float | None:
    """None for what is no finite number, such as 1/0."""
    if numeral["just_half"]:
        return 0.5
    if numeral["words"]:
        decimals = "".join(str(_WORDS[word]) for word in (numeral["decimals"] or "").lower().split())
        return float(f"{_spelled(numeral['words'])}.{'5' if numeral['half'] else decimals}")
    if numeral["grouped"]:
        value = float(re.sub("[, ]", "", numeral["grouped"]))
    elif numeral["digits"]:
        value = float(f"{numeral['digits'].replace(',', '.')}e{numeral['exponent'] or 0}")
    elif divisor := float(numeral["bottom"] or numeral["under"]):
        value = float(numeral["whole"] or 0) + float(numeral["top"] or numeral["over"]) / divisor
    else:
        return None
    return (-value if numeral["sign"] else value) if math.isfinite(value) else None


def _spelled(text: str) -> int:
    total = 0
    for word in re.split("[ -]", text.lower()):
        factor = {"hundred": 100, "dozen": 12}.get(word)
        total = max(total, 1) * factor if factor else total + _WORDS.get(word, 0)
    return total
