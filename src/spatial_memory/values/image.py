"""An image that is read only when needed, and known by the hash of its bytes."""

import base64
import hashlib
import io
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import PIL.Image
import PIL.ImageOps


class Image:
    def __init__(self, read: Callable[[], bytes], name: str) -> None:
        self._read = read
        self.name = name

    @classmethod
    def of(cls, source: "Image | str | Path | bytes | PIL.Image.Image") -> "Image":
        """From a path, a data URL, a file's bytes or a Pillow image."""
        if isinstance(source, Image):
            return source
        if isinstance(source, bytes):
            return cls(lambda: source, "embedded image")
        if isinstance(source, PIL.Image.Image):
            return cls.of(_png(source))
        if str(source).startswith("data:"):
            return cls.of(base64.b64decode(str(source).partition(",")[2]))
        return cls(Path(source).read_bytes, str(source))

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self._read()).hexdigest()[:32]

    @cached_property
    def size(self) -> tuple[int, int]:
        """Width and height, upright."""
        return self.pixels().size

    def pixels(self) -> PIL.Image.Image:
        """Upright 8-bit RGB, with transparency laid on white."""
        return PIL.ImageOps.exif_transpose(PIL.Image.open(io.BytesIO(self._read()))).convert("RGB")

    def data_url(self) -> str:
        """The same picture as `pixels`, as a PNG or JPEG that every server reads alike."""
        return "data:image/png;base64," + base64.b64encode(_png(self.pixels())).decode()

    def edited(self, label: str, edit: Callable[[PIL.Image.Image], PIL.Image.Image]) -> "Image":
        """A changed copy, drawn only when needed. `label` must say all that `edit` does, for it names the copy."""
        copy = Image(lambda: _png(edit(self.pixels())), f"{self.name} ({label})")
        copy.digest = hashlib.sha256(f"{self.digest} {label}".encode()).hexdigest()[:32]
        return copy


def _png(pixels: PIL.Image.Image) -> bytes:
    file = io.BytesIO()
    pixels.save(file, "PNG")
    return file.getvalue()
