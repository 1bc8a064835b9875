"""Ways of asking."""

from spatial_memory.tactics.base import Plain, Solver, Tactic

BUILT_IN: dict[str, Tactic] = {}

__all__ = ["BUILT_IN", "Plain", "Solver", "Tactic"]
