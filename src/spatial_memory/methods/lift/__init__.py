"""Ranks a card or a tactic by its lift: how much it raises the chance of a right answer on other questions."""

from spatial_memory.methods.lift.method import Lift
from spatial_memory.methods.lift.policy import LiftPolicy

__all__ = ["Lift", "LiftPolicy"]
