"""Rows from CSV and TSV, as spreadsheets save them."""

import csv
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from spatial_memory.data.rows import MAX_ROW_BYTES, Row, column_name, missing_column
from spatial_memory.data.text_files import read_lines
from spatial_memory.values.errors import InputError

_SEPARATORS = "\t,;|"
_MAX_TITLE_LINES = 50


def sheet_rows(file: Path) -> Iterator[Row]:
    csv.field_size_limit(max(MAX_ROW_BYTES, csv.field_size_limit()))
    lines = read_lines(file)
    title_lines, header, separator = _find_header(file, lines)
    records = csv.reader(chain([header], lines), delimiter=separator, skipinitialspace=True, strict=True)
    line = title_lines + 1
    try:
        names = [column_name(cell) for cell in next(records)]
        if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
            raise InputError(f"{file}, line {line}: two columns are named {repeated[0]!r}")
        line = title_lines + records.line_num + 1
        for record in records:
            cells = dict(zip(names, chain(record, [""] * len(names)), strict=False))
            if any(map(str.strip, record[len(names) :])):
                fault = f"there are more cells than columns; put quotes around a cell that holds {separator!r}"
                yield Row(file, f"line {line}", {}, fault)
            elif any(map(str.strip, record)) and cells["question"].strip().lower() != "question":  # a repeated header
                yield Row(file, f"line {line}", cells)
            line = title_lines + records.line_num + 1
    except csv.Error as error:
        raise InputError(f"{file}, line {line}: a quote is unclosed or out of place ({error})") from error


def _find_header(file: Path, lines: Iterator[str]) -> tuple[int, str, str]:
    """The header is the first line with a `question` column, and it shows the separator."""
    widest: list[str] = []
    for skipped, line in enumerate(islice(lines, _MAX_TITLE_LINES)):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[:65536]], delimiter=separator, skipinitialspace=True))
            names = [name for cell in cells if (name := column_name(cell))]
            if "question" in names and len(names) > 1:
                return skipped, line, separator
            widest = max(widest, names, key=len)
    raise InputError(f"{file}: {missing_column(['question'], widest)}")
