"""Text in whatever encoding it was saved, in lines of a bounded length."""

from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from spatial_memory.data.rows import MAX_ROW_BYTES, ROW_TOO_LARGE
from spatial_memory.values.errors import InputError

_SAMPLE_BYTES = 4 * 2**20


def open_text(file: Path) -> TextIO:
    import chardet

    with file.open("rb") as raw:
        encoding = chardet.detect(raw.read(_SAMPLE_BYTES), max_bytes=_SAMPLE_BYTES)["encoding"]
    return file.open(encoding="utf-8" if encoding == "ascii" else encoding or "utf-8", newline="")


def read_lines(file: Path) -> Iterator[str]:
    with open_text(file) as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_ROW_BYTES + 1), ""), 1):
            if len(line) > MAX_ROW_BYTES:
                raise InputError(f"{file}, line {number} {ROW_TOO_LARGE}")
            yield line
