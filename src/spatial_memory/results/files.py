"""Writing a file of results."""

from pathlib import Path


def write_whole(path: Path, *parts: str | bytes) -> None:
    """A kill or a full disk leaves the old file, never part of the new one."""
    partial = path.with_name(f"{path.name}.partial")
    partial.unlink(missing_ok=True)  # it could be a link to some other file
    with partial.open("wb") as file:
        file.writelines(part.encode() if isinstance(part, str) else part for part in parts)
    partial.replace(path)
