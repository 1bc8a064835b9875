"""Writing a file of results."""

from pathlib import Path


def write_whole(path: Path, content: str | bytes) -> None:
    """A kill or a full disk leaves the old file, never part of the new one."""
    partial = path.with_name(f"{path.name}.partial")
    partial.unlink(missing_ok=True)  # it could be a link to some other file
    partial.write_bytes(content.encode() if isinstance(content, str) else content)
    partial.replace(path)
