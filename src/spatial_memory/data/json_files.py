"""Rows from JSON and JSON Lines."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from spatial_memory.data.pictures import is_picture
from spatial_memory.data.rows import MAX_ROW_BYTES, ROW_TOO_LARGE, Row, column_name, row_of
from spatial_memory.data.text_files import open_text, read_lines
from spatial_memory.values.errors import InputError

MAX_NESTING = 32


def json_lines_rows(file: Path) -> Iterator[Row]:
    for number, line in enumerate(read_lines(file), 1):
        if line.isspace():
            continue
        try:
            yield row_of(file, f"line {number}", json.loads(line.lstrip("\ufeff")))
        except (ValueError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else "a value is too large or too deep"
            yield Row(file, f"line {number}", {}, f"not JSON ({cause}); each line must hold one whole object")


def json_rows(file: Path) -> Iterator[Row]:
    """The objects of a list, which may stand under a key; or an object of rows, or rows one after another."""
    import ijson

    number = 0
    with open_text(file) as text:
        source = _Metered(text)
        try:
            for record in _records(ijson.basic_parse(source, 4 * 2**20, use_float=True, multiple_values=True)):
                number, source.since_row = number + 1, 0
                yield row_of(file, f"row {number}", record)
        except ijson.JSONError as error:
            cause = str(error).partition("\n")[0][:200]
            raise InputError(f"{file}, row {number + 1} is not valid JSON: {cause}") from error
        except InputError as error:
            raise InputError(f"{file}, row {number + 1} {error}") from error


class _Metered:
    """Feeds the parser, and stops it before an oversized row fills the memory."""

    def __init__(self, text: TextIO) -> None:
        self._text = text
        self.since_row = 0

    def read(self, size: int) -> bytes:
        if self.since_row > MAX_ROW_BYTES:
            raise InputError(ROW_TOO_LARGE)
        self.since_row += size
        return self._text.read(size).encode()


def _records(events: Iterator[tuple[str, Any]]) -> Iterator[object]:
    """Builds values from a parser's events, but hands over each row instead of keeping it in its parent."""
    parents: list[Any] = []
    keys: list[str] = []
    for event, value in events:
        if event == "map_key":
            keys[-1] = value
        elif event in ("start_map", "start_array"):
            if len(parents) == MAX_NESTING:
                raise InputError(f"is nested over the limit of {MAX_NESTING} levels")
            parents.append({} if event == "start_map" else [])
            keys.append("")
        else:
            if event in ("end_map", "end_array"):
                value = parents.pop()
                keys.pop()
            if _is_row(value, parents):
                yield _image_above(parents, keys) | value if isinstance(value, dict) else value
            elif parents and isinstance(parents[-1], dict):
                parents[-1][keys[-1]] = value
            elif parents:
                parents[-1].append(value)


def _image_above(parents: list[Any], keys: list[str]) -> dict[str, Any]:
    """Rows may stand under their image's name, or after an `image` that they share."""
    if not (parents and isinstance(parents[0], dict)):
        return {}
    image = keys[0] if is_picture(keys[0]) else parents[0].get("image")
    return {"image_path": image} if image else {}  # the last of the image columns, so a row's own comes first


def _is_row(value: object, parents: list[Any]) -> bool:
    if len(parents) == 1 and isinstance(parents[0], list):
        return value is not None
    if not isinstance(value, dict) or len(parents) > 2 or not _has_question(value):
        return False
    return not parents or (isinstance(parents[0], dict) and not _has_question(parents[0]))


def _has_question(record: dict[str, Any]) -> bool:
    return any(column_name(name) in ("question", "answer") for name in record)
