"""A row of a data file, and what is wrong with the rows that can't be used."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from spatial_memory.values.errors import InputError

MAX_ROW_BYTES = 128 * 2**20
ROW_TOO_LARGE = f"is over the limit of {MAX_ROW_BYTES >> 20} MB for a row"

_FAULTS_SHOWN = 10

Cells = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Row:
    file: Path
    place: str  # where an editor shows it: "line 7"
    cells: Cells  # by `column_name`
    fault: str = ""  # why it could not be read


@lru_cache(maxsize=1024)
def column_name(header: str) -> str:
    return re.sub(r"[\s-]+", "_", header.strip("\ufeff\u200b").strip().lower())


def row_of(file: Path, place: str, record: object) -> Row:
    if not isinstance(record, dict):
        return Row(file, place, {}, "a row must be an object with named columns")
    return Row(file, place, {column_name(name): value for name, value in record.items()})


def missing_column(expected: Iterable[str], found: Iterable[str]) -> str:
    names = ", ".join(repr(name[:40]) for name in list(found)[:20] if name) or "none"
    return f"there is no {' or '.join(map(repr, expected))} column; the columns found are {names}"


class Faults:
    """Gathers bad rows, so that one try reports them all."""

    def __init__(self) -> None:
        self._places: dict[str, list[str]] = {}  # by cause

    def add(self, place: str, cause: object) -> None:
        self._places.setdefault(str(cause), []).append(place)

    def report(self) -> None:
        lines = [
            f"{places[0]}{f' (and {len(places) - 1} more)' if len(places) > 1 else ''}: {cause}"
            for cause, places in self._places.items()
        ]
        if len(lines) > 1:
            unlisted = [f"and {len(lines) - _FAULTS_SHOWN} more"] if len(lines) > _FAULTS_SHOWN else []
            lines = [f"The data has {len(lines)} faults:", *lines[:_FAULTS_SHOWN], *unlisted]
        if lines:
            raise InputError("\n  ".join(map(_printable, lines)))


def _printable(text: str) -> str:
    """A file's text must not steer the terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text[:1000])
