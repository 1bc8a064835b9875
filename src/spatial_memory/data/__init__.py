"""Labelled questions: reading, checking and splitting them."""

from spatial_memory.data.checks import check_problems
from spatial_memory.data.grouping import clusters, grouped
from spatial_memory.data.loading import load_problems
from spatial_memory.data.splitting import folds, split

__all__ = ["check_problems", "clusters", "folds", "grouped", "load_problems", "split"]
