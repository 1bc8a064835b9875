"""A vision encoder from transformers, such as facebook/dinov2-small, run in this process."""

import threading
from functools import cache
from importlib.util import find_spec
from typing import Any

from cachetools import LRUCache

from spatial_memory.models.base import Matrix
from spatial_memory.values import Image, InputError, RunStopped


class ImageEmbedder:
    """Loads at the first image. Each is embedded alone, so that its vector depends on nothing else."""

    def __init__(self, name: str) -> None:
        self.name = name
        provider, _, self._source = name.partition("/")
        if provider != "hf" or not self._source:
            raise InputError(f"An image embedder is hf/NAME, such as hf/facebook/dinov2-small, not {name!r}.")
        if not (find_spec("torch") and find_spec("transformers")):
            raise InputError(f"{name} runs in this process. In a clone of the project, run: pip install '.[local]'")
        self._loaded: tuple[Any, Any] | None = None
        self._recent = LRUCache[str, Matrix](10_000)
        self._lock = threading.Lock()

    def embed(self, image: Image) -> Matrix:
        with self._lock:
            if image.digest not in self._recent:
                self._recent[image.digest] = self._encode(image)
            vector: Matrix = self._recent[image.digest]
        return vector

    def _encode(self, image: Image) -> Matrix:
        import torch

        processor, model = self._loaded = self._loaded or self._load()
        with torch.inference_mode():
            pixels = processor(image.pixels(), return_tensors="pt")["pixel_values"]
            vector: Matrix = model(pixel_values=pixels).pooler_output.flatten().float().numpy()
        return vector

    def _load(self) -> tuple[Any, Any]:
        import transformers

        transformers.logging.disable_progress_bar()
        try:
            processor = transformers.AutoImageProcessor.from_pretrained(self._source, trust_remote_code=False)
            model = transformers.AutoModel.from_pretrained(self._source, trust_remote_code=False)
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise RunStopped(f"Can't load hf/{self._source} as an image embedder: {cause}") from error
        return processor, getattr(model, "vision_model", model)  # CLIP and SigLIP hold a text model too


@cache
def open_image_embedder(name: str) -> ImageEmbedder:
    return ImageEmbedder(name)
