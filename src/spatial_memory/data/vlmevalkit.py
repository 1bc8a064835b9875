"""VLMEvalKit's TSV form, in which many more benchmarks are published."""

from pathlib import Path

from spatial_memory.data.cells import as_list, as_text, first, required
from spatial_memory.data.pictures import Pictures, is_picture
from spatial_memory.data.questions import SAME_IMAGES_AS
from spatial_memory.data.rows import Cells, Row
from spatial_memory.data.wording import interleaved, without_format_order
from spatial_memory.values.errors import InputError

_MAX_INDEX_LENGTH = 64  # a shorter image cell is the index of the row that holds the image


def is_vlmevalkit(row: Row) -> bool:
    columns = row.cells.keys()
    return row.file.suffix.lower() == ".tsv" and "index" in columns and not columns.isdisjoint(["image", "image_path"])


def pictures_for(file: Path) -> Pictures:
    """The kit keeps loose images in images/NAME beside NAME.tsv."""
    return Pictures(file.parent, file.parent / "images" / file.stem)


def translate(cells: Cells) -> Cells:
    image = required(cells, "image", "image_path").strip()
    names_a_row = len(image) <= _MAX_INDEX_LENGTH and first(cells, "image") and not any(map(is_picture, as_list(image)))
    question, images = placed_images(cells, [] if names_a_row else as_list(image))
    return cells | {
        "id": first(cells, "id", "index"),
        "question": "\n".join(filter(None, [as_text(cells.get("hint"), "hint"), question])),
        "images": images,
        SAME_IMAGES_AS: image if names_a_row else None,
        "category": first(cells, "category", "question_type"),
        "group": first(cells, "group", "g_index"),
    }


def placed_images(cells: Cells, images: list[object]) -> tuple[str, list[object]]:
    """The bare question, marked where ERQA's `visual_indices` put the images."""
    offsets = as_list(cells.get("visual_indices"))
    if not all(isinstance(offset, int) for offset in offsets):
        raise InputError("'visual_indices' must be a list of character offsets")
    question, images = interleaved(str(required(cells, "question")), images, offsets)  # offsets count in the raw text
    return without_format_order(question), images
