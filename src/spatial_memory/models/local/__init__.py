"""`hf/` models: transformers, in this process."""

from spatial_memory.models.local.model import LocalModel

__all__ = ["LocalModel"]
