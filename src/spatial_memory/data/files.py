"""Rows from a file of any supported format, one at a time, so that embedded images never pile up in memory."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

from spatial_memory.data.json_files import json_lines_rows, json_rows
from spatial_memory.data.rows import MAX_ROW_BYTES, ROW_TOO_LARGE, Row, row_of
from spatial_memory.data.sheets import sheet_rows
from spatial_memory.values.errors import InputError

_BATCH_BYTES = 8 * 2**20
_BATCH_ROWS = 64


def read_rows(file: Path) -> Iterator[Row]:
    reader = _READERS.get(file.suffix.lower())
    if not file.is_file():
        raise InputError(f"{file} is not a file" if file.exists() else f"{file} does not exist")
    if not reader:
        raise InputError(f"{file}: save the questions as one of {', '.join(_READERS)}")
    try:
        yield from reader(file)
    except UnicodeError as error:
        raise InputError(f"{file} is not readable text; save it as UTF-8 ({error})") from error
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error}") from error


def _parquet_rows(file: Path) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False) as table:
            groups = [table.metadata.row_group(index) for index in range(table.num_row_groups)]
            row_bytes = max((group.total_byte_size // group.num_rows for group in groups if group.num_rows), default=0)
            if row_bytes > MAX_ROW_BYTES:
                raise InputError(f"{file} has a row that {ROW_TOO_LARGE}")
            batch_rows, numbers = min(_BATCH_ROWS, 1 + _BATCH_BYTES // (1 + row_bytes)), count(1)
            for index in range(table.num_row_groups):
                for batch in table.iter_batches(batch_rows, [index], use_threads=False):
                    yield from (row_of(file, f"row {next(numbers)}", record) for record in batch.to_pylist())
                pyarrow.default_memory_pool().release_unused()  # or it keeps the pages of several groups
    except pyarrow.ArrowException as error:
        raise InputError(f"{file} is not a readable Parquet file: {error}") from error


_READERS = {
    ".jsonl": json_lines_rows,
    ".ndjson": json_lines_rows,
    ".json": json_rows,
    ".csv": sheet_rows,
    ".tsv": sheet_rows,
    ".txt": sheet_rows,  # Excel's name for its tab-separated text
    ".parquet": _parquet_rows,
}
