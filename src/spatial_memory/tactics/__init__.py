"""Ways of asking."""

from spatial_memory.tactics.base import Plain, Solver, Tactic
from spatial_memory.tactics.blank import LessBlank
from spatial_memory.tactics.grid import Grid
from spatial_memory.tactics.locate import Locate
from spatial_memory.tactics.mirror import Mirror
from spatial_memory.tactics.reasoning import ReasonFirst
from spatial_memory.tactics.rotations import Rotations
from spatial_memory.tactics.words import InWords
from spatial_memory.tactics.zoom import Zoom

DEFAULT_TACTICS: list[Tactic] = [InWords(), Rotations(), LessBlank(), Mirror(), Locate(), ReasonFirst()]
BUILT_IN = {tactic.name: tactic for tactic in [*DEFAULT_TACTICS, Grid(), Zoom()]}

__all__ = ["BUILT_IN", "DEFAULT_TACTICS", "Plain", "Solver", "Tactic"]
